"""Turns X, be it a matrix or a table as it was read, into rows that a distance can compare."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse

from sigmapath._inputs.arguments import allow_underflow
from sigmapath._inputs.columns import as_frame
from sigmapath._inputs.encodings import Encoding, NumberEncoding
from sigmapath._inputs.features import as_matrix, check_row_count, is_sparse_frame
from sigmapath._inputs.matrices import read_distances, read_matrix
from sigmapath._inputs.tables import choose_encodings, is_identifier
from sigmapath._inputs.units import in_different_units
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints, Matrix

_NEVER_ENCODED = ("precomputed", "haversine")
_RESCALED = ("euclidean", "l2")


@dataclass(frozen=True)
class FeatureEncoder(Stored):
    """It uses no labels. With no encodings, it leaves X as it is."""

    metric: str
    n_columns: int
    encodings: tuple[Encoding, ...] = ()
    means: Floats | None = None  # fill the gaps in new rows, where a frame was left as it is

    @classmethod
    @allow_underflow
    def fit(
        cls, X: Any, metric: str, *, copy: bool = False, rescale: bool = True
    ) -> tuple["FeatureEncoder", Matrix]:
        """Without `copy`, the matrix may be X's own memory. Without `rescale`, units stay."""
        rescale = rescale and metric in _RESCALED
        frame = None if metric in _NEVER_ENCODED else _as_table(X)
        if frame is not None:
            numbers = _as_numbers(frame)
            if numbers is None or any(map(is_identifier, frame.columns, numbers.T)):
                encodings = choose_encodings(list(frame.iter_columns()), rescale)
                encoder = cls(metric, frame.shape[1], tuple(encodings))
                return encoder, encoder.transform(X)
            X = numbers
        matrix = read_matrix(X, metric, copy=copy)
        if rescale and not sparse.issparse(matrix) and in_different_units(matrix):
            standardized = (
                NumberEncoding.standardizing(place, None, column.astype(np.float64), False)
                for place, column in enumerate(matrix.T)
            )
            encoder = cls(metric, matrix.shape[1], tuple(standardized))
            return encoder, encoder.transform(matrix)
        means = None if frame is None else matrix.mean(axis=0, dtype=np.float64)
        return cls(metric, matrix.shape[1], means=means), matrix

    @property
    def column_of(self) -> Ints:
        """The user's column for each column of the matrix."""
        if not self.encodings:
            return np.arange(self.n_columns)
        columns, widths = zip(*((each.column, each.width) for each in self.encodings), strict=True)
        return np.repeat(columns, widths)

    def by_column(self, weights: Floats) -> Floats:
        """Sums the weights of the matrix's columns by the user's columns."""
        return np.bincount(self.column_of, weights, self.n_columns).astype(float)

    @allow_underflow
    def transform(self, X: Any) -> Matrix:
        """New rows, with their columns in the same order. A frame may have gaps and new levels."""
        if self.metric == "precomputed":
            return self._checked(read_distances(X, copy=False))
        frame = _as_table(X)
        if frame is not None:
            self._checked(frame)
        encodings = self.encodings
        if not encodings:
            if frame is None or self.means is None:
                return self._checked(as_matrix(X, copy=False))
            if (numbers := _as_numbers(frame)) is not None:
                return as_matrix(numbers, copy=False)
            encodings = tuple(NumberEncoding(at, None, mean) for at, mean in enumerate(self.means))
        if frame is None:
            columns: list[Any] = list(self._cells(X).T)
            names = list(map(str, range(self.n_columns)))
        else:
            columns, names = list(frame.iter_columns()), list(map(repr, frame.columns))
        matrix = np.empty((len(columns[0]), sum(each.width for each in encodings)))
        end = 0
        for each in encodings:
            end += each.width
            matrix[:, end - each.width : end] = each.encode(
                columns[each.column], f"column {names[each.column]}"
            )
        return as_matrix(matrix, copy=False)

    def _cells(self, X: Any) -> Any:
        """Rows that come without a frame. They may hold text only if the table did."""
        if all(isinstance(each, NumberEncoding) and not each.notation for each in self.encodings):
            matrix = self._checked(as_matrix(X, copy=False))
            return matrix.toarray() if sparse.issparse(matrix) else matrix
        cells = np.asarray(X, dtype=object)
        if cells.ndim != 2 or not cells.size:
            raise ValueError(f"X must be a table, as in fit, not an array of shape {cells.shape}")
        return self._checked(cells)

    def _checked(self, rows: Any) -> Any:
        if rows.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {rows.shape[1]} features, but sigmapath is expecting {self.n_columns} "
                "features as input"
            )
        return rows


def _as_table(X: Any) -> nw.DataFrame[Any] | None:
    """None for whatever `as_matrix` should read or refuse."""
    frame = as_frame(X)
    if frame is None or 0 in frame.shape or is_sparse_frame(X):
        return None
    check_row_count(len(frame))
    return frame


def _as_numbers(frame: nw.DataFrame[Any]) -> Floats | None:
    """None unless every cell holds a number."""
    if not all(dtype.is_numeric() or dtype == nw.Boolean for dtype in frame.schema.values()):
        return None
    cells = np.asarray(frame.to_native())
    try:
        numbers = cells if cells.dtype.kind == "f" else cells.astype(np.float64)
    except TypeError:  # pandas' NA
        return None
    return numbers if np.isfinite([numbers.min(), numbers.max()]).all() else None
