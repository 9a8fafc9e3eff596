"""Reads a column as numbers or as times, also where it holds them as text."""

import re
from datetime import datetime, timezone
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from sigmapath._inputs.columns import factorize, present_values
from sigmapath._inputs.features import LARGEST_VALUE
from sigmapath._inputs.spelling import means_no_number, plain_spelling
from sigmapath._types import Floats, Ints, Values

NUMBER = "number"
ISO = "ISO 8601"
_DECIMAL_COMMA = "decimal comma"
_DAYS = (
    *("%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%Y/%m/%d", "%m/%d/%y", "%d/%m/%y"),
    *("%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y"),
)
_TIMES = (
    ISO,
    *(day + time for day in _DAYS for time in ("", " %H:%M", " %H:%M:%S")),
    *("%Y-%m", "%H:%M", "%H:%M:%S"),
)
_DECORATION = re.compile(r"^[$€£¥] ?|,(?=\d{3}(?!\d))| ?[%€]$")
# A few stray words, such as "pending", do not make text of a column of numbers.
_READABLE_SHARE = 0.95


def read_numbers(column: nw.Series[Any] | Values, name: str, notation: str | None = None) -> Floats:
    """NaN marks gaps, and times are seconds since 1970.

    Text that is no number is refused, unless the column is known to be text in some `notation`.
    """
    values, present = present_values(column)
    numbers = np.full(len(present), np.nan)
    if values.dtype.kind in "mM":
        since = values - np.datetime64(0, "s") if values.dtype.kind == "M" else values
        numbers[present] = since / np.timedelta64(1, "s")
    elif values.dtype.kind in "biuf":
        numbers[present] = values
    else:
        distinct, places = factorize(values)
        spellings = list(map(plain_spelling, distinct))
        parsed = _parse(spellings, notation or NUMBER)
        if notation is None:
            for at in np.flatnonzero(np.isnan(parsed)):
                if not means_no_number(spellings[at]):
                    raise ValueError(f"{name} must hold numbers, but it holds {distinct[at]!r}")
        numbers[present] = parsed[places]
    if (beyond := np.abs(numbers) > LARGEST_VALUE).any():
        raise ValueError(
            f"{name} contains infinity or a value beyond {LARGEST_VALUE:g} at row "
            f"{beyond.argmax()}. Replace it, for instance with NaN"
        )
    return numbers


def find_notation(spellings: list[str], counts: Ints) -> str | None:
    """How a column's sorted, distinct text writes numbers or times, if it does."""
    filled = np.flatnonzero([not means_no_number(spelling) for spelling in spellings])
    sample = filled[:: 1 + len(filled) // 400]
    best, most = None, _READABLE_SHARE * counts[sample].sum()
    for notation in (NUMBER, _DECIMAL_COMMA, *_TIMES):
        readable = ~np.isnan(_parse([spellings[at] for at in sample], notation))
        if counts[sample][readable].sum() > most:
            best, most = notation, counts[sample][readable].sum()
            if readable.all():
                break
    return best


def writes_times(notation: str | None) -> bool:
    return notation in _TIMES


def _parse(spellings: list[str], notation: str) -> Floats:
    read = partial(_seconds if writes_times(notation) else _number, notation)

    def read_or_nan(text: str) -> float:
        try:
            return read(text)
        except ValueError:
            return np.nan

    return np.fromiter(map(read_or_nan, spellings), float, len(spellings))


def _number(notation: str, text: str) -> float:
    if notation == _DECIMAL_COMMA:
        text = text.translate(str.maketrans(".,", ",."))
    if "_" in text:
        raise ValueError("float() would read a code such as 12_3 as a number")
    return float(text == "true") if text in ("true", "false") else float(_DECORATION.sub("", text))


def _seconds(notation: str, text: str) -> float:
    iso = text.upper().replace("Z", "+00:00")
    time = datetime.fromisoformat(iso) if notation == ISO else datetime.strptime(text, notation)
    return time.replace(tzinfo=time.tzinfo or timezone.utc).timestamp()
