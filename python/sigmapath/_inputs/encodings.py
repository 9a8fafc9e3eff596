"""How each kind of column becomes matrix columns. Each adds up to about 1 to the rows' variance."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from sigmapath._inputs.columns import factorize
from sigmapath._inputs.numbers import read_numbers
from sigmapath._inputs.spelling import NO_VALUE, plain_spelling
from sigmapath._storage.stored import Stored
from sigmapath._types import Csr, Floats, Ints

# As far apart as two one-hot categories, or two random values of a standardised number.
_MISMATCH = np.sqrt(2)
_DAY = 86_400.0
_MOST_FITTED_TEXTS = 5000


@dataclass(frozen=True)
class NumberEncoding(Stored):
    """(x − center) / scale, with the tails beyond `knee` drawn in logarithmically."""

    column: int
    notation: str | None  # how the column writes numbers as text
    fill: float
    center: float = 0.0
    scale: float = 1.0
    knee: float | None = None
    marks_gaps: bool = False
    periods: tuple[float, ...] = ()  # for times: the cycles whose phase is a feature

    @classmethod
    def standardizing(
        cls, column: int, notation: str | None, numbers: Floats, is_time: bool
    ) -> "NumberEncoding":
        values = np.sort(numbers[~np.isnan(numbers)])
        center, span = float(np.median(values)), float(values[-1] - values[0])
        marks_gaps = len(values) < 0.95 * len(numbers)
        if np.all((values == values[0]) | (values == values[-1])):
            return cls(column, notation, center, center, span / _MISMATCH or 1.0, None, marks_gaps)
        # About three standard deviations of a bell curve, which then stays nearly straight.
        knee = 4.5 * float(np.median(np.abs(values[values != center] - center)))
        bent = np.arcsinh((values - center) / knee)
        scale = knee * float(np.std(np.clip(bent, -4, 4)))
        periods = tuple(
            period
            for period in (_DAY, 7 * _DAY, 365.2425 * _DAY)
            if is_time and span > 1.5 * period and np.ptp(values % period) > 0
        )
        return cls(column, notation, center, center, scale, knee, marks_gaps, periods)

    @property
    def width(self) -> int:
        return 1 + self.marks_gaps + 2 * len(self.periods)

    def encode(self, column: Any, name: str) -> Floats:
        numbers = read_numbers(column, name, self.notation)
        gaps = np.isnan(numbers)
        numbers[gaps] = self.fill
        shifted = numbers - self.center
        if self.knee is not None:
            shifted = self.knee * np.arcsinh(shifted / self.knee)
        parts = [shifted / self.scale, *[gaps] * self.marks_gaps]
        for period in self.periods:
            angle = 2 * np.pi * (numbers % period) / period
            parts += [np.cos(angle) * ~gaps / _MISMATCH, np.sin(angle) * ~gaps / _MISMATCH]
        return np.column_stack(parts)


@dataclass(frozen=True)
class CategoryEncoding(Stored):
    """One column for each level. Any other level is equally far from them all."""

    column: int
    levels: tuple[str, ...]
    is_binary: bool  # two levels and no others, which need only one column

    @property
    def width(self) -> int:
        return 1 if self.is_binary else len(self.levels)

    def encode(self, column: Any, name: str) -> Floats:
        levels, places = read_levels(column)
        place = {level: at for at, level in enumerate(self.levels)}
        codes = np.array([place.get(level, -1) for level in levels])[places]
        hot = (codes[:, None] == np.arange(len(self.levels))).astype(np.float64)
        return (hot[:, 1:] - hot[:, :1]) / _MISMATCH if self.is_binary else hot


@dataclass(frozen=True)
class TextEncoding(Stored):
    """Latent semantic analysis: the leading directions of the TF-IDF of runs of letters."""

    column: int
    idf: Floats
    directions: Floats

    @classmethod
    def fit(cls, column: int, texts: list[str], width: int, variance: float) -> "TextEncoding":
        """`texts` are distinct and sorted."""
        counts = _count_runs(texts[:: 1 + len(texts) // _MOST_FITTED_TEXTS])
        holders = np.bincount(counts.indices, minlength=counts.shape[1])
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + holders))
        tfidf = normalize(counts.multiply(idf).tocsr())
        directions = randomized_svd(tfidf, width, n_iter=3, random_state=0)[2].T
        spread = np.sqrt(np.var(tfidf @ directions, axis=0).sum() / variance)
        return cls(column, idf, (directions / (spread or 1)).astype(np.float32))

    @property
    def width(self) -> int:
        return self.directions.shape[1]

    def encode(self, column: Any, name: str) -> Floats:
        texts, places = read_levels(column)
        return (normalize(_count_runs(texts).multiply(self.idf).tocsr()) @ self.directions)[places]


Encoding = NumberEncoding | CategoryEncoding | TextEncoding


def read_levels(column: Any) -> tuple[list[str], Ints]:
    """The column's distinct spellings, sorted, and each row's place among them. A gap is ""."""
    distinct, places = factorize(column)
    spellings = [*map(plain_spelling, distinct), *[""] * bool(places.min() < 0)]
    spellings = ["" if spelling in NO_VALUE else spelling for spelling in spellings]
    levels, merged = np.unique(np.array(spellings, object), return_inverse=True)
    return levels.tolist(), merged[places]


def _count_runs(texts: list[str]) -> Csr:
    hasher = HashingVectorizer(
        analyzer="char_wb", ngram_range=(3, 4), n_features=2**14, binary=True, norm=None
    )
    return hasher.transform(texts)
