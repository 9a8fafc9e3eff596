"""Turns X, as people hold it, into a finite float matrix or an error that says where it is bad."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from sigmapath._types import Csr, Matrix

LARGEST_VALUE = 1e150
MOST_ROWS = 2**27
_MOST_INDICES = 2**31 - 2


def as_matrix(X: Any, *, copy: bool) -> Matrix:
    """A C-ordered float32 or float64 array, or a canonical float64 CSR array."""
    shape = getattr(X, "shape", None) or (0,)
    if shape[0] > MOST_ROWS:
        raise ValueError(f"X has {shape[0]:,} rows, and the limit is {MOST_ROWS:,}")
    if sparse.issparse(X):
        matrix = _as_csr(X)
    elif _is_clean(X):
        # check_array would take longer than a whole prediction for one row.
        matrix = np.array(X, order="C") if copy or not X.flags.aligned else np.ascontiguousarray(X)
    else:
        matrix = _as_dense(X, copy)
    values = matrix.data if sparse.issparse(matrix) else matrix
    if values.size and not max(float(values.max()), -float(values.min())) <= LARGEST_VALUE:
        at = int(np.flatnonzero(~(np.abs(values, dtype=np.float64) <= LARGEST_VALUE))[0])
        value = values.flat[at]
        what = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"
        raise ValueError(
            f"X contains {what} at {locate(matrix, at, X)}. "
            + (
                f"The limit is {LARGEST_VALUE:g}"
                if np.isfinite(value)
                else "Drop or impute it first"
            )
        )
    return matrix


def locate(matrix: Matrix, at: int, source: Any = None) -> str:
    """Names the row and column of the `at`-th stored value."""
    if sparse.issparse(matrix):
        row, column = int(np.searchsorted(matrix.indptr, at, "right")) - 1, matrix.indices[at]
    else:
        row, column = divmod(at, matrix.shape[1])
    return f"row {row}, column {_column_name(source, int(column))}"


def _column_name(X: Any, column: int) -> str:
    return repr(list(X.columns)[column]) if hasattr(X, "columns") else str(column)


def _is_clean(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in ("f4", "f8")


def _as_dense(X: Any, copy: bool) -> Matrix:
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    try:
        matrix = check_array(
            X, dtype=[np.float64, np.float32], order="C", copy=copy, ensure_all_finite=False
        )
    except (ValueError, TypeError):
        _name_text_cell(X)
        raise
    return np.require(matrix, requirements=["A", "E"])


def _name_text_cell(X: Any) -> None:
    cells = np.asarray(X, dtype=object)
    for column in range(cells.shape[1] if cells.ndim == 2 else 0):
        try:
            cells[:, column].astype(np.float64)
        except (ValueError, TypeError) as error:
            if isinstance(error, ValueError) or hasattr(X, "columns"):
                raise ValueError(
                    f"X must be numeric, but column {_column_name(X, column)} holds text or other "
                    f"values that are not numbers ({error}). Encode or drop it first"
                ) from None


def _as_csr(X: Any) -> Csr:
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have two dimensions with rows and columns, not shape {X.shape}")
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if max(*X.shape) > _MOST_INDICES:
        raise ValueError(f"a sparse X may have at most {_MOST_INDICES} columns")
    # SciPy's compiled conversions trust the index arrays, so check them first, on a copy.
    try:
        if X.format == "lil":
            if list(map(len, X.rows)) != list(map(len, X.data)) or len(X.rows) != X.shape[0]:
                raise ValueError("rows and data differ in length")
            X = X.tocsr()
        X = X.copy()
        if hasattr(X, "check_format"):
            if np.any(np.diff(X.indptr) < 0):
                raise ValueError("indptr must not decrease")
            X.check_format(full_check=True)
    except ValueError as error:
        raise ValueError(f"X is a malformed sparse matrix: {error}") from None
    if X.nnz > _MOST_INDICES:
        raise ValueError(f"a sparse X may have at most {_MOST_INDICES} stored values")
    X = X.tocsr()
    matrix = sparse.csr_array(
        (X.data.astype(np.float64), X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape
    )
    matrix.sum_duplicates()
    return matrix
