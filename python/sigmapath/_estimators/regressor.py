"""The scikit-learn estimator for real values."""

import math
import warnings
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import r2_score
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from sigmapath._estimators.base import GraphEstimator
from sigmapath._graph.nodes import Nodes
from sigmapath._inputs.arguments import allow_underflow, thread_count
from sigmapath._inputs.encoder import FeatureEncoder
from sigmapath._inputs.numbers import read_numbers
from sigmapath._inputs.progress import fit_bar
from sigmapath._inputs.targets import as_target, read_targets
from sigmapath._labelers.regression import Regression, fit_regression
from sigmapath._selection.values import KnownValues, half_width
from sigmapath._types import Bools, Floats


class GraphRegressor(RegressorMixin, GraphEstimator):
    """Predicts a number for every row from a few labelled ones, with prediction intervals.

    It pools the graph's harmonic values with Gaussian processes, ridge regression and trees, by
    how well each predicts held-out labels.

    Parameters
    ----------
    sigma, n_neighbors, mode, scaling, metric, connect, search, whiten, projection, n_jobs, verbose
        As in :class:`GraphClassifier`.

    Attributes
    ----------
    transduction_ : ndarray of shape (n,)
        A value for every row. Given values are kept.
    sigma_ : float
    estimated_rmse_ : float
        The root mean squared error on held-out labels. NaN with one label.
    feature_weights_ : ndarray of shape (d,) or None
        Each column's share of the distance in the metric that the Gaussian process learned from the
        labels. None with no features.
    part_weights_ : dict
        The shares of the answer that come from the "graph" and from "features".
    unreachable_ : ndarray of bool
        Rows with no features and no path to a label. They stay NaN in ``transduction_``.
    graph_, diagnostics_, n_features_in_, feature_names_in_
        As in :class:`GraphClassifier`.

    Examples
    --------
    >>> X = [[x] for x in range(30)]
    >>> y = [None if x % 3 else 2 * x for x in range(30)]
    >>> GraphRegressor().fit(X, y).transduction_[:6].round().tolist()
    [0.0, 2.0, 4.0, 6.0, 8.0, 10.0]
    """

    transduction_: Floats
    sigma_: float
    estimated_rmse_: float
    feature_weights_: Floats | None
    part_weights_: dict[str, float]
    unreachable_: Bools
    diagnostics_: dict[str, float]
    labelled_: Bools
    regression_: Regression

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
        whiten: str | bool = "auto",
        projection: Any = None,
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
        self.whiten = whiten
        self.projection = projection
        self.n_jobs = n_jobs
        self.verbose = verbose

    @allow_underflow
    def fit(self, X: Any, y: Any, graph: Any = None) -> "GraphRegressor":
        """Build the graph and give every row a value. A failure leaves the model as it was.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix of shape (n, d), or None
            All the rows, labelled or not. It may be None if ``graph`` is given.
        y : array-like of shape (n,)
            Numbers, with NaN or None for each unlabelled row.
        graph : matrix of weights, networkx graph, NeighborGraph or (indices, distances), optional
            As in :meth:`GraphClassifier.fit`.
        """
        self._fixed_sigma()
        fitted, matrix, given = self._read_rows(X, graph, robust=True)
        targets = read_targets(y, matrix.shape[0] if given is None else len(given))  # type: ignore[union-attr]
        with fit_bar("fit", self.verbose) as bar:
            nodes = self._build_nodes(matrix, given, True, bar)
            del matrix
            bar.stage(1)
            fitted |= self._regress(nodes, fitted["encoder_"], targets)
        self._replace_fit(fitted)
        return self

    @allow_underflow
    def refit(self, y: Any) -> "GraphRegressor":
        """Fit to new labels for the same rows, on the graph that is already built.

        Parameters
        ----------
        y : array-like of shape (n,)
            As in :meth:`fit`.
        """
        self._check_same_graph(robust=True)
        targets = read_targets(y, len(self.nodes_.node_of))
        self.__dict__.update(self._regress(self.nodes_, self.encoder_, targets))
        return self

    def fit_predict(self, X: Any, y: Any, graph: Any = None) -> Floats:
        """Fit, and return ``transduction_``.

        Parameters
        ----------
        X, y, graph
            As in :meth:`fit`.
        """
        return self.fit(X, y, graph).transduction_.copy()

    @allow_underflow
    def predict(self, X: Any) -> Floats:
        """A value for each new row, on its own. A copy of a training row gets that row's value.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            Features as in :meth:`fit`, or distances to the training rows if those were precomputed.
        """
        threads = thread_count(self.n_jobs)
        blocks = self._linked_blocks(X, 1)
        return np.concatenate([self.regression_.extend(links, threads) for links in blocks])

    def predict_interval(self, X: Any, confidence: float = 0.9) -> Floats:
        """A low and a high bound for each new row, as far apart as the held-out errors ask.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            As in :meth:`predict`.
        confidence : float
            The share of true values that the intervals should hold, if the labelled rows are a
            random sample of rows like these.

        Returns
        -------
        ndarray of shape (rows, 2)
            With one label, the bounds are infinite.
        """
        margins = self._margins(confidence)
        return self.predict(X)[:, None] + margins

    def transduction_interval(self, confidence: float = 0.9) -> Floats:
        """The (n, 2) bounds of the training rows. Both bounds of a labelled row are its label.

        Parameters
        ----------
        confidence : float
            As in :meth:`predict_interval`.
        """
        margins = self._margins(confidence)
        return self.transduction_[:, None] + np.where(self.labelled_[:, None], 0, margins)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² on the rows that have a value in `y`.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            As in :meth:`predict`.
        y : array-like
            The true values, with NaN or None where they are not known.
        sample_weight : array-like, optional
            How much each row counts.
        """
        predicted = self.predict(X)
        truth = read_numbers(as_target(y, len(predicted), "y"), "y")
        check_consistent_length(truth, sample_weight)
        given = ~np.isnan(truth)
        if not given.any():
            warnings.warn("y has no labels to score", UndefinedMetricWarning, stacklevel=2)
            return np.nan
        weights = None if sample_weight is None else np.asarray(sample_weight)[given]
        # A row with no answer counts as the mean, and so earns nothing.
        predicted = np.nan_to_num(predicted[given], nan=truth[given].mean())
        return float(r2_score(truth[given], predicted, sample_weight=weights))

    def _margins(self, confidence: float) -> Floats:
        check_is_fitted(self)
        if not (isinstance(confidence, Real) and 0 < float(confidence) < 1):
            raise ValueError(f"confidence must lie between 0 and 1, not {confidence!r}")
        return half_width(self.regression_.residuals, float(confidence)) * np.array([-1, 1])

    def _regress(self, nodes: Nodes, encoder: FeatureEncoder, targets: Floats) -> dict[str, Any]:
        graph, labelled = nodes.graph, ~np.isnan(targets)
        known = KnownValues.on(graph, targets, graph.duplicate_of[nodes.node_of])
        regression, weights, columns = fit_regression(
            graph, known, self._fixed_sigma(), thread_count(self.n_jobs)
        )
        values = np.where(labelled, targets, regression.values[nodes.node_of])
        residuals, unreachable = regression.residuals, np.isnan(values)
        share = weights["graph"]
        return {
            "nodes_": nodes,
            "regression_": regression,
            "labelled_": labelled,
            "transduction_": values,
            "sigma_": regression.sigma,
            "estimated_rmse_": math.hypot(*residuals) / math.sqrt(len(residuals) or math.nan),
            "feature_weights_": None if columns is None else encoder.by_column(columns),
            "part_weights_": {"graph": share, "features": 1 - share},
            "unreachable_": unreachable,
            "diagnostics_": {**nodes.diagnostics(), "n_unreachable": int(unreachable.sum())},
        }
