"""The minimum-cut labeler."""

from dataclasses import dataclass

from sigmapath import _core
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import TIE_TOLERANCE
from sigmapath._labelers.base import CoreScorer, Labeler, Scorer, normalized
from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Floats


@dataclass(repr=False)
class Mincut(Labeler):
    """The minimum-cut labeler of Blum and Chawla (2001). Its scores are ones and zeros.

    Of several minimum cuts between two classes, it takes the one that gives the first class the
    most points. With more classes, each takes its smallest side of a cut against the rest, and a
    point left over follows the decided point that is nearest along the graph.
    """

    def bind(self, graph: NeighborGraph, labels: KnownLabels, threads: int) -> Scorer:
        scorer = _CutScorer(self, graph, labels, threads)
        scorer.core = _core.Mincut(graph.edges, labels.by_row(), len(labels.classes))
        return scorer


class _CutScorer(CoreScorer):
    def shares(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        # No power softens ones and zeros into probabilities.
        return normalized(self.scores(sigma) + 0.25)

    def derivatives(self, sigma: float) -> Floats:
        raise ValueError("Mincut's scores jump, and have no derivative")
