"""Builds graphs: from rows and a metric, or from what a user already has."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sigmapath import _core
from sigmapath._graph.geometry import SAME_ROW, Geometry
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.lists import NeighborLists, plain_lists
from sigmapath._graph.options import GraphOptions
from sigmapath._graph.robust import tied_edges
from sigmapath._graph.scaling import LocalScaling
from sigmapath._graph.whitening import MOST_WHITENED_COLUMNS, Whitening
from sigmapath._inputs.arguments import allow_underflow, thread_count
from sigmapath._inputs.matrices import (
    is_neighbor_lists,
    read_matrix,
    read_neighbor_lists,
    read_weights,
)
from sigmapath._inputs.progress import step_done
from sigmapath._neighbors.index import first
from sigmapath._types import Csr, Floats, Ints, Matrix

# Longer edges let a hub take its neighbours' answers without passing its own on.
_HUB_STRETCH = 1.3
_Edges = tuple[Ints, Ints, Floats]
_NO_EDGES: _Edges = np.empty(0, dtype=np.int32), np.empty(0, dtype=np.int32), np.empty(0)


@allow_underflow
def neighbor_graph(
    X: Any,
    n_neighbors: int = 10,
    *,
    mode: str = "union",
    scaling: str | None = "local",
    metric: str = "euclidean",
    connect: bool = True,
    search: str = "exact",
    n_jobs: int | None = None,
) -> NeighborGraph:
    """Build the nearest-neighbour graph of the rows of X.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix of shape (n, d)
        Features. With ``metric="precomputed"``, an (n, n) matrix of distances, or the
        ``(indices, distances)`` pair of a neighbour search.
    n_neighbors : int
        k, which counts other points and is capped at n − 1. Ties go to the lower row.
    mode : {"union", "mutual", "complete"}
        Join two points if either lists the other, if both do, or always.
    scaling : {"local", None}
        "local" divides d(u, v) by √(s_u·s_v), where s is the distance to the k-th neighbour.
    metric : str
        "euclidean", "cosine", "precomputed", "manhattan", "chebyshev", "sqeuclidean",
        "correlation", "hamming", "canberra", "braycurtis" or "haversine".
    connect : bool
        Join the components by their shortest links.
    search : {"exact", "approximate", "auto"}
        "approximate" finds about 98% of the true neighbours, for dense X with Euclidean or cosine
        distance. "auto" uses it on large inputs, where it is quicker.
    n_jobs : int, optional
        Threads. The default is every core, or what joblib or ``OMP_NUM_THREADS`` allows.

    Examples
    --------
    >>> neighbor_graph([[0], [1], [3]], 1, scaling=None).distances.toarray()
    array([[0., 1., 0.],
           [1., 0., 2.],
           [0., 2., 0.]])
    """
    options = GraphOptions(n_neighbors, mode, scaling, metric, connect, search)
    threads = thread_count(n_jobs)
    if metric == "precomputed" and is_neighbor_lists(X):
        X = read_neighbor_lists(X)
    lists = plain_lists(read_matrix(X, metric, copy=True), options, threads)
    return build_graph(lists, options, threads)


def build_graph(
    lists: NeighborLists,
    options: GraphOptions,
    threads: int,
    whiten: bool = False,
    geometry: Geometry | None = None,
) -> NeighborGraph:
    """The lists may be longer than the options need. A given `geometry` sets the units."""
    n, robust = len(lists), lists.node_of is not None
    k = options.listed(n - 1)
    index, distance = first((lists.rows, lists.distances), k)
    if geometry is None:
        space, lengths = _measure(lists, options, whiten, threads)
    else:
        space, lengths = geometry, geometry.lengths(slice(None), index, distance, threads)
    step_done()
    if lists.hubs is not None:
        lengths = lengths.copy()
        lengths[lists.hubs] *= _HUB_STRETCH
    ties = tied_edges(lists, k, threads) if robust and options.mode == "union" else _NO_EDGES

    def assemble(links: _Edges) -> Csr:
        start, end = np.append(ties[0], links[0]), np.append(ties[1], links[1])
        gap = np.append(ties[2], links[2])
        extra = space.lengths(start, end[:, None], gap[:, None], threads)
        mutual = options.mode == "mutual"
        parts = _core.assemble(index, lengths, mutual, start, end, extra, threads)
        step_done()
        return sparse.csr_array(parts, (n, n))

    edges = assemble(_NO_EDGES)
    components = _core.Components(edges)
    component = groups = components.groups()
    sizes = np.bincount(groups)
    n_components = int(np.count_nonzero(sizes))
    while options.connect and sizes.max() < n:
        # The largest component need not search: the others' links reach it.
        if not components.join(*lists.index.nearest(1, threads, groups, int(sizes.argmax()))):
            break
        sizes = np.bincount(groups := components.groups())
    links = components.links()
    if len(links[0]):
        edges = assemble(links)

    rows = np.arange(n, dtype=np.int32)
    same = distance[:, 0] <= SAME_ROW * space.scaling.local_scale[index[:, 0]]
    return NeighborGraph(
        edges,
        space,
        component,
        n_components,
        len(links[0]),
        duplicate_of=np.where(same, np.minimum(rows, index[:, 0]), rows),
        counts=np.ones(n, dtype=np.int32) if lists.node_of is None else np.bincount(lists.node_of),
        shuffled=robust,
    )


def subgraph(geometry: Geometry, rows: Ints, threads: int) -> NeighborGraph:
    """The graph that the same rule builds on some of the rows, in the same units."""
    options = replace(geometry.options, search="exact")
    part = replace(geometry.subset(rows), options=options)
    found = part.index.nearest(options.listed(len(rows) - 1), threads)
    return build_graph(
        NeighborLists(part.index, *found, part.metric), options, threads, geometry=part
    )


def given_graph(graph: Any, options: GraphOptions, threads: int) -> NeighborGraph:
    """A NeighborGraph, the lists of a neighbour search, or weights, with every edge kept."""
    if isinstance(graph, NeighborGraph):
        return graph
    if is_neighbor_lists(graph):
        distances = read_neighbor_lists(graph)
        k = max(1, int(np.diff(distances.indptr).max()))
        options = GraphOptions(k, "union", options.scaling, "precomputed")
        return build_graph(plain_lists(distances, options, threads), options, threads)
    edges = edges_from_weights(read_weights(graph))
    count, group = connected_components(edges, directed=False)
    rows = np.arange(edges.shape[0], dtype=np.int32)
    lowest = np.unique(group, return_index=True)[1][group]
    return NeighborGraph(edges, None, lowest, count, 0, rows, np.ones_like(rows), from_weights=True)


def with_features(
    graph: NeighborGraph, matrix: Matrix, options: GraphOptions, threads: int
) -> NeighborGraph:
    """The same edges. New rows are linked to the rows that are nearest by these features."""
    options = replace(options, mode="union", connect=False)
    own = build_graph(plain_lists(matrix, options, threads), options, threads)
    geometry = replace(own.linker(), length_unit=graph.usual_sigma / own.usual_sigma)
    return replace(graph, geometry=geometry.with_index(own.linker().index))


def edges_from_weights(weights: Csr) -> Csr:
    """The lengths whose weights at σ = 1 are these, over the largest."""
    logs = np.log(weights.data)
    lengths = np.sqrt(logs.max(initial=-np.inf) - logs)
    return sparse.csr_array((lengths, weights.indices, weights.indptr), weights.shape)


def _measure(
    lists: NeighborLists, options: GraphOptions, whiten: bool, threads: int
) -> tuple[Geometry, Floats]:
    """The geometry that the lists imply, and their edges' lengths in it."""
    data, whitening = lists.index.data, None
    index, lengths = first((lists.rows, lists.distances), options.listed(len(lists) - 1))
    scaling = LocalScaling.fit(lists.rows, lists.distances, options.n_neighbors)
    if options.scaling == "local":
        lengths = scaling.lengths(slice(None), index, lengths, threads)
        step_done()
        if (
            whiten
            and data.shape[1] <= MOST_WHITENED_COLUMNS
            and lists.index.metric in ("euclidean", "l2")
            and options.mode != "complete"
            and (fitted := Whitening.fit(data, index, scaling, threads))
        ):
            whitening, lengths = fitted[0], fitted[0].blend(lengths, fitted[1])
    searched = replace(options, metric=lists.index.metric)
    geometry = Geometry(
        searched, lists.metric, data, scaling, whitening, lists.hubs, lists.radius, lists.columns
    )
    return geometry.with_index(lists.index), lengths
