"""Label spreading."""

from dataclasses import dataclass
from functools import lru_cache, partial
from numbers import Real

import numpy as np

from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import Laplacian
from sigmapath._labelers.base import Labeler, Scorer, normalized
from sigmapath._labelers.factored import FactoredScorer, Solve
from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Floats, Values


@dataclass(repr=False)
class Spreading(Labeler):
    """The labeler of Zhou, Bousquet, Lal, Weston and Schölkopf (2004), solved to convergence.

    Its scores are (I − αS)⁻¹ Y with S = D^−½ W D^−½, and each row scaled to sum to 1.

    Parameters
    ----------
    alpha : float between 0 and 1
        How much a row takes from its neighbours, and not from its own label.
    """

    alpha: float = 0.9

    def check(self, classes: Values) -> None:
        if not (isinstance(self.alpha, Real) and 0 < self.alpha < 1):
            raise ValueError(f"alpha must lie between 0 and 1, not {self.alpha!r}")

    def bind(self, graph: NeighborGraph, labels: KnownLabels, threads: int) -> Scorer:
        factor = lru_cache(1)(partial(_factor, graph, self.alpha, threads))
        return FactoredScorer(self, graph, labels, threads, factor)


def _factor(graph: NeighborGraph, alpha: float, threads: int, sigma: float) -> Solve:
    # With scores D^½ G, this is the Laplacian with a shift. D^½ drops out of each row's shares.
    weights = graph.weights(sigma, positive=True)
    degrees = weights.sum(axis=1)
    degrees[degrees == 0] = 1
    system = Laplacian(weights, shift=degrees * (1 - alpha) / alpha, n_jobs=threads)

    def solve(labels: KnownLabels, tolerance: float) -> Floats:
        source = np.sqrt(degrees)[:, None] * labels.one_hot()
        return normalized(system.solve(source=source, tolerance=tolerance, rowwise=True))

    return solve
