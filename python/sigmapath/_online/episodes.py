"""Small labelling problems cut from the data sets, for learning a metric and for judging it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._inputs.labels import Labels
from sigmapath._types import Bools, Floats, Ints, Matrix, Values

_KEPT_ROWS, _KEPT_CLASSES = 2400, 80  # of a data set
_EPISODE_ROWS, _EPISODE_CLASSES = 600, 40
_FEWEST_ROWS, _FEWEST_SPLIT_CLASSES = 8, 4


@dataclass(frozen=True)
class Sample:
    """Distinct rows whose classes are known, in an order that looks random."""

    points: Matrix
    codes: Ints
    classes: Values
    label_rates: Floats  # the share of each class's rows that were labelled

    @classmethod
    def of(cls, matrix: Matrix, labels: Labels, truth: Ints) -> "Sample | None":
        codes = np.where(labels.given, labels.codes, truth)
        known = np.flatnonzero(codes >= 0)
        rates = labels.counts / np.bincount(codes[known])
        ranks = _core.distinct_ranks(matrix)[known]
        order = np.lexsort((codes[known], ranks))
        rows = known[order[np.unique(ranks[order], return_index=True)[1]]]
        rows = np.random.default_rng(0).permutation(rows)
        rows = rows[_among_first(codes[rows], _KEPT_CLASSES)][:_KEPT_ROWS]
        whole = cls(matrix[rows].astype(np.float64), codes[rows], labels.classes, rates)
        return whole.part(np.arange(len(rows)))

    def __len__(self) -> int:
        return len(self.codes)

    def part(self, rows: Ints) -> "Sample | None":
        """Without classes of one row. None if that leaves nothing to tell apart."""
        codes = self.codes[rows]
        rows = rows[np.bincount(codes)[codes] > 1]
        present, first, codes = np.unique(self.codes[rows], return_index=True, return_inverse=True)
        if len(present) < 2 or len(rows) < _FEWEST_ROWS:
            return None
        # Classes are numbered as they appear, so that their names play no part.
        order = np.argsort(first)
        kept = present[order]
        codes = np.argsort(order)[codes]
        return Sample(self.points[rows], codes, self.classes[kept], self.label_rates[kept])

    def episode(self, rng: np.random.Generator) -> tuple[Matrix, Ints, Bools]:
        """Rows, their classes, and a new draw of labels at the data set's own rate."""
        rows = rng.permutation(len(self))
        part = self.part(rows[_among_first(self.codes[rows], _EPISODE_CLASSES)][:_EPISODE_ROWS])
        part = part or self
        sizes = np.bincount(part.codes)
        wanted = np.clip(np.round(sizes * part.label_rates), 1, sizes // 2)
        order = np.argsort(part.codes, kind="stable")
        rank = np.empty(len(part), dtype=np.intp)
        rank[order] = np.arange(len(part)) - (np.cumsum(sizes) - sizes)[part.codes[order]]
        return part.points, part.codes, rank < wanted[part.codes]

    def class_means(self) -> Matrix:
        shares = 1 / np.bincount(self.codes)[self.codes]
        return sparse.csr_array((shares, (self.codes, np.arange(len(self))))) @ self.points


def halves(samples: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """Two halves with different classes, or else different data sets, or else different rows.

    The next data set may have new classes, and a metric that suits some classes can harm others.
    """
    by_class = [side[sample.codes] for sample, side in zip(samples, _sides(samples), strict=True)]
    by_set = [np.full(len(sample), place % 2 == 0) for place, sample in enumerate(samples)]
    by_row = [np.arange(len(sample)) % 2 == 0 for sample in samples]
    for sides in (by_class, by_set, by_row):
        first, second = (
            [
                part
                for sample, side in zip(samples, sides, strict=True)
                if (part := sample.part(np.flatnonzero(side == which)))
            ]
            for which in (True, False)
        )
        if first and second:
            break
    return first, second


def _sides(samples: list[Sample]) -> list[Bools]:
    """For each data set's classes. A class falls on the same side in every data set."""
    directions = np.random.default_rng(0).normal(size=(samples[0].points.shape[1], 8))
    means = np.vstack([sample.class_means() @ directions for sample in samples])
    means -= means.mean(axis=0)
    names = [str(name) for sample in samples for name in sample.classes]
    name = np.unique(names, return_inverse=True)[1]
    counts = np.bincount(name)
    centres = np.column_stack([np.bincount(name, column) / counts for column in means.T])
    within = np.square(means - centres[name]).sum() / max(1, len(name) - len(counts))
    if within > np.square(means).sum() / len(name) / 2:
        # Each data set numbers its classes afresh, so only their places tell which are the same.
        sides = means[:, 0] > np.median(means[:, 0])
    elif len(counts) >= _FEWEST_SPLIT_CLASSES:
        sides = (np.argsort(np.argsort(centres[:, 0])) % 2 == 0)[name]
    else:
        sides = np.zeros(len(name), dtype=bool)
    return np.split(sides, np.cumsum([len(sample.classes) for sample in samples])[:-1])


def in_one_form(samples: list[Sample], dense: bool) -> list[Sample]:
    """All dense or all sparse, and scaled together so that squares stay in range."""
    forms = [
        sparse.csr_array(points).toarray() if dense else sparse.csr_array(points)
        for points in (sample.points for sample in samples)
    ]
    unit = max(abs(points).max() for points in forms)
    return [replace(old, points=new / unit) for old, new in zip(samples, forms, strict=True)]


def _among_first(codes: Ints, count: int) -> Bools:
    """Whether each row's class is one of the first `count` to appear."""
    first = np.sort(np.unique(codes, return_index=True)[1])
    return np.isin(codes, codes[first[:count]])
