"""Approximate search in the core, which gives way to exact search wherever that is quicker."""

import numpy as np

from sigmapath import _core
from sigmapath._neighbors.base import NO_GROUPS, Neighbors, Progress
from sigmapath._neighbors.exact import ExactIndex
from sigmapath._types import Floats, Ints, Matrix

RECALL = 0.98
# Up to these sizes, an exact search is over before an approximate one has its cells.
_FEWEST_ROWS = {"approximate": 20_000, "auto": 50_000}
_FEWEST_COLUMNS = 8
_ROWS_PER_NEIGHBOR, _MOST_NEIGHBORS = 400, 256
_BLURRED_SHARE = 0.001  # so few rows cannot move the recall


class ApproximateIndex(ExactIndex):
    """Euclidean distance between dense rows."""

    _cells: _core.ApproximateIndex | None = None

    def __init__(self, data: Matrix, metric: str, search: str) -> None:
        super().__init__(data, metric, search)
        self._probes: dict[int, int] = {}

    def _pays(self, k: int) -> bool:
        return (
            len(self) >= max(_FEWEST_ROWS[self.search], k * _ROWS_PER_NEIGHBOR)
            and self.data.shape[1] >= _FEWEST_COLUMNS
            and k <= _MOST_NEIGHBORS
        )

    def _approximate(self, threads: int) -> _core.ApproximateIndex:
        if self._cells is None:
            self._cells = _core.ApproximateIndex(self.data, threads)
        return self._cells

    def nearest(
        self,
        k: int,
        threads: int,
        groups: Ints = NO_GROUPS,
        resting: int = -1,
        *,
        progress: Progress = None,
    ) -> Neighbors:
        if not self._pays(k):
            return super().nearest(k, threads, groups, resting, progress=progress)
        if len(groups):
            return self._approximate(threads).nearest_outside(groups, resting, threads)
        found = self._approximate(threads).nearest(k, RECALL, progress, threads)
        if found is None:
            return super().nearest(k, threads, progress=progress)
        rows = self._blurred(self.data, found[1][:, -1], threads)
        if len(rows) > _BLURRED_SHARE * len(self):
            index, distance = super().query(self.data[rows], k + 1, threads)
            others = np.argsort(index == rows[:, None], axis=1, kind="stable")[:, :k]
            found[0][rows] = np.take_along_axis(index, others, axis=1)
            found[1][rows] = np.take_along_axis(distance, others, axis=1)
        return found

    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        if self._pays(k) and k not in self._probes:
            self._probes[k] = self._approximate(threads).probes_for(k, RECALL, threads)
        if not self._probes.get(k):
            return super().query(queries, k, threads)
        index, distance = self._approximate(threads).query(queries, k, self._probes[k], threads)
        if len(rows := self._blurred(queries, distance[:, -1], threads)):
            index[rows], distance[rows] = super().query(queries[rows], k, threads)
        return index, distance

    def _blurred(self, queries: Floats, farthest: Floats, threads: int) -> Ints:
        """The queries whose neighbours are all too close to rank once they are rounded."""
        resolution = self._approximate(threads).resolution(queries, threads)
        return np.flatnonzero((farthest > 0) & (farthest < resolution))
