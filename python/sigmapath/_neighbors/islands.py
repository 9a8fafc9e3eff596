"""Clusters that lie far apart, each searched on its own.

The core filters pairs in 16 bits, which cannot see within a cluster from a distant origin.
"""

import math
from functools import cached_property

import numpy as np

from sigmapath._neighbors.base import NO_GROUPS, NeighborIndex, Neighbors, Progress
from sigmapath._neighbors.exact import ExactIndex
from sigmapath._types import Floats, Ints, Matrix

_FEWEST_ROWS, _SAMPLE, _MOST_ISLANDS = 4096, 1000, 250
# Sixteen bits serve while the rows' spread is under this many steps between sampled neighbours.
_SPREAD = 30
_GAP = 6  # between islands, in their radii
_ROUNDING = 1e-9


def island_centres(points: Floats) -> Floats:
    """A row in each island. Fewer than two mean that the rows are best searched together."""
    if len(points) < _FEWEST_ROWS:
        return points[:0]
    sample = points[np.random.default_rng(0).choice(len(points), _SAMPLE, replace=False)]
    step = np.median(ExactIndex(sample, "euclidean").query(sample[:32], 2, 1)[1][:, 1])
    gaps = _distances(sample, sample[0])
    if np.quantile(gaps, 0.998) <= _SPREAD * step:
        return points[:0]
    # Picking the farthest row each time, the radius that covers the sample drops sharply as the
    # last island gets its centre.
    picks, owners, centres = [0], np.zeros(_SAMPLE, dtype=np.intp), points[:0]
    while len(picks) < _MOST_ISLANDS and (radius := gaps.max()) > _GAP * step:
        picks.append(int(gaps.argmax()))
        distances = _distances(sample, sample[picks[-1]])
        owners[distances < gaps] = len(picks) - 1
        if 0 < _GAP * (gaps := np.minimum(gaps, distances)).max() < radius:
            centres = sample[picks][np.bincount(owners) > 1]
    return centres


def _distances(points: Floats, point: Floats) -> Floats:
    return ExactIndex(point[None], "euclidean").query(points, 1, 1)[1][:, 0]


class IslandIndex(NeighborIndex):
    """Each row belongs to its nearest centre, and looks further only if its neighbours may lie
    past the plane halfway to the next one."""

    def __init__(self, whole: NeighborIndex, centres: Floats) -> None:
        super().__init__(whole.data, whole.metric, whole.search)
        self._centres = ExactIndex(centres, whole.metric)
        self._home, self._offset, self._clearance = self._locate(self.data, 1)
        self._members = self._by_island(self._home)
        self._islands = [whole.subset(rows) for rows in self._members]

    def _locate(self, points: Floats, threads: int) -> tuple[Ints, Floats, Floats]:
        """Each point's island, its distance from the centre, and its least from other islands."""
        index, distance = self._centres.query(points, 2, threads)
        return index[:, 0], distance[:, 0], (distance[:, 1] * (1 - _ROUNDING) - distance[:, 0]) / 2

    def _by_island(self, home: Ints) -> list[Ints]:
        ends = np.bincount(home, minlength=len(self._centres)).cumsum()
        return np.split(np.argsort(home, kind="stable").astype(np.int32), ends[:-1])

    def _renumbered(self, island: int, found: Neighbors) -> Neighbors:
        return np.append(self._members[island], np.int32(-1))[found[0]], found[1]

    def nearest(
        self,
        k: int,
        threads: int,
        groups: Ints = NO_GROUPS,
        resting: int = -1,
        *,
        progress: Progress = None,
    ) -> Neighbors:
        if len(groups):
            return self._links(groups, resting, threads)
        index, distance = _unfilled(len(self), k)
        done = 0
        for island, rows in enumerate(self._members):

            def report(share: float, done: int = done, size: int = len(rows)) -> None:
                if progress:
                    progress((done + share * size) / len(self))

            found = self._islands[island].nearest(k, threads, progress=progress and report)
            index[rows], distance[rows] = self._renumbered(island, found)
            done += len(rows)
        return self._completed(self.data, self._home, self._clearance, (index, distance), threads)

    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        home, _, clearance = self._locate(queries, threads)
        index, distance = _unfilled(len(queries), k)
        for island, rows in enumerate(self._by_island(home)):
            if len(rows):
                found = self._islands[island].query(queries[rows], k, threads)
                index[rows], distance[rows] = self._renumbered(island, found)
        return self._completed(queries, home, clearance, (index, distance), threads)

    def _completed(
        self, queries: Floats, home: Ints, clearance: Floats, found: Neighbors, threads: int
    ) -> Neighbors:
        index, distance = found
        k, strays = index.shape[1], np.flatnonzero(distance[:, -1] >= clearance)
        for island, searched in enumerate(self._islands):
            if len(rows := strays[home[strays] != island]):
                more = self._renumbered(island, searched.query(queries[rows], k, threads))
                both = np.hstack([index[rows], more[0]]), np.hstack([distance[rows], more[1]])
                best = np.lexsort(both)[:, :k]
                index[rows], distance[rows] = (np.take_along_axis(a, best, axis=1) for a in both)
        return found

    def _links(self, groups: Ints, resting: int, threads: int) -> Neighbors:
        index, distance = _unfilled(len(self), 1)
        for island, rows in enumerate(self._members):
            names, own = np.unique(groups[rows], return_inverse=True)
            if len(names) > 1:
                rests = int(np.searchsorted(names, resting)) if resting in names else -1
                found = self._islands[island].nearest(1, threads, own, rests)
                index[rows], distance[rows] = self._renumbered(island, found)
        shortest = np.full(len(self), np.inf)
        np.minimum.at(shortest, groups, distance[:, 0])
        leaving = (groups != resting) & (shortest[groups] >= self._clearance)
        others, spans = self._centres.nearest(len(self._centres) - 1, 1)
        for island, members in enumerate(self._members):
            for group in np.unique(groups[members[leaving[members]]]):
                rows = members[leaving[members] & (groups[members] == group)]
                least = (
                    spans[island] * (1 - _ROUNDING)
                    - self._offset[rows].max()
                    - self._radii[others[island]]
                )
                for other, bound in zip(others[island], least, strict=True):
                    if bound > shortest[group]:
                        continue
                    targets = self._members[other][groups[self._members[other]] != group]
                    if len(targets):
                        u, v = self._closest_pair(rows, targets)
                        if (gap := math.dist(self.data[u], self.data[v])) < shortest[group]:
                            index[u], distance[u], shortest[group] = v, gap, gap
        return index, distance

    @cached_property
    def _radii(self) -> Floats:
        return np.array([self._offset[rows].max() for rows in self._members])

    def _closest_pair(self, left: Ints, right: Ints) -> tuple[int, int]:
        """Between rows of two islands.

        With x and y taken from their centres, s apart, the squared distance is a constant plus
        |x - y|² + 2 s·(y - x). The last term becomes two more coordinates, and the gap is gone.
        """
        centres = self._centres.data[self._home[[left[0], right[0]]]].astype(np.float64)
        x, y = self.data[left] - centres[0], self.data[right] - centres[1]
        span = 2 * (centres[1] - centres[0])
        back, beyond = -np.einsum("ij,j", x, span), np.einsum("ij,j", y, span)
        back, beyond = back - back.min(), beyond - beyond.min()
        enough = np.square(x[back.argmin()] - y[beyond.argmin()]).sum()
        i, j = np.flatnonzero(back <= enough), np.flatnonzero(beyond <= enough)
        lifted_x = np.column_stack([x[i], np.sqrt(back[i]), np.zeros(len(i))])
        lifted_y = np.column_stack([y[j], np.zeros(len(j)), np.sqrt(beyond[j])])
        index, distance = ExactIndex(lifted_y, self.metric).query(lifted_x, 1, 1)
        best = distance.argmin()
        return int(left[i[best]]), int(right[j[index[best, 0]]])


def _unfilled(rows: int, k: int) -> Neighbors:
    return np.full((rows, k), -1, dtype=np.int32), np.full((rows, k), np.inf)
