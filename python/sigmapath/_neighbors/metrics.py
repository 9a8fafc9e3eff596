"""The metrics, and what each asks of the rows."""

import numpy as np
from scipy import sparse

from sigmapath._inputs.features import locate
from sigmapath._types import Csr, Floats, Matrix

_EUCLIDEAN = ("euclidean", "l2")
PAIRWISE = (
    *("manhattan", "cityblock", "l1", "chebyshev", "sqeuclidean", "correlation"),
    *("hamming", "canberra", "braycurtis", "haversine"),
)
METRICS = (*_EUCLIDEAN, "cosine", "precomputed", *PAIRWISE)


def prepare(matrix: Matrix, metric: str) -> Matrix:
    """Readies rows or queries for a metric, leaving `matrix` as it is."""
    if metric == "cosine":
        return _unit_rows(matrix)
    if metric == "precomputed":
        values = matrix.data if sparse.issparse(matrix) else matrix
        if values.size and values.min() < 0:
            where = locate(matrix, int(np.argmin(values)))
            raise ValueError(f"Negative values in data: X has a negative distance at {where}")
    elif metric in PAIRWISE and sparse.issparse(matrix) and metric not in PAIRWISE[:3]:
        raise ValueError(f"metric={metric!r} needs a dense X")
    return matrix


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
