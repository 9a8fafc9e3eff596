"""The rule that GraphClassifier uses unless it is given another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sigmapath._graph.geometry import Links
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import TIE_TOLERANCE
from sigmapath._labelers.balanced import Balanced
from sigmapath._labelers.base import HeldOut, Labeler, Scorer, Solution, normalized
from sigmapath._labelers.bridged import Bridged
from sigmapath._models.cut import EdgeSample
from sigmapath._models.pool import FeaturePool, Given, Pool
from sigmapath._models.space import FeatureSpace
from sigmapath._selection.bandwidth import ValidationCurve
from sigmapath._selection.folds import KnownLabels
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

# Over the usual σ: the bandwidth at which features are smoothed and cuts are measured.
_WIDE_SIGMA = 2.0

# On a small graph, a vote blurs as much as it clears. On a huge one, it takes too much memory.
_FEWEST_VOTERS, _MOST_VOTES, _VOTING_ROUNDS, _VOTING_SIGMA = 5000, 2**25, 2, 2.5


@dataclass(repr=False)
class DefaultRule(Labeler):
    """The default labeler of :class:`GraphClassifier`.

    It pools the graph's balanced harmonic scores with those of models of the features, weighted by
    held-out labels and by how well each follows the graph's clusters. In an :class:`Instance`, it
    makes its choices once, at the graph's usual σ, so that its loss curve is exact.
    """

    robust_graph = True

    def bind(self, graph: NeighborGraph, labels: KnownLabels, threads: int) -> Scorer:
        inner = Bridged(Balanced()).bind(graph, labels, threads)
        return PooledScorer(self, inner) if len(labels.classes) > 1 and graph.edges.nnz else inner


@dataclass(frozen=True)
class PooledExtension(Stored):
    """A new row takes the graph's logits from its neighbours, and the rest from its features."""

    sigma: float
    logits: Floats
    features: FeaturePool | None

    def __call__(self, links: Links, threads: int) -> Floats:
        total = links.average(self.logits, self.sigma, threads)
        if self.features:
            self.features.add_logits(total, links.queries, threads)
        return _as_shares(total)


class PooledScorer(Scorer):
    def __init__(self, labeler: Labeler, inner: Scorer) -> None:
        super().__init__(labeler, inner.graph, inner.labels, inner.threads)
        self._inner = inner

    @cached_property
    def open_rows(self) -> Ints:
        # In a user's network, a row with no path to a label still has its features.
        if self.graph.from_weights and feature_space(self.graph, self.threads):
            return np.setdiff1d(np.arange(len(self.graph)), self.labels.rows)
        return self._inner.open_rows

    def choose_sigma(self) -> tuple[float, ValidationCurve | None]:
        return self._inner.choose_sigma()

    def scores(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        return self.solve(sigma).scores

    def held_out(self, sigma: float) -> HeldOut:
        return HeldOut(self.solve(sigma).held_out)

    def solve(self, sigma: float) -> Solution:
        pool, given = self.pool(sigma)
        held_out = _as_shares(pool.held_out) * given.graph_held_out.any(axis=1, keepdims=True)
        shared = pool.graph_logits(given.graph_scores)
        del given
        shared += pool.offset
        pool.add_logits(shared, smoothed=True)
        total = shared.copy()
        pool.add_logits(total, smoothed=False)
        extension = PooledExtension(sigma, shared, pool.features())
        scores, share = _as_shares(total), pool.shares["graph"]
        if len(scores) >= _FEWEST_VOTERS and scores.size <= _MOST_VOTES:
            scores = self._voted(scores, share)
        return Solution(scores, held_out, extension, share, pool.column_weights())

    def _voted(self, roots: Floats, trust: float) -> Floats:
        """Neighbours' probabilities clear stray answers, as far as the graph is trusted."""
        own = around = normalized(np.square(roots, out=roots))
        for _ in range(_VOTING_ROUNDS):
            around = self.graph.average(
                around, _VOTING_SIGMA * self.graph.usual_sigma, self.threads
            )
        around *= trust
        around += (1 - trust) * own
        return normalized(np.sqrt(around, out=around))

    def smooth(self) -> Scorer:
        return _FrozenPool(self, self._inner.smooth(), self.pool(self.graph.usual_sigma)[0])

    def pool(self, sigma: float) -> tuple[Pool, Given]:
        graph, labels, solution = self.graph, self.labels, self._inner.solve(sigma)
        given = Given(
            graph.duplicate_of[labels.rows],
            labels.codes,
            labels.shares,
            labels.folds,
            labels.predictable & solution.held_out.any(axis=1),
            solution.scores,
            solution.held_out,
            partial=len(self.open_rows) > len(self._inner.open_rows),
        )
        order = graph.random_order[self._inner.reached[graph.random_order]]
        edges = EdgeSample.of(graph.edges, _wide_sigma(graph), order, len(labels.classes))
        return Pool(feature_space(graph, self.threads), edges, given, self.threads), given


class _FrozenPool(Scorer):
    """Only the graph's scores move with σ."""

    def __init__(self, free: Scorer, inner: Scorer, pool: Pool) -> None:
        super().__init__(free.labeler, free.graph, free.labels, free.threads)
        self._inner, self._pool, self.open_rows = inner, pool, free.open_rows
        self._others = np.tile(pool.offset, (len(self.graph), 1))
        for smoothed in (True, False):
            pool.add_logits(self._others, smoothed)

    def scores(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        return _as_shares(
            self._pool.graph_logits(self._inner.shares(sigma, tolerance)) + self._others
        )


def feature_space(graph: NeighborGraph, threads: int) -> FeatureSpace | None:
    """Kept with the graph, so that other labels for the same rows need not build it again."""
    if graph.features is not None and FeatureSpace not in graph.derived:
        graph.derived[FeatureSpace] = FeatureSpace.build(
            graph.features, graph.edges, _wide_sigma(graph), graph.random_order, threads
        )
    return graph.derived.get(FeatureSpace)


def _wide_sigma(graph: NeighborGraph) -> float:
    return graph.usual_sigma * (1 if graph.from_weights else _WIDE_SIGMA)


def _as_shares(logits: Floats) -> Floats:
    """In place. Calibration expects to square scores, so these are the probabilities' roots."""
    logits -= logits.max(axis=1, keepdims=True)
    logits /= 2
    return normalized(np.exp(logits, out=logits))
