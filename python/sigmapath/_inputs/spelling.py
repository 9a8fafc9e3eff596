"""Which values are one value typed in two ways, and which stand for "no value"."""

import re
import unicodedata
from typing import Any

_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_WHOLE_NUMBER = re.compile(r"(?:\+(?=\d))?(-?\d+)(?:\.0*)?")

NO_VALUE = frozenset(
    (
        *("?", "??", "???", "--", "n/a", "#n/a", "n.a.", "<na>", "nan", "nat", "null", "\\n"),
        *("unknown", "unlabeled", "unlabelled", "unassigned", "unannotated", "no label"),
        *("not labeled", "not labelled", "(blank)", "tbd", "todo"),
    )
)
# These also name real things: no symptoms, sodium, a negative test.
PERHAPS_NO_VALUE = frozenset(("none", "na", "-", ".", "_", "unk", "missing", "undefined"))


def plain_spelling(value: Any) -> str:
    """The same text for " Cat" and "cat", or for 1, "1" and "1.0". A lone letter keeps its case."""
    text = value.decode("latin-1") if isinstance(value, bytes) else str(value)
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE)
    text = " ".join(text.split())
    if whole := _WHOLE_NUMBER.fullmatch(text):
        return whole[1]
    return text.casefold() if len(text) > 1 else text


def means_no_number(spelling: str) -> bool:
    """Where a number or a date belongs, none of the words can name a real thing."""
    return not spelling or spelling in NO_VALUE or spelling in PERHAPS_NO_VALUE
