"""Each row's list of neighbours, before the lists become a graph."""

from dataclasses import dataclass, replace

import numpy as np

from sigmapath._graph.options import GraphOptions, check_pair_count
from sigmapath._inputs.progress import Progress
from sigmapath._neighbors.index import NeighborIndex, Neighbors, make_index, prepare, symmetrized
from sigmapath._types import Bools, Floats, Ints, Matrix

# A list that has lost neighbours is searched for again once it is under this share of its length.
_ENOUGH_LEFT = 0.6


@dataclass(frozen=True)
class NeighborLists:
    """One search, which serves every k up to its own."""

    index: NeighborIndex
    rows: Ints  # nearest first, and -1 where a list is short
    distances: Floats
    metric: str  # the user's, which the index may have swapped for another with the same order
    node_of: Ints | None = None  # for each of the user's rows, if they were merged or reordered
    hubs: Ints | None = None
    vague: Ints | None = None  # the hubs that were near a large share of all rows
    radius: Floats | None = None
    columns: Ints | None = None

    def __len__(self) -> int:
        return len(self.rows)

    def in_degrees(self) -> Ints:
        """On how many lists each row stands."""
        counts = np.zeros(len(self) + 1, dtype=np.intp)
        np.add.at(counts, self.rows.ravel(), 1)  # bincount would first widen a copy of the lists
        return counts[:-1]

    def search_again(self, rows: Ints, k: int, threads: int) -> Neighbors:
        """These rows' k nearest other rows that are not hubs."""
        among = np.arange(len(self), dtype=np.int32)
        index = self.index
        if self.hubs is not None:
            among = np.delete(among, self.hubs)
            index = index.subset(among)
        found, distances = index.query(self.index.as_queries(rows, among), k + 1, threads)
        found = np.where(found < 0, -1, among[found])
        found, distances = _closed_up(found, distances, found == rows[:, None])
        return found[:, :k], distances[:, :k]

    def without(self, dropped: Bools, threads: int) -> "NeighborLists":
        """Strikes out entries, and fills the lists that are left too short."""
        rows, distances = self.rows.copy(), self.distances.copy()
        hit = np.flatnonzero(dropped.any(axis=1))
        rows[hit], distances[hit] = _closed_up(rows[hit], distances[hit], dropped[hit])
        short = hit[(rows[hit] >= 0).mean(axis=1) < _ENOUGH_LEFT]
        if short.size:
            rows[short], distances[short] = self.search_again(short, rows.shape[1], threads)
        return replace(self, rows=rows, distances=distances)


def read_index(matrix: Matrix, options: GraphOptions) -> NeighborIndex:
    check_pair_count(matrix.shape[0], options.listed(matrix.shape[0] - 1))
    data = prepare(matrix, options.metric)
    if options.metric == "precomputed":
        data = symmetrized(data)
    return make_index(data, options.metric, options.search)


def plain_lists(
    matrix: Matrix, options: GraphOptions, threads: int, progress: Progress = None
) -> NeighborLists:
    """The paper's lists: each row's k nearest, with ties to the lower row."""
    index = read_index(matrix, options)
    found = index.nearest(options.listed(len(index) - 1), threads, progress=progress)
    return NeighborLists(index, *found, options.metric)


def _closed_up(rows: Ints, distances: Floats, dropped: Bools) -> Neighbors:
    order = np.argsort(dropped, axis=1, kind="stable")
    return (
        np.take_along_axis(np.where(dropped, -1, rows), order, axis=1),
        np.take_along_axis(np.where(dropped, np.inf, distances), order, axis=1),
    )
