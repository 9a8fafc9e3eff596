"""Turns labels, as people hold them, into class numbers and back."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from numbers import Number, Real
from typing import Any

import numpy as np

from sigmapath._inputs.columns import count_rows, factorize, present_values
from sigmapath._inputs.spelling import NO_VALUE, PERHAPS_NO_VALUE, plain_spelling
from sigmapath._inputs.targets import FILL_NUMBERS, NO_LABELS, as_target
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


class ContinuousLabels(ValueError):
    """y holds measurements where classes belong."""


@dataclass(frozen=True)
class _Tally:
    """The distinct values of y that are not blank."""

    values: Values
    spellings: list[str]
    counts: Ints
    places: Ints  # each row's place in `values`, or -1

    def spread(self, codes: Any) -> Ints:
        """Each row's code, from each value's."""
        return np.append(codes, UNLABELLED).astype(np.int32)[self.places]


def read_labels(y: Any, n_rows: int, marker: Any, classes: Any = None) -> Labels:
    """`marker` is one value or several. Listed `classes` that label no row are left out."""
    listed = _read_classes(classes)
    tally = _tally(y, n_rows, "y", marker, listed, whole=classes is None)
    if not len(tally.values):
        raise ValueError(NO_LABELS)
    if classes is None:
        _refuse_stand_ins(tally, np.ones(len(tally.values), bool), marker, "y")
        names = _commonest_spellings(tally)
    else:
        found = _find(tally, listed)
        if found.min() < 0:
            raise ValueError(
                f"y holds {tally.values[found < 0][:10].tolist()}, which classes= does not list. "
                "Add each to classes=, or to unlabeled= if it marks rows with no label"
            )
        names = np.fromiter(listed, object)[found]
    distinct, codes = np.unique(_natural(names), return_inverse=True)
    if classes is None and distinct.dtype.kind == "f":
        _refuse_continuous(distinct)
    return Labels(distinct, tally.spread(codes))


def encode(
    y: Any, n_rows: int, classes: Values, marker: Any, name: str, listed: Any = None
) -> Ints:
    """Each row's place in `classes`, UNLABELLED or UNKNOWN_CLASS. `listed` is the user's list."""
    known = list(dict.fromkeys([*classes, *_read_classes(listed)]))
    tally = _tally(y, n_rows, name, marker, known, whole=False)
    found = _find(tally, known)
    _refuse_stand_ins(tally, found < 0, marker, name)
    if any(isinstance(v, str) != isinstance(classes[0], str) for v in tally.values[found < 0]):
        raise ValueError(f"{name} and the classes {classes} mix text and numbers")
    return tally.spread(np.where((found < 0) | (found >= len(classes)), UNKNOWN_CLASS, found))


def decode(codes: Ints, classes: Values, marker: Any) -> Values:
    """UNLABELLED becomes the first marker among signed numbers, and None otherwise."""
    labels = classes[codes]
    blank = codes < 0
    if blank.any():
        first: Any = next(iter(_markers(marker)), None)
        numeric = classes.dtype.kind in "if" and isinstance(first, Real) and first not in classes
        labels = labels.astype(
            np.result_type(labels, np.min_scalar_type(first)) if numeric else object
        )
        labels[blank] = first if numeric else None
    return labels


def _markers(marker: Any) -> list[Any]:
    several = isinstance(marker, Iterable) and not isinstance(marker, str | bytes)
    listed = list(marker) if several else [marker]
    return list(present_values(np.fromiter(listed, object, len(listed)))[0])


def _read_classes(classes: Any) -> list[Any]:
    if classes is None:
        return []
    listed = _markers(classes) if np.ndim(classes) == 1 or isinstance(classes, set) else []
    if not listed or len(set(listed)) != len(classes):
        raise ValueError(f"classes must be None or a list of distinct labels, not {classes!r}")
    return listed


def _tally(y: Any, n_rows: int, name: str, marker: Any, known: list[Any], whole: bool) -> _Tally:
    """A `known` class is never blank, whatever it looks like."""
    column = as_target(y, n_rows, name)
    try:
        values, places = factorize(column)
    except TypeError as error:
        raise ValueError(
            f"Unknown label type: {name} must hold one label a row ({error})"
        ) from None
    markers = _markers(marker)
    if whole and values.dtype.kind == "f":
        numbers = [float(each) for each in markers if isinstance(each, Real)]
        _refuse_continuous(values[~np.isin(values, numbers)])
    blanks = {"", *map(plain_spelling, markers), *_printed_nulls(column)}
    spellings, kept = list(map(plain_spelling, values)), set(known)
    given = np.array(
        [v in kept or s not in blanks for v, s in zip(values, spellings, strict=True)], bool
    )
    counts = count_rows(places, len(values))
    if whole and markers == [-1] and set(spellings) - (blanks - {"-1"}) == {"-1", "1"}:
        raise ValueError(
            "y holds only -1 and 1, and -1 marks unlabelled rows. If -1 is a class, pass "
            "unlabeled=None and mark unlabelled rows with None or NaN. If 1 is the only class, "
            "mark them so too"
        )
    renumbered = np.append(np.where(given, np.cumsum(given) - 1, -1), -1).astype(np.int32)
    spellings = [spellings[at] for at in np.flatnonzero(given)]
    return _Tally(values[given], spellings, counts[given], renumbered[places])


def _printed_nulls(column: Any) -> tuple[str, ...]:
    """An array of text that has no null of its own holds nulls as they print."""
    kind = column.dtype.kind if isinstance(column, np.ndarray) else "O"
    if kind == "T" and not hasattr(column.dtype, "na_object"):
        return "nan", "<na>", "none"
    return ("nan", "<na>") if kind in "UST" else ()


def _find(tally: _Tally, known: list[Any]) -> Ints:
    """Each value's place in `known`: its own, or that of the only class spelled like it, or -1."""
    exact = {label: place for place, label in enumerate(known)}
    alike: dict[str, int] = {}
    for place, spelling in enumerate(map(plain_spelling, known)):
        alike[spelling] = -1 if spelling in alike else place
    pairs = zip(tally.values, tally.spellings, strict=True)
    return np.array([exact.get(value, alike.get(spelling, -1)) for value, spelling in pairs], int)


def _commonest_spellings(tally: _Tally) -> Values:
    """Each value's class. Among equally common spellings the shortest wins, then lower case."""
    values, spellings = tally.values, tally.spellings

    def merit(at: int) -> tuple[int, int, str]:
        return tally.counts[at], -len(str(values[at])), repr(values[at])

    best = {spellings[at]: at for at in sorted(range(len(values)), key=merit)}
    return values[[best[spelling] for spelling in spellings]]


def _refuse_stand_ins(tally: _Tally, doubted: Bools, marker: Any, name: str) -> None:
    """Refuses values that more likely say "no label" than name a class."""
    values, counts = tally.values, tally.counts
    no_blanks = counts.sum() == len(tally.places)
    for at in np.flatnonzero(doubted):
        spelling, value = tally.spellings[at], values[at : at + 1].tolist()[0]
        top = values.dtype.kind == "u" and value == np.iinfo(values.dtype).max
        word = spelling in PERHAPS_NO_VALUE and not (spelling == "-" and "+" in tally.spellings)
        if not (top or word or spelling in NO_VALUE or spelling in FILL_NUMBERS):
            continue
        outsized = counts[at] > 2 * np.delete(counts, at).max(initial=0)
        # The last of a run of class numbers is a class, like the others.
        in_a_run = len(values) > 1 and top and value - int(values[-2]) <= 8
        if top and -1 in _markers(marker) and (outsized or not in_a_run):
            raise ValueError(
                f"{name} holds {value}, which is what -1 becomes in an unsigned array "
                f"({values.dtype}). Use a signed type, as in np.where(mask, truth.astype(int), -1),"
                f" or pass unlabeled={value}. If {value} is a class, list the classes in classes="
            )
        fills = spelling in FILL_NUMBERS and no_blanks and outsized and _markers(marker)
        if spelling in NO_VALUE or (word and (no_blanks or outsized)) or fills:
            raise ValueError(
                f"{name} holds {value!r} on {counts[at]:,} of its rows, which may mean that they "
                f"have no label. If so, pass unlabeled={[*_markers(marker), value]}. If it is a "
                "class, list every class in classes="
            )


def _refuse_continuous(classes: Values) -> None:
    if not np.all(np.isfinite(classes) & (classes == classes.round())):
        raise ContinuousLabels(
            "Unknown label type: y holds continuous or infinite values, not classes"
        )


def _natural(labels: Values) -> Values:
    """Numbers in an array of objects go back to their own type."""
    if labels.dtype != object:
        return labels
    text = [isinstance(label, str) for label in labels]
    if all(text):
        return labels
    if any(text):
        raise ValueError(f"y mixes text and numbers as classes: {labels[:10].tolist()}")
    for label in labels:
        if not isinstance(label, Number | np.generic | bytes | date | timedelta):
            raise ValueError(f"Unknown label type: a class must be text or a number, not {label!r}")
    return np.array(labels.tolist())
