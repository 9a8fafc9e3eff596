"""The rule that GraphClassifier uses unless it is given another."""

from dataclasses import dataclass

from sigmapath._graph.graph import NeighborGraph
from sigmapath._labelers.balanced import Balanced
from sigmapath._labelers.base import Labeler, Scorer
from sigmapath._labelers.bridged import Bridged
from sigmapath._selection.folds import KnownLabels


@dataclass(repr=False)
class DefaultRule(Labeler):
    """The default labeler of :class:`GraphClassifier`.

    In an :class:`Instance`, it makes its choices once, at the graph's usual σ, so that its loss
    curve is exact.
    """

    robust_graph = True

    def bind(self, graph: NeighborGraph, labels: KnownLabels, threads: int) -> Scorer:
        return Bridged(Balanced()).bind(graph, labels, threads)
