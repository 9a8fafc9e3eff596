"""Neighbours from a matrix of distances."""

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._neighbors.base import NO_GROUPS, NeighborIndex, Neighbors, Progress
from sigmapath._types import Ints, Matrix


class PrecomputedIndex(NeighborIndex):
    """A precomputed matrix. A sparse one holds no edge where it stores no entry."""

    def nearest(
        self,
        k: int,
        threads: int,
        groups: Ints = NO_GROUPS,
        resting: int = -1,
        *,
        progress: Progress = None,
    ) -> Neighbors:
        return _core.nearest_stored(self.data, 0, k, True, groups, resting, threads)

    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        return _core.nearest_stored(queries, 0, k, False, NO_GROUPS, -1, threads)

    def subset(self, rows: Ints) -> NeighborIndex:
        return PrecomputedIndex(self.data[np.ix_(rows, rows)], self.metric, self.search)

    def as_queries(self, rows: Ints | slice, among: Ints) -> Matrix:
        return self.data[rows][:, among]


def symmetrized(distances: Matrix) -> Matrix:
    """Each pair takes the shorter of its two directions, or the one that is stored."""
    if distances.shape[0] != distances.shape[1]:
        raise ValueError(f"precomputed distances must be square, not of shape {distances.shape}")
    if not sparse.issparse(distances):
        return np.minimum(distances, distances.T, dtype=np.float64, order="C")
    entries = distances.tocoo()
    apart = entries.row != entries.col
    none = np.empty((distances.shape[0], 0))
    edges = entries.row[apart], entries.col[apart], entries.data[apart]
    return sparse.csr_array(
        _core.assemble(none.astype(np.int32), none, False, *edges, 1), distances.shape
    )
