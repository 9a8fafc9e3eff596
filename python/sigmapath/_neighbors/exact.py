"""Exact search in the core."""

from scipy import sparse
from scipy.spatial.distance import cdist

from sigmapath import _core
from sigmapath._neighbors.base import NO_GROUPS, NeighborIndex, Neighbors, Progress
from sigmapath._neighbors.metrics import MANHATTAN, stored_like
from sigmapath._types import Floats, Ints, Matrix

_Built = _core.DenseIndex | _core.SparseIndex | _core.ManhattanIndex | _core.ChebyshevIndex


class ExactIndex(NeighborIndex):
    """Euclidean distance, and Manhattan or Chebyshev distance between dense rows."""

    _built: _Built | None = None

    def _index(self, threads: int) -> _Built:
        if self._built is None:
            kind: type[_Built] = _core.DenseIndex
            if sparse.issparse(self.data):
                kind = _core.SparseIndex
            elif self.metric in MANHATTAN:
                kind = _core.ManhattanIndex
            elif self.metric == "chebyshev":
                kind = _core.ChebyshevIndex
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
        if len(groups):
            return self._index(threads).nearest_outside(groups, resting, threads)
        return self._index(threads).nearest(k, progress, threads)

    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        return self._index(threads).query(stored_like(queries, self.data), k, threads)


class MinkowskiIndex(ExactIndex):
    def distances_from(self, row: int, limits: Floats, threads: int) -> Floats:
        return cdist(
            self.data[[row]], self.data, "chebyshev" if self.metric == "chebyshev" else "cityblock"
        )[0]
