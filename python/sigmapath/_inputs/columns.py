"""Reads one column from whichever library holds it, and finds its distinct values."""

import operator
from typing import Any

import narwhals as nw
import numpy as np

from sigmapath._types import Bools, Ints, Values


def as_frame(table: Any) -> nw.DataFrame[Any] | None:
    """None unless `table` is a data frame or an Arrow table."""
    if isinstance(table, np.ndarray):
        return None
    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("a lazy data frame must be collected or computed first")
    return frame if isinstance(frame, nw.DataFrame) else None


def as_column(column: Any) -> nw.Series[Any] | Values:
    """A series if a data-frame library holds the column, and otherwise an array."""
    library: Any = type(column).__module__.partition(".")[0]
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return series
    if library in ("pandas", "pyarrow") and not hasattr(column, "columns"):
        return nw.new_series("", column, backend=library)  # a bare array, such as pd.Categorical
    if np.ma.is_masked(column):
        return np.where(column.mask, np.array(None), column.data)
    # NumPy would turn the -1 or NaN in a list of text into text.
    return np.array(column, object) if isinstance(column, list | tuple) else np.asarray(column)


def present_values(column: nw.Series[Any] | Values) -> tuple[Values, Bools]:
    """The values that are not null, NaN or NaT, and the rows that hold them.

    Nulls go first, since NumPy would make floats of integers that have any among them.
    """
    if isinstance(column, nw.Series):
        null = column.is_null()
        present = ~null.to_numpy()
        values, kept = present_values(
            (column if present.all() else column.filter(~null)).to_numpy()
        )
        present[present] = kept
        return values, present
    if column.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    if column.dtype.kind == "T":
        filler = getattr(column.dtype, "na_object", None)
        column = column.astype(object)
        if isinstance(filler, str):
            column[column == filler] = None
    if column.dtype == object:
        # Whether pandas' NA equals itself is neither true nor false.
        equal = map({True}.__contains__, map(operator.eq, column, column))
        present = np.fromiter(equal, bool, len(column))
        present[present] = np.not_equal(column[present], np.array(None))
    else:
        present = column == column
    return (column if present.all() else column[present]), present


def factorize(column: nw.Series[Any] | Values) -> tuple[Values, Ints]:
    """The distinct values, and each row's place among them, which is -1 for a null."""
    values, present = present_values(column)
    places = np.full(len(present), -1, dtype=np.int32)
    if values.dtype == object:
        place = {value: code for code, value in enumerate(dict.fromkeys(values))}
        distinct = np.fromiter(place, object, len(place))
        places[present] = np.fromiter(map(place.__getitem__, values), np.int32, len(values))
    else:
        distinct = np.unique(values)
        places[present] = np.searchsorted(distinct, values)
    return distinct, places


def count_rows(places: Ints, n_distinct: int) -> Ints:
    """How many rows hold each distinct value."""
    return np.bincount(places + 1, minlength=n_distinct + 1)[1:]
