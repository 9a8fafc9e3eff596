"""Turns labels, as people hold them, into class numbers and back."""

import warnings
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import DataConversionWarning

from sigmapath._types import Bools, Ints, Values

UNLABELLED = -1
UNKNOWN_CLASS = -2


@dataclass(frozen=True)
class Labels:
    classes: Values
    codes: Ints  # a place in `classes`, or UNLABELLED

    @property
    def given(self) -> Bools:
        return self.codes >= 0

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes[self.given], minlength=len(self.classes))


def read_labels(y: Any, n_rows: int, marker: Any) -> Labels:
    distinct, inverse = _factorize(y, n_rows, "y")
    blank = _is_blank(distinct, marker)
    if blank.all():
        raise ValueError("y has no labels: every row is marked unlabelled")
    classes, order = np.unique(_natural(distinct[~blank]), return_inverse=True)
    if classes.dtype.kind == "f" and not np.all(
        np.isfinite(classes) & (classes == classes.round())
    ):
        raise ValueError("Unknown label type: y holds continuous or infinite values, not classes")
    signs = marker == -1 and classes.dtype.kind != "b" and classes.tolist() in ([1], ["1"], ["+1"])
    if signs and not _is_blank(distinct[blank], None).all():
        raise ValueError(
            "y holds only -1 and 1, and -1 marks unlabelled rows. If -1 is a class, pass "
            "unlabeled=None and mark unlabelled rows with None or NaN. If 1 is the only class, "
            "mark them so too"
        )
    codes = np.full(len(distinct), UNLABELLED, dtype=np.int32)
    codes[~blank] = order
    return Labels(classes, codes[inverse])


def encode(y: Any, n_rows: int, classes: Values, marker: Any, name: str) -> Ints:
    """Each row's place in `classes`, UNLABELLED or UNKNOWN_CLASS."""
    distinct, inverse = _factorize(y, n_rows, name)
    place = {label: code for code, label in enumerate(classes.tolist())}
    codes = np.full(len(distinct), UNLABELLED, dtype=np.int32)
    given = ~_is_blank(distinct, marker)
    codes[given] = [place.get(label, UNKNOWN_CLASS) for label in distinct[given].tolist()]
    if given.any() and isinstance(distinct[given][0], str) != isinstance(classes[0], str):
        raise ValueError(f"{name} and the classes {classes} mix text and numbers")
    return codes[inverse]


def decode(codes: Ints, classes: Values, marker: Any) -> Values:
    """UNLABELLED becomes the marker among signed numbers, and None otherwise."""
    labels = classes[codes]
    blank = codes < 0
    if blank.any():
        numeric = classes.dtype.kind in "if" and isinstance(marker, Real)
        labels = labels.astype(np.result_type(labels, marker) if numeric else object)
        labels[blank] = marker if numeric else None
    return labels


def _factorize(y: Any, n_rows: int, name: str) -> tuple[Values, Ints]:
    values = _as_vector(y, name)
    if len(values) != n_rows:
        raise ValueError(
            f"X and {name} have inconsistent numbers of samples: their lengths are {n_rows} and "
            f"{len(values)}"
        )
    if values.dtype != object:
        return np.unique(values, return_inverse=True)
    try:
        place = {value: code for code, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        raise ValueError(
            f"Unknown label type: {name} must hold one label a row ({error})"
        ) from None
    return np.fromiter(place, object), np.fromiter(map(place.__getitem__, values), np.intp)


def _as_vector(y: Any, name: str) -> Values:
    if y is None:
        raise ValueError(f"labelling requires {name} to be passed, but the target {name} is None")
    if sparse.issparse(y):
        raise ValueError(f"{name} must be dense, with one label a row")
    if np.ma.isMaskedArray(y):
        y = y.tolist()
    elif hasattr(y, "to_list") and not isinstance(y.dtype, np.dtype):
        y = list(y)  # NumPy would turn a nullable integer column into floats
    # NumPy would turn the -1 or NaN in a list of text into text.
    values = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if values.ndim == 2 and values.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected"
        warnings.warn(message, DataConversionWarning, stacklevel=2)
        values = values[:, 0]
    if values.ndim != 1:
        raise ValueError(f"{name} should be a 1d array of labels, not of shape {values.shape}")
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    return values


def _is_blank(distinct: Values, marker: Any) -> Bools:
    # An array of text holds the marker and NaN as they print.
    printed = {"", "nan"} if distinct.dtype.kind in "US" else {""}
    if marker is not None:
        printed |= {str(marker), f"{marker}.0"}

    def is_blank(value: Any) -> bool:
        if isinstance(value, str | bytes):
            return (value if isinstance(value, str) else value.decode("latin-1")).strip() in printed
        same = value == value  # pandas' NA gives NA
        return value is None or not (same is True or same is np.True_) or bool(value == marker)

    return np.fromiter(map(is_blank, distinct), bool)


def _natural(labels: Values) -> Values:
    """Numbers in an array of objects go back to their own type."""
    if labels.dtype != object:
        return labels
    text = [isinstance(label, str) for label in labels]
    if all(text):
        return labels
    if any(text):
        raise ValueError(f"y mixes text and numbers as classes: {labels[:10].tolist()}")
    return np.array(labels.tolist())
