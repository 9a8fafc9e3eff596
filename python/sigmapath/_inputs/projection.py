"""A learned metric, as a linear map of the encoded rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._inputs.arguments import allow_underflow, thread_count
from sigmapath._inputs.columns import as_frame
from sigmapath._inputs.encoder import FeatureEncoder
from sigmapath._inputs.features import as_matrix
from sigmapath._types import Floats, Matrix


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Projection(FeatureEncoder):
    """The metric that ``learn_graph(..., learn_metric=True)`` learned.

    It encodes every table as it did the data sets that it learned from, and then maps the rows.

    Attributes
    ----------
    matrix : ndarray of shape (d, d) or (d,)
        It multiplies the encoded rows from the right, or has one factor for each of their columns.
    names : list of str, or None
        The columns of the data frames that it learned from.
    """

    matrix: Floats
    names: list[str] | None = None

    def __repr__(self) -> str:
        return f"<Projection of shape {self.matrix.shape}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Projection) and np.array_equal(self.matrix, other.matrix)

    @allow_underflow
    def transform(self, X: Any, n_jobs: int | None = 1) -> Matrix:
        """Rows whose plain distances are the learned ones."""
        check_names(X, self.names)
        rows = project(super().transform(X), self.matrix, thread_count(n_jobs))
        return as_matrix(rows, copy=False, name="X, once projected,")

    def by_column(self, weights: Floats) -> Floats:
        """Hands the projected columns' shares of the distance on to the user's columns."""
        if self.matrix.ndim == 2:
            squares = np.square(self.matrix / np.abs(self.matrix).max())
            weights = (squares * (weights / squares.sum(axis=0).clip(1e-300))).sum(axis=1)
        return super().by_column(weights)


def project(rows: Matrix, matrix: Floats, threads: int = 1) -> Matrix:
    """A row's result does not depend on the other rows."""
    if not sparse.issparse(rows):
        if matrix.ndim == 1:
            return rows * matrix
        return _core.transform_rows(rows, np.zeros(len(matrix)), matrix, threads)
    if matrix.ndim == 2:
        return rows @ matrix
    values = rows.data * matrix[rows.indices]
    return sparse.csr_array((values, rows.indices.copy(), rows.indptr.copy()), rows.shape)


def read_projection(projection: Any, metric: str) -> Projection:
    """An array is for a numeric X, whose columns then keep their units."""
    if metric in ("precomputed", "haversine"):
        raise ValueError(f"a projection cannot be used with metric={metric!r}")
    if isinstance(projection, Projection):
        return projection
    shape = np.shape(projection)
    if len(shape) not in (1, 2):
        raise ValueError(
            "projection must come from learn_graph, or be an array of shape (columns,) or "
            f"(columns, components), not {projection!r}"
        )
    columns = np.reshape(projection, (shape[0], -1))
    matrix = as_matrix(columns, copy=True, name="projection").astype(np.float64).reshape(shape)
    if not matrix.any():
        raise ValueError("projection is all zeros, which would make every row the same")
    return Projection(metric, len(matrix), matrix=matrix)


def column_names(X: Any) -> list[str] | None:
    frame = as_frame(X)
    return None if frame is None else list(map(str, frame.columns))


def check_names(X: Any, expected: list[str] | None) -> None:
    if expected and (names := column_names(X)) and names != expected:
        raise ValueError(
            f"a learned metric needs the same columns in the same order in every data set, and "
            f"{names[:20]} are not {expected[:20]}"
        )
