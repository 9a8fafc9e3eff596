"""The scikit-learn estimator."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from sigmapath._estimators.fitted import Answers, Layout, likeliest
from sigmapath._graph.graph import GraphOptions, NeighborGraph
from sigmapath._inputs.arguments import (
    allow_underflow,
    one_of,
    positive,
    thread_count,
    whole_number,
)
from sigmapath._inputs.encoder import FeatureEncoder
from sigmapath._inputs.labels import UNLABELLED, Labels, decode, encode, read_labels
from sigmapath._inputs.progress import progress
from sigmapath._labelers.base import (
    Labeler,
    check_labeler,
    check_score_count,
    pack_labeler,
    read_prior,
    unpack_labeler,
)
from sigmapath._review.suggest import suggest_rows
from sigmapath._selection.trials import BalancedTrials, RefittedTrials, Trials
from sigmapath._selection.tuning import tune
from sigmapath._selection.vote import vote
from sigmapath._storage.stored import Stored, restore
from sigmapath._types import Bools, Floats, Ints, Matrix, Values


class GraphClassifier(Stored, ClassifierMixin, BaseEstimator):
    """Labels every row from a few labelled ones, on a neighbour graph whose σ it learns.

    Parameters
    ----------
    sigma : "auto" or float
        The bandwidth, in the units of ``graph_.distances``. "auto" chooses it from the labels.
    n_neighbors, mode, scaling, metric, connect, search, n_jobs
        As in :func:`neighbor_graph`.
    labeler : Harmonic, Delalleau or Mincut, optional
        Run just that labeler on :func:`neighbor_graph`'s graph. The default is the harmonic
        labeler with balanced classes, which makes fewer errors.
    whiten : "auto" or False
        For the default labeler. "auto" blends a whitened metric into the edge lengths of a locally
        scaled Euclidean or cosine graph on at most 64 columns.
    class_prior : "uniform", mapping or sequence, optional
        For the default labeler: the classes' known shares of the rows.
    unlabeled : default -1
        The marker of unlabelled rows, besides None, NaN, ``pd.NA`` and empty text. Pass None if -1
        is a class, or a list of several markers.
    classes : sequence, optional
        The exact classes. They are kept even if they look like a marker or like each other.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)
    transduction_ : ndarray of shape (n,)
        A label for every row. Given labels are kept.
    label_distributions_ : ndarray of shape (n, classes)
        Calibrated probabilities.
    sigma_ : float
    validation_curve_ : dict of ndarray
        Each "sigma" tried, with its mean "brier" score and "error" rate on held-out labels.
    estimated_accuracy_ : float
        The accuracy on held-out labels, weighted to the estimated class sizes. NaN if no class has
        two labels.
    suspect_rows_ : ndarray of int
        Labelled rows that the other labels contradict, the most doubtful first.
    unreachable_ : ndarray of bool
        Rows with no path to a label. They stay unlabelled in ``transduction_``.
    graph_ : NeighborGraph
    diagnostics_ : dict
        Counts of edges, components, added links, unreachable and duplicate rows, the largest
        degree, and the median edge.
    n_features_in_, feature_names_in_
        As in scikit-learn.

    Examples
    --------
    >>> X = [[0], [1], [2], [10], [11], [12]]
    >>> model = GraphClassifier().fit(X, ["low", None, None, None, None, "high"])
    >>> model.transduction_.tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    """

    classes_: Values
    transduction_: Values
    label_distributions_: Floats
    sigma_: float
    validation_curve_: dict[str, Floats]
    estimated_accuracy_: float
    suspect_rows_: Ints
    unreachable_: Bools
    diagnostics_: dict[str, float]
    n_features_in_: int
    _settings: dict[str, Any]
    _encoder: FeatureEncoder
    _layout: Layout
    _answers: Answers

    def __init__(
        self,
        sigma: float | str = "auto",
        n_neighbors: int = 10,
        *,
        mode: str = "union",
        scaling: str | None = "local",
        metric: str = "euclidean",
        connect: bool = True,
        search: str = "exact",
        labeler: Labeler | None = None,
        whiten: str | bool = "auto",
        class_prior: Any = None,
        unlabeled: Any = -1,
        classes: Any = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.sigma = sigma
        self.n_neighbors = n_neighbors
        self.mode = mode
        self.scaling = scaling
        self.metric = metric
        self.connect = connect
        self.search = search
        self.labeler = labeler
        self.whiten = whiten
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.classes = classes
        self.n_jobs = n_jobs
        self.verbose = verbose

    @property
    def graph_(self) -> NeighborGraph:
        check_is_fitted(self)
        return self._layout.graph

    @allow_underflow
    def fit(self, X: Any, y: Any) -> "GraphClassifier":
        """Build the graph, choose σ and label every row. A failure leaves the model as it was."""
        settings = self._graph_settings()
        encoder, matrix = FeatureEncoder.fit(X, self.metric, copy=True)
        labels = self._read_labels(y, matrix.shape[0])
        columns = BaseEstimator()
        validate_data(columns, X, skip_check_array=True, ensure_2d=False)
        with progress("graph, solves, labels", 3, self.verbose) as advance:
            layout = Layout.build(
                matrix,
                GraphOptions(**settings["options"]),
                **settings["lengths"],
                threads=thread_count(self.n_jobs),
            )
            advance()
            fitted = self._label(layout, labels, advance)
        kept = {name: value for name, value in vars(self).items() if name != "feature_names_in_"}
        self.__dict__ = {
            **kept,
            **vars(columns),
            **fitted,
            "n_features_in_": encoder.n_columns,
            "_encoder": encoder,
            "_settings": settings,
        }
        return self

    @allow_underflow
    def refit(self, y: Any) -> "GraphClassifier":
        """Fit to new labels for the same rows, on the graph that is already built."""
        labels = self._read_labels(y, len(self.graph_))
        if self._graph_settings() != self._settings:
            raise ValueError("the graph's settings have changed since fit: call fit(X, y) instead")
        with progress("solves, labels", 2, self.verbose) as advance:
            self.__dict__.update(self._label(self._layout, labels, advance))
        return self

    def fit_predict(self, X: Any, y: Any) -> Values:
        """Fit, and return ``transduction_``."""
        return self.fit(X, y).transduction_.copy()

    def predict(self, X: Any) -> Values:
        """Label new rows, each on its own. One that is nearest an unreachable row stays blank."""
        return decode(likeliest(*self._extend(X)), self.classes_, self.unlabeled)

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities for new rows. They are all equal for an unreachable row."""
        return self._extend(X)[0]

    @allow_underflow
    def novelty_score(self, X: Any) -> Floats:
        """Each row's distance to its k-th neighbour, over that of its neighbours.

        It is about 1 for rows like the training rows. Above about 3, do not trust the prediction.
        """
        matrix = self._read_queries(X)
        return self._layout.novelty(matrix, thread_count(self.n_jobs))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label in `y`."""
        predicted = likeliest(*self._extend(X))
        truth = encode(y, len(predicted), self.classes_, self.unlabeled, "y", self.classes)
        check_consistent_length(truth, sample_weight)
        given = truth != UNLABELLED
        if not given.any():
            warnings.warn("y has no labels to score", UndefinedMetricWarning, stacklevel=2)
            return np.nan
        weights = None if sample_weight is None else np.asarray(sample_weight)[given]
        return float(np.average((predicted == truth)[given], weights=weights))

    @allow_underflow
    def suggest(self, n: int = 10) -> Ints:
        """The positions of up to n unlabelled rows that are most worth labelling next."""
        graph, count = self.graph_, whole_number(n, "n", 0)
        return suggest_rows(graph, self._answers.probabilities, self._answers.labelled, count)

    def _graph_settings(self) -> dict[str, Any]:
        one_of(self.whiten, "whiten", ("auto", False))
        options = GraphOptions(
            self.n_neighbors, self.mode, self.scaling, self.metric, self.connect, self.search
        )
        default = self.labeler is None
        return {
            "options": vars(options),
            "lengths": {"by_chord": default, "whiten": default and bool(self.whiten)},
        }

    def _read_labels(self, y: Any, n_rows: int) -> Labels:
        """Also checks the settings that go with labels, before any long work starts."""
        if not (isinstance(self.sigma, str) and self.sigma == "auto"):
            positive(self.sigma, 'sigma, unless it is "auto",')
        if self.labeler is not None:
            check_labeler(self.labeler)
            if self.class_prior is not None:
                raise ValueError("class_prior is for the default labeler: Harmonic has its own")
        labels = read_labels(y, n_rows, self.unlabeled, self.classes)
        check_score_count(labels)
        self._prior(labels)
        return labels

    def _prior(self, labels: Labels) -> Floats | None:
        return None if self.class_prior is None else read_prior(self.class_prior, labels.classes)

    def _label(
        self, layout: Layout, labels: Labels, advance: Callable[[], object]
    ) -> dict[str, Any]:
        graph, threads = layout.graph, thread_count(self.n_jobs)
        trials: Trials = (
            BalancedTrials(graph, labels, self._prior(labels), threads)
            if self.labeler is None
            else RefittedTrials(graph, labels, self.labeler, threads)
        )
        tuned = tune(graph, trials, None if isinstance(self.sigma, str) else float(self.sigma))
        advance()
        spread, open_rows = tuned.spread, trials.open_rows()
        if self.labeler is None:
            spread = vote(graph, labels, spread, open_rows, threads)
        answers = Answers.build(layout, labels, spread, open_rows)
        distributions = answers.probabilities.copy()
        distributions[trials.rows] = trials.truth[:, None] == np.arange(len(labels.classes))
        advance()
        return {
            "_layout": layout,
            "_answers": answers,
            "classes_": labels.classes,
            "transduction_": decode(
                likeliest(distributions, answers.unreachable), labels.classes, self.unlabeled
            ),
            "label_distributions_": distributions,
            "sigma_": tuned.spread.sigma,
            "validation_curve_": tuned.validation_curve,
            "estimated_accuracy_": tuned.accuracy,
            "suspect_rows_": tuned.suspects,
            "unreachable_": answers.unreachable.copy(),
            "diagnostics_": {
                **layout.diagnostics(),
                "n_unreachable": int(answers.unreachable.sum()),
            },
        }

    @allow_underflow
    def _extend(self, X: Any) -> tuple[Floats, Bools]:
        matrix = self._read_queries(X)
        return self._answers.extend(self._layout, matrix, thread_count(self.n_jobs))

    def _read_queries(self, X: Any) -> Matrix:
        # scikit-learn's checks cost as much as predicting a row, so they run only if they can fail.
        if "_answers" not in vars(self):
            check_is_fitted(self)
        if not isinstance(X, np.ndarray) or "feature_names_in_" in vars(self):
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        return self._encoder.transform(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags

    def _pack(self) -> dict[str, Any]:
        state = dict(vars(self))
        if isinstance(self.labeler, Labeler):
            state["labeler"] = pack_labeler(self.labeler)
        return state | {name: state[name].__getstate__() for name in _PARTS if name in state}

    def _unpack(self, state: dict[str, Any]) -> None:
        if isinstance(state["labeler"], dict):
            state["labeler"] = unpack_labeler(state["labeler"])
        state.setdefault("classes", None)
        if "_layout" in state and "_encoder" not in state:
            state["_encoder"] = FeatureEncoder(
                state["metric"], state["n_features_in_"]
            ).__getstate__()
        self.__dict__.update(state)
        self.__dict__.update(
            {name: restore(kind, state[name]) for name, kind in _PARTS.items() if name in state}
        )


_PARTS = {"_encoder": FeatureEncoder, "_layout": Layout, "_answers": Answers}
