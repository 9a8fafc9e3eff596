"""Rows and their metric: what gives a graph its edge lengths, and links new rows to it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._graph.options import GraphOptions, check_pair_count
from sigmapath._graph.scaling import LocalScaling
from sigmapath._graph.whitening import Whitening
from sigmapath._neighbors.index import NeighborIndex, first, make_index, prepare
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints, Matrix

# Rows this close, relative to the distance between neighbours, are the same row.
SAME_ROW = 1e-12


@dataclass(frozen=True)
class Links:
    """From new rows to their nearest rows of a graph, nearest first.

    Attributes
    ----------
    rows : ndarray of int, of shape (new rows, k)
        -1 pads a new row that has too few.
    lengths : ndarray of shape (new rows, k)
        In the units of the graph's edges.
    copy_of : ndarray of int
        The row of the graph that each new row equals, or -1.
    """

    rows: Ints
    lengths: Floats
    copy_of: Ints
    distances: Floats  # before any scaling
    queries: Matrix  # the new rows, in the form of the graph's own features

    def average(self, values: Floats, sigma: float, threads: int = 1) -> Floats:
        """Each new row's Gaussian-weighted mean of `values`, which has a line for each old row."""
        start = np.arange(0, self.rows.size + 1, self.rows.shape[1], dtype=np.int32)
        return _core.extend(start, self.rows, self.lengths, sigma, values, threads)


@dataclass(frozen=True)
class Geometry(Stored):
    options: GraphOptions  # of the search, which may use another metric than `metric`
    metric: str
    data: Matrix  # prepared for the metric
    scaling: LocalScaling
    whitening: Whitening | None = None
    hubs: Ints | None = None  # rows so near to everything that no row may list them
    radius: Floats | None = None  # how far each row's merged near copies lay from it
    columns: Ints | None = None  # for precomputed distances, each row's column in a query
    length_unit: float = 1.0  # brings lengths to the units of edges that came from elsewhere

    @cached_property
    def index(self) -> NeighborIndex:
        return make_index(self.data, self.options.metric, self.options.search)

    def with_index(self, index: NeighborIndex) -> "Geometry":
        """Saves building again an index of the same rows."""
        vars(self)["index"] = index
        return self

    def lengths(self, rows: Ints | slice, index: Ints, distance: Floats, threads: int) -> Floats:
        """Of the edges from each of `rows` to the rows in its line of `index`."""
        if self.options.scaling is None:
            return distance
        plain = self.scaling.lengths(rows, index, distance, threads)
        if self.whitening is None:
            return plain
        return self.whitening.blend(plain, self.whitening.lengths(rows, index, threads))

    def link(self, matrix: Matrix, threads: int) -> Links:
        queries = prepare(matrix, self.metric)
        if self.columns is not None:
            queries = queries[:, self.columns]
        if sparse.issparse(queries) != sparse.issparse(self.data) and self.metric != "precomputed":
            queries = queries.toarray() if sparse.issparse(queries) else sparse.csr_array(queries)
        k = self.options.listed(self.data.shape[0])
        check_pair_count(queries.shape[0], k)
        index, distance = self.index.query(queries, k, threads)
        nearest = index[:, 0]
        close = SAME_ROW * self.scaling.local_scale[nearest]
        if self.radius is not None:
            close += self.radius[nearest] * (1 + SAME_ROW)
        copy_of = np.where(distance[:, 0] <= close, nearest, -1)
        if self.hubs is not None and (captured := np.isin(index, self.hubs).any(axis=1)).any():
            ordinary, others = self._without_hubs
            rest = queries[np.flatnonzero(captured)]
            found, distance[captured] = others.query(
                rest[:, ordinary] if self.metric == "precomputed" else rest, k, threads
            )
            index[captured] = np.where(found < 0, -1, ordinary[found])
        lengths = (
            self.scaling.new_lengths(index, distance, threads) if self.options.scaling else distance
        )
        if self.whitening:
            lengths = self.whitening.blend(
                lengths, self.whitening.new_lengths(queries, index, threads)
            )
        return Links(index, lengths * self.length_unit, copy_of, distance, queries)

    def novelty(self, links: Links) -> Floats:
        """Each new row's distance to its k-th neighbour, over that of its neighbours."""
        index, distance = first((links.rows, links.distances), self.scaling.k)
        found = (index >= 0).sum(axis=1)
        usual = self.scaling.local_scale[index].sum(axis=1, where=index >= 0)
        own = _core.kth_distances(index, distance, self.scaling.k) * found
        with np.errstate(over="ignore"):
            return np.divide(own, usual, out=np.full(len(own), np.inf), where=found > 0)

    def subset(self, rows: Ints) -> "Geometry":
        """Some of the rows, in the same units."""
        data = self.index.subset(rows).data
        return replace(
            self,
            data=data,
            scaling=self.scaling.subset(rows),
            whitening=self.whitening and self.whitening.subset(rows, data),
            hubs=None if self.hubs is None else np.flatnonzero(np.isin(rows, self.hubs)),
            radius=None if self.radius is None else self.radius[rows],
            columns=None if self.columns is None else self.columns[rows],
        )

    @cached_property
    def _without_hubs(self) -> tuple[Ints, NeighborIndex]:
        ordinary = np.delete(
            np.arange(self.data.shape[0]), self.hubs if self.hubs is not None else []
        )
        return ordinary, self.index.subset(ordinary)
