"""The metrics, and what each asks of the rows."""

import numpy as np
from scipy import sparse

from sigmapath._inputs.features import locate
from sigmapath._types import Csr, Floats, Matrix

MANHATTAN = ("manhattan", "cityblock", "l1")
# These rank rows as Euclidean distance ranks the points that `embed` gives.
EUCLIDEAN = ("euclidean", "l2", "cosine", "sqeuclidean", "correlation", "haversine")
METRICS = (*EUCLIDEAN, "precomputed", *MANHATTAN, "chebyshev", "hamming", "canberra", "braycurtis")
_FOR_SPARSE = ("euclidean", "l2", "cosine", "sqeuclidean", "precomputed", *MANHATTAN)
_NARROW = 64  # columns, up to which a sparse matrix is as well held dense


def prepare(matrix: Matrix, metric: str) -> Matrix:
    """Readies rows or queries for a metric, leaving `matrix` as it is."""
    if metric == "cosine":
        return _unit_rows(matrix)
    if metric == "precomputed":
        values = matrix.data if sparse.issparse(matrix) else matrix
        if values.size and values.min() < 0:
            where = locate(matrix, int(np.argmin(values)))
            raise ValueError(f"Negative values in data: X has a negative distance at {where}")
    if sparse.issparse(matrix) and metric not in _FOR_SPARSE:
        if matrix.shape[1] > _NARROW:
            raise ValueError(f"metric={metric!r} needs a dense X")
        matrix = matrix.toarray()
    if metric == "haversine":
        _check_radians(matrix)
    if metric == "correlation" and (flat := matrix.min(axis=1) == matrix.max(axis=1)).any():
        raise ValueError(
            f"row {flat.argmax()} of X is constant, so it has no finite correlation distance to "
            "any row. Drop it, or use metric='euclidean'"
        )
    return matrix


def embed(rows: Matrix, metric: str) -> Matrix:
    """Points for prepared rows, whose Euclidean distances `from_euclidean` turns into theirs."""
    if metric == "correlation":
        return _unit_rows(rows - rows.mean(axis=1, dtype=np.float64, keepdims=True))
    if metric == "haversine":
        latitude, longitude = rows.astype(np.float64).T
        ring = np.cos(latitude)
        return np.column_stack(
            [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)]
        )
    return rows


def from_euclidean(distances: Floats, metric: str) -> Floats:
    if metric == "haversine":
        return np.where(distances < np.inf, 2 * np.arcsin(np.minimum(distances / 2, 1)), np.inf)
    if metric == "sqeuclidean":
        return np.where(distances < np.inf, np.minimum(distances, 1e150) ** 2, np.inf)
    return distances**2 / 2 if metric in ("cosine", "correlation") else distances


def stored_like(queries: Matrix, data: Matrix) -> Matrix:
    if sparse.issparse(queries) == sparse.issparse(data):
        return queries
    return sparse.csr_array(queries) if sparse.issparse(data) else queries.toarray()


def _check_radians(places: Floats) -> None:
    if places.shape[1] != 2:
        raise ValueError(
            f"metric='haversine' needs two columns, latitude and longitude, not {places.shape[1]}"
        )
    beyond = np.abs(places) > np.array([np.pi / 2, 2 * np.pi]) * (1 + 1e-6)
    if beyond.any():
        at = int(beyond.argmax())
        raise ValueError(
            f"metric='haversine' needs latitude and then longitude in radians, but X has "
            f"{places.flat[at]:g} at {locate(places, at)}. Convert degrees with np.radians(X)"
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
