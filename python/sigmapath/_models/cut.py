"""How well a labelling follows the graph's clusters, which takes no labels to judge."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sigmapath._types import Csr, Floats, Ints

_SAMPLED_ROWS, _SAMPLED_SCORES = 1024, 2**17
_TIE = 1e-9
# Labels that are nearly all of one class, so that chance cuts less than this, show no clusters.
_LOPSIDED = 0.04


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
        weights = np.exp(-np.square(edges.data / sigma))
        return cls(rows, sparse.csr_array((weights, ends, edges.indptr), (len(sample), len(rows))))

    def cut(self, scores: Floats) -> float:
        """The weight of the edges between classes, over what shuffled labels would give.

        It is near 0 for labels that follow the clusters, and 1 if they ignore them. `scores` has a
        line for each of `rows`.
        """
        top = scores >= scores.max(axis=1, keepdims=True) - _TIE
        labels = top / top.sum(axis=1, keepdims=True)
        around = self.weights @ labels
        around /= around.sum() or 1
        cut = 1 - (around * labels[: len(around)]).sum()
        by_chance = max(1 - np.square(around.sum(axis=0)).sum(), _TIE)
        doubt = 1 / (1 + (by_chance / _LOPSIDED) ** 4)
        return float(doubt + (1 - doubt) * min(max(cut, 0) / by_chance, 1))
