"""Labelers whose matrix does not depend on the labels, so that one factor serves every fold."""

from collections.abc import Callable

from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import TIE_TOLERANCE
from sigmapath._labelers.base import Labeler, Scorer
from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Bools, Floats

# Gives the scores for some labels, to a tolerance.
Solve = Callable[[KnownLabels, float], Floats]
_HELD_OUT_TOLERANCE = 1e-6


class FactoredScorer(Scorer):
    def __init__(
        self,
        labeler: Labeler,
        graph: NeighborGraph,
        labels: KnownLabels,
        threads: int,
        factor: Callable[[float], Solve],
        tolerance: float = TIE_TOLERANCE,
    ) -> None:
        """`factor` takes σ, and keeps its last result."""
        super().__init__(labeler, graph, labels, threads)
        self._factor, self._tolerance = factor, tolerance

    def scores(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        return self._with_unreached(self._factor(sigma)(self.labels, self._tolerance))

    def _without(self, hidden: Bools) -> Scorer:
        labels = self.labels.without(hidden)
        return FactoredScorer(
            self.labeler, self.graph, labels, self.threads, self._factor, _HELD_OUT_TOLERANCE
        )
