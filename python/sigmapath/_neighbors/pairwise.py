"""Neighbours from the distances between all pairs."""

from typing import Any

import numpy as np
from sklearn.metrics import pairwise_distances

from sigmapath import _core
from sigmapath._neighbors.base import NO_GROUPS, NeighborIndex, Neighbors, Progress
from sigmapath._neighbors.metrics import stored_like
from sigmapath._types import Ints, Matrix


class PairwiseIndex(NeighborIndex):
    """Any other metric, computed by scikit-learn a block of rows at a time."""

    def nearest(
        self,
        k: int,
        threads: int,
        groups: Ints = NO_GROUPS,
        resting: int = -1,
        *,
        progress: Progress = None,
    ) -> Neighbors:
        return self._scan(self.data, k, progress, True, groups, resting, threads)

    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        return self._scan(stored_like(queries, self.data), k, None, False, NO_GROUPS, -1, threads)

    def _scan(self, queries: Matrix, k: int, progress: Progress, *rule: Any) -> Neighbors:
        step = 1 + min(2**22, 2**28 // self.data.shape[1]) // len(self)
        parts = []
        for begin in range(0, queries.shape[0], step):
            block = pairwise_distances(queries[begin : begin + step], self.data, metric=self.metric)
            if not np.isfinite(block).all():
                row, other = np.argwhere(~np.isfinite(block))[0]
                raise ValueError(
                    f"rows {begin + row} and {other} have no finite {self.metric} distance"
                )
            parts.append(_core.nearest_stored(block, begin, k, *rule))
            if progress:
                progress(begin / queries.shape[0])
        return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])
