"""Labels a component that has no label row by row, and not all through its one shortest link."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sigmapath import _core
from sigmapath._graph.geometry import Links
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import TIE_TOLERANCE
from sigmapath._labelers.base import HeldOut, Labeler, Scorer, Solution
from sigmapath._labelers.extension import NeighborMean
from sigmapath._selection.bandwidth import ValidationCurve
from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Bools, Floats, Ints, Matrix, Values

_SMOOTHING_ROUNDS = 3
_LONGEST_LIST = 200


@dataclass(repr=False)
class Bridged(Labeler):
    """Each row of a component with no label averages its nearest rows in components with labels."""

    labeler: Labeler

    def check(self, classes: Values) -> None:
        self.labeler.check(classes)

    def bind(self, graph: NeighborGraph, labels: KnownLabels, threads: int) -> Scorer:
        inner = self.labeler.bind(graph, labels, threads)
        anchored = np.isin(graph.component, graph.component[labels.rows])
        strays = np.flatnonzero(inner.reached & ~anchored)
        if graph.geometry is None or not strays.size:
            return inner
        queries, rows, distance = _nearest_anchored(graph, anchored, strays, threads)
        # Rows on the far side of a gap differ little in distance, and count about equally.
        lengths = distance / distance[:, -1:].clip(1e-300, 1e300) * graph.median_distance
        return _BridgedScorer(
            self, inner, strays, Links(rows, lengths, rows[:, 0], distance, queries)
        )


def _nearest_anchored(
    graph: NeighborGraph, anchored: Bools, strays: Ints, threads: int
) -> tuple[Matrix, Ints, Floats]:
    """The strays as queries, their nearest anchored rows, and the distances."""
    geometry, among = graph.linker(), np.flatnonzero(anchored)
    index, k = geometry.index, geometry.options.listed(len(among))
    queries = index.as_queries(strays, among)
    if index.metric in ("euclidean", "l2") and isinstance(queries, np.ndarray):
        # From far along one column, the nearest rows would be those that are highest in it.
        low = index.data.min(axis=0, where=anchored[:, None], initial=np.inf)
        queries = queries.clip(
            low, index.data.max(axis=0, where=anchored[:, None], initial=-np.inf)
        )
    # Where the components are small, longer lists see past them, and spare a second index.
    wide = 2 * k + int(np.bincount(graph.component[strays]).max())
    if wide <= min(_LONGEST_LIST, len(among) / len(strays)) and index.metric != "precomputed":
        found, distance = index.query(queries, wide, threads)
        usable = (found >= 0) & anchored[found]
        if usable.sum(axis=1).min() >= k:
            kept = usable & (usable.cumsum(axis=1) <= k)
            return queries, found[kept].reshape(-1, k), distance[kept].reshape(-1, k)
    found, distance = index.subset(among).query(queries, k, threads)
    return queries, np.where(found < 0, -1, among[found]), distance


class _BridgedScorer(Scorer):
    def __init__(self, labeler: Labeler, inner: Scorer, strays: Ints, links: Links) -> None:
        super().__init__(labeler, inner.graph, inner.labels, inner.threads)
        self._inner, self._strays, self._links = inner, strays, links

    @cached_property
    def open_rows(self) -> Ints:
        return self._inner.open_rows

    def scores(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        return self._bridge(self._inner.shares(sigma, tolerance), sigma)

    def prepare(self, sigmas: list[float]) -> None:
        self._inner.prepare(sigmas)

    def held_out(self, sigma: float) -> HeldOut:
        return self._inner.held_out(sigma)

    def choose_sigma(self) -> tuple[float, ValidationCurve | None]:
        return self._inner.choose_sigma()

    def solve(self, sigma: float) -> Solution:
        solution = self._inner.solve(sigma)
        scores = self._bridge(solution.scores, sigma)
        return replace(solution, scores=scores, extension=NeighborMean(sigma, scores))

    def smooth(self) -> Scorer:
        return _BridgedScorer(self.labeler, self._inner.smooth(), self._strays, self._links)

    def _bridge(self, scores: Floats, sigma: float) -> Floats:
        own = self.graph.edges[self._strays]
        scores[self._strays] = across = self._links.average(scores, sigma, self.threads)
        for _ in range(_SMOOTHING_ROUNDS):
            around = _core.extend(own.indptr, own.indices, own.data, sigma, scores, self.threads)
            scores[self._strays] = (across + around) / 2
        return scores
