"""The metrics that reduce to Euclidean distance, and the choice of a search for them."""

from functools import cached_property

import numpy as np
from scipy import sparse

from sigmapath._neighbors.approximate import ApproximateIndex
from sigmapath._neighbors.base import NO_GROUPS, NeighborIndex, Neighbors, Progress
from sigmapath._neighbors.exact import ExactIndex
from sigmapath._neighbors.islands import IslandIndex, island_centres
from sigmapath._neighbors.metrics import embed, from_euclidean, stored_like
from sigmapath._types import Floats, Ints, Matrix


class EuclideanIndex(NeighborIndex):
    @cached_property
    def _points(self) -> NeighborIndex:
        points = embed(self.data, self.metric)
        if sparse.issparse(points):
            return ExactIndex(points, "euclidean")
        kind = ExactIndex if self.search == "exact" else ApproximateIndex
        whole, centres = kind(points, "euclidean", self.search), island_centres(points)
        return IslandIndex(whole, centres) if len(centres) > 1 else whole

    def nearest(
        self,
        k: int,
        threads: int,
        groups: Ints = NO_GROUPS,
        resting: int = -1,
        *,
        progress: Progress = None,
    ) -> Neighbors:
        index, distance = self._points.nearest(k, threads, groups, resting, progress=progress)
        return index, from_euclidean(distance, self.metric)

    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        points = embed(stored_like(queries, self.data), self.metric)
        index, distance = self._points.query(points, k, threads)
        return index, from_euclidean(distance, self.metric)

    def farthest_first(self, taken: Ints, count: int, threads: int) -> Ints:
        return _Traversal(self._points.data).farthest_first(taken, count, threads)


class _Traversal(ExactIndex):
    """One matrix product a step finds the few rows that a new pick may be nearest to."""

    def __init__(self, data: Matrix, metric: str = "euclidean", search: str = "exact") -> None:
        super().__init__(data, metric, search)
        if not sparse.issparse(data):
            data = data - np.median(data[:: 1 + len(data) // 64], axis=0).astype(np.float64)
        self._centred = data
        self._squares = np.ravel((data * data).sum(axis=1))

    def distances_from(self, row: int, limits: Floats, threads: int) -> Floats:
        point = self._centred[[row]]
        products = self._centred @ (point.toarray() if sparse.issparse(point) else point)[0]
        # The expanded square cancels, so it only filters.
        least = (self._squares + self._squares[row]) * (1 - 1e-9) - 2 * products
        near = np.flatnonzero(~(least > limits**2 + 1e-300))
        distances = np.full(len(self), np.inf)
        pick = ExactIndex(self.data[[row]], self.metric)
        distances[near] = pick.query(self.data[near], 1, threads)[1][:, 0]
        return distances
