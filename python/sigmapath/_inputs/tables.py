"""Finds what each column of a table holds, and chooses its encoding."""

import re
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from sigmapath._inputs.encodings import (
    CategoryEncoding,
    Encoding,
    NumberEncoding,
    TextEncoding,
    read_levels,
)
from sigmapath._inputs.numbers import ISO, NUMBER, find_notation, read_numbers, writes_times
from sigmapath._inputs.units import in_different_units
from sigmapath._types import Floats, Ints

# The search and the whitened metric are at their best up to this width.
_WIDTH = 64
_COMMON_SHARE = 0.01
_TEXT_WIDTHS = 8, 32
# Beside other kinds of column, this many numbers may still be one block, such as an embedding.
_FEWEST_IN_A_BLOCK = 16
_ID_NAME = re.compile(r"(?i:(^|[\W_])(u?u?id|idx|index|key)$|^id[\W_]|^unnamed: 0$)|[a-z]I[dD]$|^$")


@dataclass(frozen=True)
class _Numbers:
    column: int
    values: Floats
    notation: str | None
    is_time: bool


@dataclass(frozen=True)
class _Levels:
    column: int
    levels: list[str]
    counts: Ints


def choose_encodings(columns: list[nw.Series[Any]], rescale: bool) -> list[Encoding]:
    """Columns that tell no rows apart, or only name them, get none."""
    read = [_read(place, column) for place, column in enumerate(columns)]
    varied = [content for content in read if _varies(content)]
    useful = [content for content in varied if not _names_rows(content, columns)] or varied
    numbers = [each for each in useful if isinstance(each, _Numbers) and not each.is_time]
    encodings: list[Encoding] = [
        *_encode_numbers(numbers, rescale, alone=len(numbers) == len(useful)),
        *(_standardize(each) for each in useful if isinstance(each, _Numbers) and each.is_time),
    ]
    room = _WIDTH - sum(encoding.width for encoding in encodings)
    encodings += _encode_levels([each for each in useful if isinstance(each, _Levels)], room)
    return sorted(encodings, key=lambda each: each.column) or [CategoryEncoding(0, ("",), False)]


def is_identifier(name: Any, values: Floats) -> bool:
    """Whole numbers that count the rows, or that seldom repeat and have the name of an ID."""
    if not isinstance(name, str) or np.any(values[:100] % 1):
        return False
    named = bool(_ID_NAME.search(name))
    counting = len(values) >= 100 and len(values) - 1 <= np.ptp(values) < 2 * len(values)
    if not (named or counting) or np.any(values % 1):
        return False
    return len(np.unique(values)) > (len(values) / 2 if named else len(values) - 1)


def _read(place: int, column: nw.Series[Any]) -> _Numbers | _Levels:
    name, dtype = f"column {column.name!r}", column.dtype
    is_time = dtype in (nw.Date, nw.Datetime)
    notation = ISO if is_time else None
    if not (is_time or dtype.is_numeric() or dtype in (nw.Boolean, nw.Duration)):
        try:
            levels, places = read_levels(column)
        except (TypeError, ValueError):
            raise ValueError(
                f"{name} of X must hold one number, date or text a cell. Give each part a "
                "column of its own"
            ) from None
        counts = np.bincount(places)
        notation = find_notation(levels, counts)
        if notation is None or (notation == NUMBER and dtype in (nw.Categorical, nw.Enum)):
            return _Levels(place, levels, counts)
        is_time = writes_times(notation)
    return _Numbers(place, read_numbers(column, name, notation), notation, is_time)


def _varies(content: _Numbers | _Levels) -> bool:
    if isinstance(content, _Levels):
        return len(content.levels) > 1
    present = content.values[~np.isnan(content.values)]
    return len(present) > 0 and bool(np.ptp(present) or len(present) < 0.95 * len(content.values))


def _names_rows(content: _Numbers | _Levels, columns: list[nw.Series[Any]]) -> bool:
    name = columns[content.column].name
    if isinstance(content, _Numbers):
        return not content.is_time and is_identifier(
            name, content.values[~np.isnan(content.values)]
        )
    levels, n_rows = content.levels, content.counts.sum()
    if len(levels) <= max(n_rows / 2, 10):
        return False
    codes = sum(" " not in level and bool(re.search(r"\d", level)) for level in levels)
    return bool(_ID_NAME.search(str(name)) or codes > 0.9 * n_rows)


def _standardize(numbers: _Numbers) -> NumberEncoding:
    return NumberEncoding.standardizing(
        numbers.column, numbers.notation, numbers.values, numbers.is_time
    )


def _encode_numbers(block: list[_Numbers], rescale: bool, alone: bool) -> list[NumberEncoding]:
    if not block:
        return []
    fills = np.array([np.nanmedian(each.values) for each in block])
    scale = 1.0
    if rescale:
        filled = np.column_stack([each.values for each in block])
        np.copyto(filled, fills, where=np.isnan(filled))
        if not (alone or len(block) >= _FEWEST_IN_A_BLOCK) or in_different_units(filled):
            return list(map(_standardize, block))
        if not alone:
            filled.sort(axis=0)
            trim = len(filled) // 100
            scale = float(np.sqrt(filled[trim : len(filled) - trim].var(axis=0).mean())) or 1.0
    return [
        NumberEncoding(each.column, each.notation, float(fill), scale=scale)
        for each, fill in zip(block, fills, strict=True)
    ]


def _encode_levels(columns: list[_Levels], room: int) -> list[Encoding]:
    """Common levels get a column each, and rarer ones while there is room. The rest are text."""
    if not columns:
        return []
    n_rows = columns[0].counts.sum()
    common = max(2, _COMMON_SHARE * n_rows)
    texts = [
        each
        for each in columns
        if len(each.levels) > _TEXT_WIDTHS[1]
        and each.counts[each.counts < common].sum() > n_rows / 5
    ]
    text_columns = {each.column for each in texts}
    categories = [each for each in columns if each.column not in text_columns]
    room -= _TEXT_WIDTHS[0] * len(texts) + sum(len(each.levels) == 2 for each in categories)
    counts = [each.counts for each in categories if len(each.levels) > 2]
    ranked = np.sort(np.concatenate([*counts, [0]]))[::-1]
    least = min(common, ranked[np.clip(room, 0, len(ranked) - 1)] + 1)
    encodings: list[Encoding] = []
    for each in categories:
        is_binary = len(each.levels) == 2
        kept = tuple(np.array(each.levels, object)[(each.counts >= least) | is_binary])
        encodings.append(CategoryEncoding(each.column, kept, is_binary))
    spare = max(0, room - int(np.sum(ranked >= least)))
    for each in texts:
        width = min(_TEXT_WIDTHS[0] + spare // len(texts), _TEXT_WIDTHS[1])
        # Names and remarks are mostly noise, so together they count as one column.
        encodings.append(TextEncoding.fit(each.column, each.levels, width, 1 / len(texts)))
    return encodings
