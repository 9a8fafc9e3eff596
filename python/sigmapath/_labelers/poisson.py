"""Poisson learning."""

from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import Laplacian
from sigmapath._labelers.base import Labeler, Scorer
from sigmapath._labelers.factored import FactoredScorer, Solve
from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Floats

_WEAKEST = 1e-13  # of the median edge's weight


@dataclass(repr=False)
class Poisson(Labeler):
    """The labeler of Calder, Cook, Thorpe and Slepčev (2020), made for very few labels.

    Each label is a source for its class and a sink for the others: (D − W) u = Σ (y − ȳ) δ, with
    Σ d·u = 0. Each component has its own ȳ. The scores are signed. A component whose labels all
    agree has no sources, and scores ȳ.
    """

    signed = True

    def bind(self, graph: NeighborGraph, labels: KnownLabels, threads: int) -> Scorer:
        factor = lru_cache(1)(partial(_factor, graph, threads))
        return FactoredScorer(self, graph, labels, threads, factor)


def _factor(graph: NeighborGraph, threads: int, sigma: float) -> Solve:
    weights = graph.weights(sigma, positive=True)
    # A source behind a weaker edge would raise a potential that drowns the rest in rounding.
    weights.data = np.hypot(
        weights.data, _WEAKEST * np.exp(-((graph.median_distance / sigma) ** 2))
    )
    component = connected_components(weights, directed=False)[1]
    degrees = weights.sum(axis=1)
    # Sources and sinks balance, so fixing a component's best-joined row only picks a constant.
    strongest = np.argsort(-degrees, kind="stable")
    ground = strongest[np.unique(component[strongest], return_index=True)[1]]
    system = Laplacian(weights, ground, n_jobs=threads)

    def mean(values: Floats, mass: Floats) -> Floats:
        """Over each row's component."""
        members = sparse.csr_array((mass, (component, np.arange(len(mass)))))
        return (members @ values / members.sum(axis=1).clip(1e-300)[:, None])[component]

    def solve(labels: KnownLabels, tolerance: float) -> Floats:
        given = labels.one_hot()
        usual = mean(given, given.sum(axis=1))
        source = given - given.sum(axis=1, keepdims=True) * usual
        u = system.solve(source=source, tolerance=tolerance)
        return np.where(usual.max(axis=1, keepdims=True) == 1, usual, u - mean(u, degrees))

    return solve
