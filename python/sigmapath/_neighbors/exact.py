"""Exact search in the core."""

from scipy import sparse

from sigmapath import _core
from sigmapath._neighbors.base import NO_GROUPS, NeighborIndex, Neighbors, Progress
from sigmapath._types import Ints, Matrix


class ExactIndex(NeighborIndex):
    """Euclidean distance, and cosine distance as half its square between unit rows."""

    _built: _core.DenseIndex | _core.SparseIndex | None = None

    def _index(self, threads: int) -> _core.DenseIndex | _core.SparseIndex:
        if self._built is None:
            kind = _core.SparseIndex if sparse.issparse(self.data) else _core.DenseIndex
            self._built = kind(self.data, threads)
        return self._built

    def nearest(
        self,
        k: int,
        threads: int,
        groups: Ints = NO_GROUPS,
        resting: int = -1,
        *,
        progress: Progress = None,
    ) -> Neighbors:
        return self.in_metric(self._index(threads).nearest(k, groups, resting, threads))

    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        if sparse.issparse(queries) != sparse.issparse(self.data):
            queries = sparse.csr_array(queries) if sparse.issparse(self.data) else queries.toarray()
        return self.in_metric(self._index(threads).query(queries, k, threads))

    def in_metric(self, found: Neighbors) -> Neighbors:
        return (found[0], found[1] ** 2 / 2) if self.metric == "cosine" else found
