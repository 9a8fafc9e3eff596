"""Turns X, as people hold it, into a finite float matrix or an error that says where it is bad."""

from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from sigmapath._inputs.columns import as_frame, present_values
from sigmapath._types import Csr, Matrix

LARGEST_VALUE = 1e150
MOST_ROWS = 2**27
_MOST_INDICES = 2**31 - 2


def as_matrix(X: Any, *, copy: bool, name: str = "X") -> Matrix:
    """A C-ordered float32 or float64 array, or a canonical float64 CSR array."""
    check_row_count((getattr(X, "shape", None) or (0,))[0], name)
    if sparse.issparse(X):
        matrix = _as_csr(X, name)
    elif is_sparse_frame(X):
        matrix = _as_csr(X.sparse.to_coo(), name)
    elif _is_clean(X):
        # check_array would take longer than a whole prediction for one row.
        matrix = np.array(X, order="C") if copy or not X.flags.aligned else np.ascontiguousarray(X)
    else:
        matrix = _as_dense(X, copy, name)
    values = matrix.data if sparse.issparse(matrix) else matrix
    if values.size and not max(float(values.max()), -float(values.min())) <= LARGEST_VALUE:
        at = int(np.flatnonzero(~(np.abs(values, dtype=np.float64) <= LARGEST_VALUE))[0])
        value = values.flat[at]
        what = "NaN" if np.isnan(value) else "infinity" if np.isinf(value) else f"{value:g}"
        raise ValueError(
            f"{name} contains {what} at {locate(matrix, at, X)}. "
            + (
                f"The limit is {LARGEST_VALUE:g}"
                if np.isfinite(value)
                else "Drop or impute it first"
            )
        )
    return matrix


def check_row_count(n_rows: int, name: str = "X") -> None:
    if n_rows > MOST_ROWS:
        raise ValueError(f"{name} has {n_rows:,} rows, and the limit is {MOST_ROWS:,}")


def is_sparse_frame(X: Any) -> bool:
    """Whether X is a pandas frame whose columns all leave out their zeros."""
    return (
        hasattr(X, "sparse")
        and X.ndim == 2
        and all(getattr(dtype, "fill_value", None) in (0,) for dtype in X.dtypes)
    )


def locate(matrix: Matrix, at: int, source: Any = None) -> str:
    """Names the row and column of the `at`-th stored value."""
    if sparse.issparse(matrix):
        row, column = int(np.searchsorted(matrix.indptr, at, "right")) - 1, matrix.indices[at]
    else:
        row, column = divmod(at, matrix.shape[1])
    return f"row {row}, column {_column_name(source, int(column))}"


def _column_name(X: Any, column: int) -> str:
    frame = as_frame(X)
    return str(column) if frame is None else repr(frame.columns[column])


def _is_clean(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype in ("f4", "f8")


def _as_dense(X: Any, copy: bool, name: str) -> Matrix:
    if np.ma.is_masked(X):
        X = X.astype(np.float64).filled(np.nan)
    frame = as_frame(X)
    if frame is not None and not all(dtype.is_numeric() for dtype in frame.schema.values()):
        _refuse_text(frame, name)
    cells = np.asarray(X) if isinstance(X, np.ndarray) else X  # no np.matrix
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "mM":
        cells = np.where(np.isnat(cells), np.nan, cells.astype(np.float64))
    if isinstance(cells, np.ndarray) and cells.dtype.names:
        raise ValueError(f"{name} is an array of records: pass it as pandas.DataFrame({name})")
    try:
        matrix = check_array(
            cells, dtype=[np.float64, np.float32], order="C", copy=copy, ensure_all_finite=False
        )
    except (ValueError, TypeError):
        cells = np.asarray(X, dtype=object)
        for place, column in enumerate(cells.T if cells.ndim == 2 else ()):
            try:
                column.astype(np.float64)
            except ValueError:
                raise _not_numeric(name, place) from None
            except TypeError:
                break
        raise
    return np.require(matrix, requirements=["A", "E"])


def _refuse_text(frame: nw.DataFrame[Any], name: str) -> None:
    for column in frame.iter_columns():
        try:
            values = present_values(column)[0]
            numeric = values.dtype.kind not in "mM" and values.astype(np.float64).ndim == 1
        except (ValueError, TypeError):
            numeric = False
        if not numeric:
            raise _not_numeric(name, column.name)


def _not_numeric(name: str, column: Any) -> ValueError:
    return ValueError(
        f"{name} must be numeric here, but column {column!r} holds text, dates or other values "
        "that are not numbers. Encode or drop it. An estimator's fit encodes a data frame itself"
    )


def _as_csr(X: Any, name: str) -> Csr:
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(
            f"{name} must have two dimensions with rows and columns, not shape {X.shape}"
        )
    if X.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if max(*X.shape) > _MOST_INDICES:
        raise ValueError(f"a sparse {name} may have at most {_MOST_INDICES} columns")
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
        raise ValueError(f"{name} is a malformed sparse matrix: {error}") from None
    if X.nnz > _MOST_INDICES:
        raise ValueError(f"a sparse {name} may have at most {_MOST_INDICES} stored values")
    X = X.tocsr()
    matrix = sparse.csr_array(
        (X.data.astype(np.float64), X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape
    )
    matrix.sum_duplicates()
    return matrix
