"""Checks the shape of y, and reads it as numbers for regression."""

import warnings
from typing import Any

import narwhals as nw
import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from sigmapath._inputs.columns import as_column, as_frame
from sigmapath._inputs.numbers import read_numbers
from sigmapath._types import Floats, Values

NO_LABELS = (
    "y has no labels: every row is marked unlabelled. sigmapath.first_rows(X, n) picks the rows "
    "to label first"
)
# What people write for "no value" where only numbers are allowed.
FILL_NUMBERS = ("-9999", "-999", "-100", "-99", "255", "999", "9999", "65535")


def as_target(y: Any, n_rows: int, name: str) -> nw.Series[Any] | Values:
    """One value for each row."""
    if y is None:
        raise ValueError(f"labelling requires {name} to be passed, but the target {name} is None")
    if sparse.issparse(y):
        raise ValueError(f"{name} must be dense, with one label a row")
    frame = as_frame(y)
    column: Any = as_column(y) if frame is None else frame
    if column.shape[1:] == (1,):
        message = "A column-vector y was passed when a 1d array was expected"
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        column = column[:, 0]
    if len(column.shape) != 1:
        raise ValueError(f"{name} should be a 1d array of labels, not of shape {column.shape}")
    if len(column) != n_rows:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: their lengths are {n_rows} and "
            f"{len(column)}"
        )
    return column


def read_targets(y: Any, n_rows: int) -> Floats:
    """A float64 for each row, and NaN where it has no label."""
    targets = read_numbers(as_target(y, n_rows, "y"), "y")
    if np.isnan(targets).all():
        raise ValueError(NO_LABELS)
    middle = np.median(targets)
    if f"{middle:g}" in ("-1", *FILL_NUMBERS):
        others = targets[targets != middle]
        if 2 * len(others) < n_rows and len(np.unique(others)) > 2:
            raise ValueError(
                f"most of y is {middle:g}, which would be read as a measurement. Mark the rows "
                "that have no label with NaN"
            )
    return targets
