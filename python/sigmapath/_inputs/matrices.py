"""Reads distances, weights and neighbour lists, and tells when one was passed for another."""

import sys
from typing import Any

import numpy as np
from scipy import sparse

from sigmapath._inputs.features import as_matrix, locate
from sigmapath._types import Csr, Floats, Ints, Matrix

_PROBED_ROWS = 64
_FEWEST_VOTERS = 16
# A negative distance this small beside a usual one is a rounded zero.
_ROUNDING = 1e-4
_USE_GRAPH = "Pass weights, similarities or an adjacency matrix as fit(None, y, graph=X)"


def read_matrix(X: Any, metric: str, *, copy: bool) -> Matrix:
    """The training rows as they are: features, or distances if the metric is "precomputed"."""
    if metric != "precomputed":
        return as_matrix(X, copy=copy)
    matrix = read_distances(X, copy=copy)
    check_distances(matrix)
    return matrix


def read_distances(X: Any, *, copy: bool) -> Matrix:
    """Distances from any rows to the training rows."""
    if sparse.issparse(X) and X.format == "bsr":
        raise ValueError(
            "precomputed distances cannot be in BSR format, which pads its blocks with zeros that "
            "would be read as distances. Build the matrix as CSR, CSC or COO"
        )
    matrix = as_matrix(X, copy=copy)
    values = matrix.data if sparse.issparse(matrix) else matrix
    if values.min(initial=0) >= 0:
        return matrix
    if not _is_rounding(values):
        raise ValueError(
            "Negative values in data: X has a negative distance at "
            f"{locate(matrix, int(np.argmin(values)))}. {_USE_GRAPH}, with none below zero"
        )
    if not sparse.issparse(matrix):
        return np.maximum(matrix, 0)
    np.maximum(values, 0, out=values)
    return matrix


def check_distances(matrix: Matrix) -> None:
    """Refuses a matrix that cannot hold the distances between its rows."""
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"precomputed distances must be square, not of shape {matrix.shape}")
    if sparse.issparse(matrix):
        largest = matrix.max(axis=1).toarray().ravel()
        similar = np.mean((matrix.diagonal() == largest) & (largest > 0)) > 0.8
        similar = similar and np.ptp(matrix.data[matrix.data > 0]) > 0
    else:
        rows = _probes(len(matrix))
        if _false_zeros(matrix, rows) > 0.1:
            raise ValueError(
                "X cannot hold distances: many entries are 0 between rows that differ, as in an "
                f"adjacency matrix or a neighbour graph made dense. {_USE_GRAPH}. Pass distances "
                "to some rows only as a sparse matrix"
            )
        # Some people fill the diagonal to hide each row from itself, so it cannot decide alone.
        peaked = np.mean(matrix[rows, rows] > np.median(matrix[rows], axis=1)) > 0.8
        similar = _similarity_vote(matrix, rows) > (0.2 if peaked else 0.8)
    if similar:
        raise ValueError(
            "X cannot hold distances: its entries are largest between rows that are alike, as in "
            f"a kernel or a similarity matrix. {_USE_GRAPH}"
        )


def read_weights(graph: Any) -> Csr:
    """Symmetric, positive weights with no loops. A networkx graph's rows follow ``list(graph)``."""
    networkx = sys.modules.get("networkx")
    if networkx and isinstance(graph, networkx.Graph):
        if not len(graph):
            raise ValueError("graph has no nodes")
        try:
            graph = networkx.to_scipy_sparse_array(graph, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"graph's edge weights must be numbers ({error})") from None
    matrix = as_matrix(graph, copy=False, name="graph")
    n = matrix.shape[0]
    if matrix.shape[1] != n:
        raise ValueError(
            f"graph must be a square matrix of weights, not of shape {matrix.shape}. For a list of "
            "edges, pass scipy.sparse.coo_array((weights, (start, end)), shape=(n, n))"
        )
    values = matrix.data if sparse.issparse(matrix) else matrix
    if values.min(initial=0) < 0:
        raise ValueError(f"graph has a negative weight at {locate(matrix, int(np.argmin(values)))}")
    complete = not sparse.issparse(matrix) and np.count_nonzero(matrix) > 0.9 * n * n
    if complete and not matrix.diagonal().any() and _similarity_vote(matrix, _probes(n)) < 0.05:
        raise ValueError(
            "graph must hold weights, but its entries are smallest between rows that are alike. "
            "Pass distances as X, with metric='precomputed'"
        )
    weights = sparse.csr_array(matrix, dtype=np.float64)
    weights = weights.maximum(weights.T).tocoo()
    edge = (weights.row != weights.col) & (weights.data > 0)
    ends = weights.row[edge].astype(np.int32), weights.col[edge].astype(np.int32)
    return sparse.csr_array((weights.data[edge], ends), (n, n))


def is_neighbor_lists(graph: Any) -> bool:
    """Whether `graph` is a pair of tables, and not the two rows of a matrix."""
    is_pair = isinstance(graph, tuple | list) and len(graph) == 2
    return is_pair and hasattr(graph[0], "__len__") and np.ndim(graph[0][:1]) == 2


def read_neighbor_lists(lists: Any) -> Csr:
    """Each row's distances to the other rows that it lists. Stored zeros join duplicates."""
    index, distance = map(np.asarray, lists)
    kinds = {index.dtype.kind, distance.dtype.kind}
    if index.ndim != 2 or index.shape != distance.shape or not index.size or kinds - set("iuf"):
        raise ValueError(
            "graph=(indices, distances) needs two numeric arrays of one shape (rows, neighbours), "
            f"not of shapes {index.shape} and {distance.shape}"
        )
    n = len(index)
    swapped = index.dtype.kind == "f" and distance.dtype.kind != "f"
    if swapped or not _are_rows(index):
        raise ValueError(
            "graph must be (indices, distances), and these two are swapped. scikit-learn and "
            "faiss return the distances first: pass graph=pair[::-1]"
            if swapped or _are_rows(distance)
            else f"graph's indices must be rows from 0 to {n - 1}, or -1 for none, and no row may "
            "list another twice. Search the rows against themselves"
        )
    # SciPy's trees pad with row n at an infinite distance.
    listed = (index >= 0) & (index != np.arange(n)[:, None]) & (distance != np.inf)
    lengths = distance[listed].astype(np.float64)
    if index[listed].max(initial=0) == n:
        raise ValueError(f"graph's indices must count rows from 0, but they reach {n}")
    if np.isnan(lengths).any() or not _is_rounding(lengths):
        raise ValueError("graph's distances must not be negative or NaN")
    steps = np.diff(np.where(listed, distance, np.nan), axis=1)
    if np.count_nonzero(steps < 0) > _FEWEST_VOTERS and not np.any(steps > 0):
        raise ValueError(
            "graph's distances fall along every row, as similarities do. Turn them into distances, "
            "such as 1 - similarity for unit vectors"
        )
    ends = np.nonzero(listed)[0].astype(np.int32), index[listed].astype(np.int32)
    return sparse.csr_array((np.maximum(lengths, 0), ends), (n, n))


def _are_rows(index: Any) -> bool:
    if not (index.min() >= -1 and index.max() <= len(index) and np.all(index % 1 == 0)):
        return False
    ordered = np.sort(index, axis=1)
    real = (ordered[:, 1:] >= 0) & (ordered[:, 1:] < len(index))
    return not np.any((ordered[:, 1:] == ordered[:, :-1]) & real)


def _is_rounding(values: Floats) -> bool:
    """Whether no value is further below zero than rounding would take it."""
    sample = np.abs(values.flat[:: 1 + 2 * (values.size // 20_000)])
    return not values.size or bool(-values.min() <= _ROUNDING * np.quantile(sample, 0.75))


def _probes(n: int) -> Ints:
    return np.random.default_rng(0).choice(n, min(n, _PROBED_ROWS), replace=False)


def _false_zeros(matrix: Floats, rows: Ints) -> float:
    """The share of entries that are 0 between rows whose other entries differ widely."""
    own = matrix[rows].astype(np.float64)
    zero = own == 0
    zero[np.arange(len(rows)), rows] = False
    partners = np.argmax(zero * np.random.default_rng(0).random(zero.shape), axis=1)
    gaps = np.abs(own - matrix[partners])
    for itself in (rows, partners):
        gaps[np.arange(len(rows)), itself] = own[np.arange(len(rows)), itself] = 0
    return float(np.mean(zero.mean(axis=1) * (gaps.max(axis=1) > own.max(axis=1) / 2)))


def _similarity_vote(matrix: Floats, rows: Ints) -> float:
    """The share of rows that resemble the row of their largest entry more than their smallest's.

    Near points see the other points alike, so it is about 0 for distances and 1 for similarities.
    """
    if len(rows) < _FEWEST_VOTERS:
        return 0.5
    each = np.arange(len(rows))
    own = matrix[rows].astype(np.float64)
    own[each, rows] = np.nan
    largest, smallest = np.nanargmax(own, axis=1), np.nanargmin(own, axis=1)

    def profile(of: Ints) -> Floats:
        entries = matrix[of].astype(np.float64)
        for left_out in (rows, largest, smallest):
            entries[each, left_out] = np.nan
        entries = np.nan_to_num(entries - np.nanmean(entries, axis=1, keepdims=True))
        entries /= np.maximum(np.abs(entries).max(axis=1, keepdims=True), 1e-300)
        return entries / np.maximum(np.linalg.norm(entries, axis=1, keepdims=True), 1)

    lead = np.sum(profile(rows) * (profile(largest) - profile(smallest)), axis=1)
    return float(np.mean(np.sign(lead.round(9)) + 1) / 2)
