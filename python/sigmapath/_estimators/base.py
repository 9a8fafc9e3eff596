"""What the estimators share: reading X, building the graph, and linking new rows to it."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from sigmapath._graph.build import given_graph, with_features
from sigmapath._graph.geometry import Links
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.lists import plain_lists, read_index
from sigmapath._graph.nodes import Nodes
from sigmapath._graph.novelty import conformal_pvalues
from sigmapath._graph.options import GraphOptions
from sigmapath._graph.robust import robust_lists
from sigmapath._inputs.arguments import allow_underflow, one_of, positive, thread_count
from sigmapath._inputs.encoder import FeatureEncoder
from sigmapath._inputs.matrices import is_neighbor_lists, read_neighbor_lists
from sigmapath._inputs.progress import FitBar
from sigmapath._inputs.projection import Projection, read_projection
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Matrix

_BLOCK_ENTRIES = 2**22
_SEARCH_START, _SEARCH_END, _GRAPH_END = 0.1, 0.3, 0.5  # shares of a large fit's time
# Some locally scaled edge is about 1 long, so this σ is too small before any is measured.
_LEAST_SCALED_SIGMA = 1e-101
_SUSPECT_SIGMA = 1e-30  # above it, a pass over the rows to check σ would nearly always be wasted


class GraphEstimator(Stored, BaseEstimator):
    sigma: float | str
    n_neighbors: int
    mode: str
    scaling: str | None
    metric: str
    connect: bool
    search: str
    whiten: str | bool
    n_jobs: int | None
    projection: Any = None  # older pickles have none

    n_features_in_: int
    encoder_: FeatureEncoder
    nodes_: Nodes
    graph_settings_: dict[str, Any]

    @property
    def graph_(self) -> NeighborGraph:
        check_is_fitted(self)
        return self.nodes_.row_graph

    @allow_underflow
    def novelty_score(self, X: Any) -> Floats:
        """Each row's distance to its k-th neighbour, over that of its neighbours.

        It is about 1 for rows like the training rows, and higher for strange ones. How much
        higher depends on the dimension: to flag rows, use :meth:`novelty_pvalue`.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            New rows, as in ``fit``.
        """
        blocks = self._linked_blocks(X, 1)
        return np.concatenate([self.nodes_.graph.linker().novelty(links) for links in blocks])

    @allow_underflow
    def novelty_pvalue(self, X: Any) -> Floats:
        """The chance that a row like the training rows lies at least as far from them all.

        It is a conformal p-value, so flagging those up to 0.05 flags about 5% of ordinary rows, in
        any dimension. A copy of a training row gets 1. The least value is 1/(m + 1), where m is the
        number of distinct training rows, or 5,000 if there are more.

        Parameters
        ----------
        X : array-like, data frame or sparse matrix
            New rows, as in ``fit``.
        """
        threads, blocks = thread_count(self.n_jobs), self._linked_blocks(X, 1)
        return np.concatenate(
            [conformal_pvalues(self.nodes_.graph, each, threads) for each in blocks]
        )

    def _options(self) -> GraphOptions:
        return GraphOptions(
            self.n_neighbors, self.mode, self.scaling, self.metric, self.connect, self.search
        )

    def _graph_settings(self, robust: bool) -> dict[str, Any]:
        one_of(self.whiten, "whiten", ("auto", False))
        return {**asdict(self._options()), "robust": robust, "whiten": robust and bool(self.whiten)}

    def _check_same_graph(self, robust: bool) -> None:
        check_is_fitted(self)
        fitted = self.encoder_ if isinstance(self.encoder_, Projection) else None
        if self._graph_settings(robust) != self.graph_settings_ or self._projection() != fitted:
            raise ValueError("the graph's settings have changed since fit: call fit(X, y) instead")

    def _projection(self) -> Projection | None:
        return None if self.projection is None else read_projection(self.projection, self.metric)

    def _fixed_sigma(self) -> float | None:
        if isinstance(self.sigma, str) and self.sigma == "auto":
            return None
        sigma = positive(self.sigma, 'sigma, unless it is "auto",')
        if sigma < _LEAST_SCALED_SIGMA and self.scaling == "local":
            raise ValueError(
                f"sigma={sigma:g} is too small to compute with: locally scaled edges are about 1 "
                "long, and the usable range starts at 1e-100 of the longest"
            )
        return sigma

    def _check_unscaled_sigma(self, matrix: Matrix, threads: int) -> None:
        """Before the search: some edge is as long as the first row's least distance."""
        sigma, options = self._fixed_sigma(), self._options()
        if not sigma or sigma > _SUSPECT_SIGMA or options.scaling or not options.connect:
            return
        distances = read_index(matrix, options).nearest_among(np.array([0]), 1, threads)[1]
        apart = distances[(distances > 0) & (distances < np.inf)]
        if apart.size and sigma < _LEAST_SCALED_SIGMA * apart.min():
            raise ValueError(
                f"sigma={sigma:g} is too small to compute with: an edge is {apart.min():.3g} long "
                "or more, and the usable range starts at 1e-100 of the longest"
            )

    def _read_rows(
        self, X: Any, graph: Any, robust: bool
    ) -> tuple[dict[str, Any], Matrix | None, NeighborGraph | None]:
        """The fitted attributes that X decides, X's matrix, and the user's own graph."""
        fitted: dict[str, Any] = {"graph_settings_": self._graph_settings(robust)}
        matrix = given = None
        projection = self._projection()
        if graph is not None:
            given = given_graph(graph, self._options(), thread_count(self.n_jobs))
        if X is not None or given is None:
            if self.metric == "precomputed" and is_neighbor_lists(X):
                X = read_neighbor_lists(X)
            # A named labeler and a σ in the units of X both expect the distances as they are.
            rescale = robust and self.scaling == "local"
            # The robust graph copies the rows anyway, as it puts them in order.
            copy = given is not None or not robust
            if projection is None:
                encoder, matrix = FeatureEncoder.fit(X, self.metric, copy=copy, rescale=rescale)
            else:
                encoder, matrix = projection, projection.transform(X, self.n_jobs)
            validate_data(names := BaseEstimator(), X, skip_check_array=True, ensure_2d=False)
            fitted |= vars(names)
            if given is not None and len(given) != matrix.shape[0]:
                raise ValueError(f"X has {matrix.shape[0]} rows, and graph has {len(given)}")
        elif projection is not None:
            raise ValueError("a projection needs X, as it cannot change a graph that is given")
        elif given.geometry is None or given.features is None:
            encoder = FeatureEncoder("precomputed", len(given))
        else:
            encoder = FeatureEncoder(given.geometry.metric, given.features.shape[1])
        return fitted | {"encoder_": encoder, "n_features_in_": encoder.n_columns}, matrix, given

    def _build_nodes(
        self, matrix: Matrix | None, given: NeighborGraph | None, robust: bool, bar: FitBar
    ) -> Nodes:
        options, threads = self._options(), thread_count(self.n_jobs)
        if given is not None:
            return Nodes.of(
                given if matrix is None else with_features(given, matrix, options, threads)
            )
        self._check_unscaled_sigma(matrix, threads)
        bar.stage(_SEARCH_START)

        def searched(part: float) -> None:
            bar.reach(_SEARCH_START + part * (_SEARCH_END - _SEARCH_START))
            bar.stage_end = _GRAPH_END

        lists = (robust_lists if robust else plain_lists)(matrix, options, threads, searched)
        bar.stage_end = _GRAPH_END
        return Nodes.build(lists, options, robust and bool(self.whiten), threads)

    def _replace_fit(self, fitted: dict[str, Any]) -> None:
        """In one step, so that a failure leaves the model as it was."""
        kept = {name: value for name, value in vars(self).items() if name != "feature_names_in_"}
        self.__dict__ = kept | fitted

    def _linked_blocks(self, X: Any, width: int) -> Iterator[Links]:
        """New rows, so few at a time that `width` numbers for each take little memory."""
        # scikit-learn's checks cost as much as predicting a row, so they run only if they can fail.
        if "nodes_" not in vars(self):
            check_is_fitted(self)
        geometry, threads = self.nodes_.graph.linker(), thread_count(self.n_jobs)
        if not isinstance(X, np.ndarray) or "feature_names_in_" in vars(self):
            validate_data(self, X, reset=False, skip_check_array=True, ensure_2d=False)
        matrix = self.encoder_.transform(X)
        rows = matrix.shape[0]
        step = 1 + _BLOCK_ENTRIES // max(width, geometry.options.listed(len(self.nodes_.graph)))
        for start in range(0, rows, step):
            yield geometry.link(matrix if rows <= step else matrix[start : start + step], threads)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags
