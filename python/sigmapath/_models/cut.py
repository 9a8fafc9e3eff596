"""How well a labelling follows the graph's clusters, which takes no labels to judge."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import euclidean_distances

from sigmapath import _core
from sigmapath._types import Bools, Csr, Floats, Ints

_SAMPLED_ROWS, _SAMPLED_SCORES = 1024, 2**17
_TIE = 1e-9
# Labels that are nearly all of one class, so that chance cuts less than this, show no clusters.
_LOPSIDED = 0.04
# A row is far if its nearest label is this many times further than nine labels in ten have theirs.
# Were the labels drawn from all rows, well under a tenth would be.
_FAR, _LEAST_FAR_SHARE = 1.3, 0.2
_FEWEST_LABELS, _MOST_LABELS = 20, 300


@dataclass(frozen=True)
class EdgeSample:
    """The edges of a sample of rows."""

    rows: Ints  # the sample, then its other neighbours
    weights: Csr  # the sample by `rows`

    @classmethod
    def of(cls, lengths: Csr, sigma: float, order: Ints, classes: int) -> "EdgeSample":
        """Of the first rows in `order`."""
        sample = order[: min(_SAMPLED_ROWS, 64 + _SAMPLED_SCORES // classes)]
        edges = lengths[sample]
        rows = np.concatenate([sample, np.setdiff1d(edges.indices, sample)])
        by_row = np.argsort(rows)
        ends = by_row[np.searchsorted(rows, edges.indices, sorter=by_row)]
        weights = _core.gaussian_weights(edges.data, sigma, np.inf, 1)
        return cls(rows, sparse.csr_array((weights, ends, edges.indptr), (len(sample), len(rows))))

    def regions(self, points: Floats, labelled: Ints) -> list[Bools]:
        """The sample, or its parts near and far from the labels if too much of it is far."""
        size = self.weights.shape[0]
        labelled = np.unique(labelled[:_MOST_LABELS])
        if len(labelled) >= _FEWEST_LABELS:
            own = points[labelled].astype(np.float64)
            between = euclidean_distances(own)
            np.fill_diagonal(between, np.inf)
            reach = _FAR * np.quantile(between.min(axis=1), 0.9)
            sample = points[self.rows[:size]].astype(np.float64)
            far = euclidean_distances(sample, own).min(axis=1) > reach
            if _LEAST_FAR_SHARE < far.mean() < 1:
                return [~far, far]
        return [np.ones(size, dtype=bool)]

    def cut(self, scores: Floats, regions: list[Bools]) -> float:
        """The weight of the edges between classes, over what shuffled labels would give.

        It is near 0 for labels that follow the clusters, and 1 if they ignore them. Each region is
        judged apart, so that giving a whole far batch one class earns nothing. `scores` has a line
        for each of `rows`.
        """
        top = scores >= scores.max(axis=1, keepdims=True) - _TIE
        labels = top / top.sum(axis=1, keepdims=True)
        around = self.weights @ labels
        own = labels[: len(around)]
        return float(sum(part.mean() * _cut_ratio(own[part], around[part]) for part in regions))


def _cut_ratio(labels: Floats, around: Floats) -> float:
    around = around / (around.sum() or 1)
    cut = 1 - (around * labels).sum()
    by_chance = max(1 - np.square(around.sum(axis=0)).sum(), _TIE)
    doubt = 1 / (1 + (by_chance / _LOPSIDED) ** 4)
    return float(doubt + (1 - doubt) * min(max(cut, 0) / by_chance, 1))
