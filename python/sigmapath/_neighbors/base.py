"""What every kind of neighbour search offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from sigmapath._types import Floats, Ints, Matrix

# Each row's neighbours, nearest first, ties by index. -1 pads a row that has too few.
Neighbors = tuple[Ints, Floats]
# Called on the caller's thread with the share of the work that is done.
Progress = Callable[[float], object] | None

NO_GROUPS = np.empty(0, dtype=np.int32)


class NeighborIndex(ABC):
    """Rows that `prepare` has readied, their metric, and the search that was asked for."""

    def __init__(self, data: Matrix, metric: str, search: str = "exact") -> None:
        self.data = data
        self.metric = metric
        self.search = search

    def __len__(self) -> int:
        return self.data.shape[0]

    @abstractmethod
    def nearest(
        self,
        k: int,
        threads: int,
        groups: Ints = NO_GROUPS,
        resting: int = -1,
        *,
        progress: Progress = None,
    ) -> Neighbors:
        """Other rows; with `groups`, rows of other groups, and none for the `resting` group."""

    @abstractmethod
    def query(self, queries: Matrix, k: int, threads: int) -> Neighbors:
        """The rows nearest to prepared queries."""

    def subset(self, rows: Ints) -> "NeighborIndex":
        return type(self)(self.data[rows], self.metric, self.search)

    def as_queries(self, rows: Ints | slice, among: Ints) -> Matrix:
        """These rows, in the form that ``subset(among).query`` takes."""
        return self.data[rows]

    def nearest_among(self, rows: Ints, k: int, threads: int) -> Neighbors:
        """Every row's neighbours within `rows`, as places in `rows`."""
        return self.subset(rows).query(self.as_queries(slice(None), rows), k, threads)

    def distances_from(self, row: int, limits: Floats, threads: int) -> Floats:
        """Every row's distance from this one. Any past its limit may be given as infinite."""
        return self.nearest_among(np.array([row]), 1, threads)[1][:, 0]

    def farthest_first(self, taken: Ints, count: int, threads: int) -> Ints:
        """More rows, each the farthest from those `taken` and those before it."""
        chosen = np.empty(count, dtype=np.intp)
        gaps = self.nearest_among(taken, 1, threads)[1][:, 0]
        gaps[taken] = -1
        for i in range(count):
            chosen[i] = row = int(gaps.argmax())
            np.minimum(gaps, self.distances_from(row, gaps, threads), out=gaps)
            gaps[row] = -1
        return chosen


def first(neighbors: Neighbors, k: int) -> Neighbors:
    return neighbors[0][:, :k], neighbors[1][:, :k]
