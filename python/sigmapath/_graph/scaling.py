"""Turns distances into edge lengths: local scaling, and whitening of the local metric."""

from dataclasses import dataclass, replace

import numpy as np

from sigmapath import _core
from sigmapath._graph.rule import RULE
from sigmapath._neighbors.index import Neighbors
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

# In more dimensions, whitening lifts directions that hold only noise.
MOST_WHITENED_COLUMNS = 64
_RIDGE = 0.1
_LONGEST = 1e150  # the core needs finite lengths


@dataclass(frozen=True)
class Ruler(Stored):
    k: int
    local: bool
    reach: Floats  # each point's distance to its k-th neighbour, kept positive

    @classmethod
    def fit(cls, neighbors: Neighbors, k: int, local: bool) -> "Ruler":
        return cls(k, local, _positive(kth_distance(*neighbors, k)))

    def lengths(self, rows: Ints | slice, index: Ints, distance: Floats, threads: int) -> Floats:
        """Of the edges from each of `rows` to the points in its row of `index`."""
        return _scaled(distance, self.reach[rows], self.reach[index]) if self.local else distance

    def query_lengths(self, queries: Floats, index: Ints, distance: Floats, threads: int) -> Floats:
        return _scaled_query(index, distance, self.k, self.reach) if self.local else distance

    def subset(self, rows: Ints) -> "Ruler":
        return replace(self, reach=self.reach[rows])


@dataclass(frozen=True)
class WhitenedRuler(Ruler):
    """Blends in a metric in which the steps between neighbours are as large in every direction.

    Classes tend to run along the directions in which neighbours differ most, so an edge that
    steps across them is the likelier to join two classes.
    """

    share: float
    centre: Floats
    matrix: Floats
    points: Floats  # whitened
    whitened_reach: Floats

    @classmethod
    def around(cls, plain: Ruler, data: Floats, index: Ints, threads: int) -> Ruler:
        scatter = _core.step_scatter(data, index, plain.reach, threads)
        varying = np.count_nonzero(scatter.diagonal())
        if varying < 2:
            return plain
        spreads, axes = np.linalg.eigh(scatter * (varying / scatter.trace()))
        matrix = axes / np.sqrt(spreads + _RIDGE) / max(float(np.median(plain.reach)), 1e-300)
        centre = np.median(data[:: 1 + len(data) // 256], axis=0).astype(np.float64)
        points = _core.transform_rows(data, centre, matrix, threads)
        reach = _positive(
            kth_distance(index, _core.measure(points, points, index, threads), plain.k)
        )
        return cls(plain.k, True, plain.reach, RULE.whitened_share, centre, matrix, points, reach)

    def lengths(self, rows: Ints | slice, index: Ints, distance: Floats, threads: int) -> Floats:
        whitened = _core.measure(self.points[rows], self.points, index, threads)
        whitened = _scaled(whitened, self.whitened_reach[rows], self.whitened_reach[index])
        return self._blend(super().lengths(rows, index, distance, threads), whitened)

    def query_lengths(self, queries: Floats, index: Ints, distance: Floats, threads: int) -> Floats:
        points = _core.transform_rows(queries, self.centre, self.matrix, threads)
        whitened = _core.measure(points, self.points, index, threads)
        whitened = _scaled_query(index, whitened, self.k, self.whitened_reach)
        return self._blend(super().query_lengths(queries, index, distance, threads), whitened)

    def subset(self, rows: Ints) -> Ruler:
        return replace(
            self,
            reach=self.reach[rows],
            points=self.points[rows],
            whitened_reach=self.whitened_reach[rows],
        )

    def _blend(self, plain: Floats, whitened: Floats) -> Floats:
        return np.hypot((1 - self.share) ** 0.5 * plain, self.share**0.5 * whitened)


def kth_distance(index: Ints, distance: Floats, k: int) -> Floats:
    """The longest distance to any of the first k neighbours, or 0 if there are none."""
    return distance[:, :k].max(axis=1, where=index[:, :k] >= 0, initial=0)


def _positive(reach: Floats) -> Floats:
    if not reach.all():
        # A row with k duplicates has no scale of its own, and takes the typical one.
        reach[reach == 0] = np.median(reach[reach > 0]) if reach.any() else 1
    return reach


def _scaled(distance: Floats, own: Floats, other: Floats) -> Floats:
    with np.errstate(over="ignore"):
        lengths = distance / (np.sqrt(own)[:, None] * np.sqrt(other))
    return np.minimum(lengths, _LONGEST, out=lengths)


def _scaled_query(index: Ints, distance: Floats, k: int, reach: Floats) -> Floats:
    own = kth_distance(index, distance, k)
    return _scaled(distance, np.where(own > 0, own, 1), reach[index])
