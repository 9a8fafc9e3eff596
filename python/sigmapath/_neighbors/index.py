"""Neighbour searches over each kind of data, behind one interface."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import pairwise_distances

from sigmapath import _core
from sigmapath._inputs.features import locate
from sigmapath._types import Csr, Floats, Ints, Matrix

# Each row's neighbours, nearest first, ties by index. -1 pads a row that has too few.
Neighbors = tuple[Ints, Floats]

_NO_GROUPS = np.empty(0, dtype=np.int32)
_EUCLIDEAN = ("euclidean", "l2")
_SCANNED = (
    *("manhattan", "cityblock", "l1", "chebyshev", "sqeuclidean", "correlation"),
    *("hamming", "canberra", "braycurtis", "haversine"),
)
METRICS = (*_EUCLIDEAN, "cosine", "precomputed", *_SCANNED)


class NeighborIndex(ABC):
    """Rows that `prepare` has readied, and their metric."""

    def __init__(self, data: Matrix, metric: str) -> None:
        self.data = data
        self.metric = metric

    def __len__(self) -> int:
        return self.data.shape[0]

    @abstractmethod
    def nearest(
        self, k: int, threads: int, groups: Ints = _NO_GROUPS, resting: int = -1
    ) -> Neighbors:
        """Other rows; with `groups`, rows of other groups, and none for the `resting` group."""

    @abstractmethod
    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        """The rows nearest to prepared queries."""

    def subset(self, rows: Ints) -> "NeighborIndex":
        return type(self)(self.data[rows], self.metric)

    def as_queries(self, rows: Ints | slice, among: Ints) -> Matrix:
        """These rows, in the form that ``subset(among).query`` takes."""
        return self.data[rows]

    def nearest_among(self, rows: Ints, k: int, threads: int) -> Neighbors:
        """Every row's neighbours within `rows`, as places in `rows`."""
        return self.subset(rows).query(self.as_queries(slice(None), rows), k, threads)


class Vectors(NeighborIndex):
    """Euclidean distance, and cosine distance as half its square between unit rows."""

    _built: _core.DenseIndex | _core.SparseIndex | None = None

    def _index(self, threads: int) -> _core.DenseIndex | _core.SparseIndex:
        if self._built is None:
            kind = _core.SparseIndex if sparse.issparse(self.data) else _core.DenseIndex
            self._built = kind(self.data, threads)
        return self._built

    def nearest(
        self, k: int, threads: int, groups: Ints = _NO_GROUPS, resting: int = -1
    ) -> Neighbors:
        return self.in_metric(self._index(threads).nearest(k, groups, resting, threads))

    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        if sparse.issparse(queries) != sparse.issparse(self.data):
            queries = sparse.csr_array(queries) if sparse.issparse(self.data) else queries.toarray()
        return self.in_metric(self._index(threads).query(queries, k, threads))

    def in_metric(self, found: Neighbors) -> Neighbors:
        return (found[0], found[1] ** 2 / 2) if self.metric == "cosine" else found


class _Stored(NeighborIndex):
    """A precomputed matrix. A sparse one holds no edge where it stores no entry."""

    def nearest(
        self, k: int, threads: int, groups: Ints = _NO_GROUPS, resting: int = -1
    ) -> Neighbors:
        return _core.nearest_stored(self.data, 0, k, True, groups, resting, threads)

    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        return _core.nearest_stored(queries, 0, k, False, _NO_GROUPS, -1, threads)

    def subset(self, rows: Ints) -> NeighborIndex:
        return _Stored(self.data[np.ix_(rows, rows)], self.metric)

    def as_queries(self, rows: Ints | slice, among: Ints) -> Matrix:
        return self.data[rows][:, among]


class _Scanned(NeighborIndex):
    """Any other metric, computed by scikit-learn a block of rows at a time."""

    def nearest(
        self, k: int, threads: int, groups: Ints = _NO_GROUPS, resting: int = -1
    ) -> Neighbors:
        return self._scan(self.data, k, True, groups, resting, threads)

    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        return self._scan(queries, k, False, _NO_GROUPS, -1, threads)

    def _scan(self, queries: Matrix, k: int, skip_self: bool, *rule: Any) -> Neighbors:
        step = 1 + min(2**22, 2**28 // self.data.shape[1]) // len(self)
        parts = []
        for begin in range(0, queries.shape[0], step):
            block = pairwise_distances(queries[begin : begin + step], self.data, metric=self.metric)
            if not np.isfinite(block).all():
                row, other = np.argwhere(~np.isfinite(block))[0]
                raise ValueError(
                    f"rows {begin + row} and {other} have no finite {self.metric} distance"
                )
            parts.append(_core.nearest_stored(block, begin, k, skip_self, *rule))
        return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])


def first(neighbors: Neighbors, k: int) -> Neighbors:
    return neighbors[0][:, :k], neighbors[1][:, :k]


def make_index(data: Matrix, metric: str) -> NeighborIndex:
    kind = _Stored if metric == "precomputed" else _Scanned if metric in _SCANNED else Vectors
    return kind(data, metric)


def prepare(matrix: Matrix, metric: str) -> Matrix:
    """Readies rows or queries for a metric, leaving `matrix` as it is."""
    if metric == "cosine":
        return _unit_rows(matrix)
    if metric == "precomputed":
        values = matrix.data if sparse.issparse(matrix) else matrix
        if values.size and values.min() < 0:
            where = locate(matrix, int(np.argmin(values)))
            raise ValueError(f"Negative values in data: X has a negative distance at {where}")
    elif metric in _SCANNED and sparse.issparse(matrix) and metric not in _SCANNED[:3]:
        raise ValueError(f"metric={metric!r} needs a dense X")
    return matrix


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


def _unit_rows(matrix: Matrix) -> Matrix:
    is_sparse = sparse.issparse(matrix)
    if is_sparse:
        largest = abs(matrix).max(axis=1).toarray().ravel()
    else:
        largest = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
    if not largest.all():
        raise ValueError(
            f"row {np.argmin(largest)} of X is all zeros, so it has no cosine distance to any row. "
            "Drop it, or use metric='euclidean'"
        )
    # Dividing by the largest entry first keeps the squares in range.
    scaled = _divide_rows(matrix, largest.astype(np.float64))
    if is_sparse:
        return _divide_rows(scaled, np.sqrt((scaled * scaled).sum(axis=1)))
    scaled /= np.sqrt(np.einsum("ij,ij->i", scaled, scaled))[:, None]
    return scaled


def _divide_rows(matrix: Matrix, divisors: Floats) -> Floats | Csr:
    if not sparse.issparse(matrix):
        return matrix / divisors[:, None]
    values = matrix.data / np.repeat(divisors, np.diff(matrix.indptr))
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
