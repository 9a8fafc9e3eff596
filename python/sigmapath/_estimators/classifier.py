"""The scikit-learn estimator."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.utils import check_consistent_length

from sigmapath._estimators.base import GraphEstimator
from sigmapath._estimators.review import ReviewMixin
from sigmapath._graph.nodes import Nodes
from sigmapath._inputs.arguments import allow_underflow, thread_count
from sigmapath._inputs.encoder import FeatureEncoder
from sigmapath._inputs.labels import UNLABELLED, Labels, decode, encode, read_labels
from sigmapath._inputs.progress import FitBar, fit_bar
from sigmapath._labelers.base import Labeler, check_labeler
from sigmapath._labelers.default import DefaultRule
from sigmapath._labelers.posterior import Posterior
from sigmapath._review.assessment import assess, suspect_rows
from sigmapath._selection.bandwidth import single_point
from sigmapath._selection.folds import KnownLabels, check_score_count
from sigmapath._selection.prior import read_prior
from sigmapath._types import Bools, Floats, Ints, Values


class GraphClassifier(ClassifierMixin, ReviewMixin, GraphEstimator):
    """Labels every row from a few labelled ones, on a neighbour graph whose σ it learns.

    Parameters
    ----------
    sigma : "auto" or float
        The bandwidth, in the units of ``graph_.distances``. "auto" chooses it from the labels.
    n_neighbors, mode, scaling, metric, connect, search, n_jobs
        As in :func:`neighbor_graph`, but ``search`` is "auto" by default.
    labeler : Labeler, optional
        Run just that labeler, such as ``Harmonic()`` or ``Poisson()``, on :func:`neighbor_graph`'s
        graph. The default is :class:`DefaultRule`, which makes fewer errors.
    whiten : "auto" or False
        For the default rule. "auto" blends a whitened metric into the edge lengths of a locally
        scaled Euclidean or cosine graph on at most 64 columns.
    projection : object, or array-like of shape (d,) or (d, m), optional
        A metric from :func:`learn_graph`. An array multiplies the columns of a numeric X, or maps
        its rows to ``X @ projection``.
    class_prior : "uniform", mapping or sequence, optional
        The classes' known shares of the rows, which the final labels then follow.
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
        A grid of "sigma", with the mean "brier" score and "error" rate on held-out labels, and the
        "objective" that ``sigma_`` minimises: the Brier score plus a prior's penalty.
    feature_weights_ : ndarray of shape (d,) or None
        Each column's share of the distance in the metric that the default rule learned from the
        labels. None with another labeler, or with no features.
    part_weights_ : dict
        The shares of the default rule's answer that come from the "graph" and from "features".
    estimated_accuracy_ : float
        The expected share of right answers among the unlabelled rows, or among new rows if all
        have labels. It allows for labels that are no random sample, and for unseen classes.
    accuracy_interval_ : (float, float)
        A 90% interval for that share. :meth:`certify` gives one that assumes nothing of the model.
    unseen_share_ : float
        The estimated share of the unlabelled rows that is in classes with no label yet. It is 0 if
        ``classes`` or ``class_prior`` names only classes that have labels.
    estimated_recall_ : ndarray of shape (classes,)
        The share of each class's rows that the model finds. NaN for a class with only one label.
    suspect_scores_ : ndarray of shape (n,)
        Each given label's chance of being wrong, and NaN for the other rows.
    suspect_rows_ : ndarray of int
        Labelled rows whose ``suspect_scores_`` are at least ¼, the most doubtful first.
    labelled_ : ndarray of bool
        The rows whose labels were given.
    audits_ : list of ndarray
        What :meth:`audit` has drawn since the last fit or refit.
    unreachable_ : ndarray of bool
        Rows with no path to a label. They stay unlabelled in ``transduction_``.
    graph_ : NeighborGraph
    diagnostics_ : dict
        Counts of edges, components, added links, unreachable, duplicate and hub rows, the largest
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
    feature_weights_: Floats | None
    part_weights_: dict[str, float]
    estimated_accuracy_: float
    accuracy_interval_: tuple[float, float]
    unseen_share_: float
    estimated_recall_: Floats
    suspect_scores_: Floats
    suspect_rows_: Ints
    unreachable_: Bools
    diagnostics_: dict[str, float]
    posterior_: Posterior

    def __init__(
        self,
        sigma: float | str = "auto",
        n_neighbors: int = 10,
        *,
        mode: str = "union",
        scaling: str | None = "local",
        metric: str = "euclidean",
        connect: bool = True,
        search: str = "auto",
        labeler: Labeler | None = None,
        whiten: str | bool = "auto",
        projection: Any = None,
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
        self.projection = projection
        self.class_prior = class_prior
        self.unlabeled = unlabeled
        self.classes = classes
        self.n_jobs = n_jobs
        self.verbose = verbose

    @allow_underflow
    def fit(self, X: Any, y: Any, graph: Any = None) -> "GraphClassifier":
        """Build the graph, choose σ and label every row. A failure leaves the model as it was.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n, d), or None
            All the rows, labelled or not. It may be None if ``graph`` is given.
        y : array-like of shape (n,)
            Labels, with a marker or a blank for each unlabelled row.
        graph : matrix of weights, networkx graph, NeighborGraph or (indices, distances), optional
            Your own graph, of which every edge is kept. Weights w count as (w / max w)^(1/σ²), so
            σ = 1 takes them as they are.
        """
        robust = self._labeler().robust_graph
        fitted, matrix, given = self._read_rows(X, graph, robust)
        labels = self._read_labels(y, matrix.shape[0] if given is None else len(given))  # type: ignore[union-attr]
        with fit_bar("fit", self.verbose) as bar:
            nodes = self._build_nodes(matrix, given, robust, bar)
            del matrix
            fitted |= self._label(nodes, fitted["encoder_"], labels, bar)
        self._replace_fit(fitted)
        return self

    @allow_underflow
    def refit(self, y: Any) -> "GraphClassifier":
        """Fit to new labels for the same rows, on the graph that is already built.

        Parameters
        ----------
        y : array-like of shape (n,)
            Labels, as in :meth:`fit`.
        """
        self._check_same_graph(self._labeler().robust_graph)
        labels = self._read_labels(y, len(self.nodes_.node_of))
        with fit_bar("refit", self.verbose) as bar:
            self.__dict__.update(self._label(self.nodes_, self.encoder_, labels, bar))
        return self

    def fit_predict(self, X: Any, y: Any, graph: Any = None) -> Values:
        """Fit, and return ``transduction_``.

        Parameters
        ----------
        X, y, graph
            As in :meth:`fit`.
        """
        return self.fit(X, y, graph).transduction_.copy()

    def predict(self, X: Any) -> Values:
        """Label new rows, each on its own. One that is nearest an unreachable row stays blank.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            Features as in :meth:`fit`, or distances to the training rows if those were precomputed.
        """
        return decode(self._codes(X), self.classes_, self.unlabeled)

    @allow_underflow
    def predict_proba(self, X: Any) -> Floats:
        """Calibrated probabilities for new rows. They fade for rows far from all training rows.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            As in :meth:`predict`.
        """
        return np.concatenate([probabilities for probabilities, _ in self._extend(X, fade=True)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the rows that have a label in `y`.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            As in :meth:`predict`.
        y : array-like
            Labels, as in :meth:`fit`.
        sample_weight : array-like, optional
            Each row's weight in the mean.
        """
        predicted = self._codes(X)
        truth = encode(y, len(predicted), self.classes_, self.unlabeled, "y", self.classes)
        check_consistent_length(truth, sample_weight)
        given = truth != UNLABELLED
        if not given.any():
            warnings.warn("y has no labels to score", UndefinedMetricWarning, stacklevel=2)
            return np.nan
        weights = None if sample_weight is None else np.asarray(sample_weight)[given]
        return float(np.average((predicted == truth)[given], weights=weights))

    def _labeler(self) -> Labeler:
        return DefaultRule() if self.labeler is None else check_labeler(self.labeler)

    def _read_labels(self, y: Any, n_rows: int) -> Labels:
        """Also checks the settings that go with labels, before any long work starts."""
        self._fixed_sigma()
        labels = read_labels(y, n_rows, self.unlabeled, self.classes)
        check_score_count(labels)
        self._labeler().check(labels.classes)
        self._prior(labels)
        return labels

    def _prior(self, labels: Labels) -> Floats | None:
        return None if self.class_prior is None else read_prior(self.class_prior, labels.classes)

    def _label(
        self, nodes: Nodes, encoder: FeatureEncoder, labels: Labels, bar: FitBar
    ) -> dict[str, Any]:
        graph, known = nodes.graph, KnownLabels.on(nodes.graph, labels, nodes.node_of)
        bar.stage(0.6)
        scorer = self._labeler().frozen().bind(graph, known, thread_count(self.n_jobs))
        bar.stage(0.7)
        fixed = self._fixed_sigma()
        sigma, curve = (graph.check_sigma(fixed), None) if fixed else scorer.choose_sigma()
        bar.stage(0.97)
        solution, reached = scorer.solve(sigma), scorer.reached
        del scorer
        bar.stage(1)
        prior = self._prior(labels)
        all_seen = self.classes is not None and len(self.classes) == len(labels.classes)
        posterior, outlook = Posterior.fit(nodes, known, solution, reached, prior, all_seen)
        assessment = assess(nodes, labels, known, solution.held_out, posterior, outlook)
        curve = curve or single_point(graph, known, sigma, solution.held_out)
        share, columns = solution.graph_share, solution.column_weights
        if columns is not None:
            columns = encoder.by_column(columns)
        del solution

        given, unreachable = np.flatnonzero(labels.given), posterior.unreachable[nodes.node_of]
        distributions = posterior.probabilities[nodes.node_of]
        distributions[given] = 0
        distributions[given, labels.codes[given]] = 1
        codes = _likeliest(distributions, unreachable)
        return {
            "nodes_": nodes,
            "posterior_": posterior,
            "classes_": labels.classes,
            "transduction_": decode(codes, labels.classes, self.unlabeled),
            "label_distributions_": distributions,
            "sigma_": sigma,
            "validation_curve_": curve,
            "feature_weights_": columns,
            "part_weights_": {"graph": share, "features": 1 - share},
            **assessment,
            "suspect_rows_": suspect_rows(assessment["suspect_scores_"]),
            "labelled_": labels.given,
            "audits_": [],
            "unreachable_": unreachable,
            "diagnostics_": {**nodes.diagnostics(), "n_unreachable": int(unreachable.sum())},
        }

    @allow_underflow
    def _codes(self, X: Any) -> Ints:
        return np.concatenate([_likeliest(*block) for block in self._extend(X)])

    def _extend(self, X: Any, fade: bool = False) -> Iterator[tuple[Floats, Bools]]:
        threads = thread_count(self.n_jobs)
        for links in self._linked_blocks(X, len(vars(self).get("classes_", ()))):
            yield self.posterior_.extend(
                links, threads, self.nodes_.graph.geometry if fade else None
            )


def _likeliest(probabilities: Floats, unreachable: Bools) -> Ints:
    return np.where(unreachable, UNLABELLED, probabilities.argmax(axis=1))
