"""The neighbour graph: its edges and their lengths, which do not depend on σ."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._graph.scaling import Ruler, WhitenedRuler
from sigmapath._inputs.arguments import (
    allow_underflow,
    one_of,
    positive,
    thread_count,
    whole_number,
)
from sigmapath._inputs.matrices import read_matrix
from sigmapath._neighbors.index import (
    METRICS,
    NeighborIndex,
    Neighbors,
    first,
    make_index,
    prepare,
    symmetrized,
)
from sigmapath._storage.stored import Stored, pack_matrix, restore, unpack_matrix
from sigmapath._types import Csr, Floats, Ints, Matrix

MOST_NEIGHBOR_PAIRS = 2**27
_NO_LINKS = np.empty(0, dtype=np.int32), np.empty(0, dtype=np.int32), np.empty(0)


@dataclass(frozen=True)
class GraphOptions:
    n_neighbors: int = 10
    mode: str = "union"
    scaling: str | None = "local"
    metric: str = "euclidean"
    connect: bool = True
    search: str = "exact"

    def __post_init__(self) -> None:
        whole_number(self.n_neighbors, "n_neighbors")
        one_of(self.mode, "mode", ("union", "mutual", "complete"))
        one_of(self.scaling, "scaling", ("local", None))
        one_of(self.metric, "metric", METRICS)
        one_of(self.connect, "connect", (True, False))
        one_of(self.search, "search", ("exact", "approximate", "auto"))

    def listed(self, available: int) -> int:
        """How many of the `available` points each point lists as its neighbours."""
        return max(1, available if self.mode == "complete" else min(self.n_neighbors, available))


class NeighborGraph(Stored):
    """A graph from :func:`neighbor_graph`. An edge of length d weighs exp(−d²/σ²).

    Attributes
    ----------
    distances : scipy.sparse.csr_array
        The symmetric edge lengths, in the units of σ. Duplicate rows are joined by stored zeros.
    median_distance : float
        The median positive edge length, a natural unit for σ.
    n_components : int
        The number of components before any were joined.
    n_links : int
        The number of edges added to join components.
    """

    def __init__(
        self,
        space: NeighborIndex,
        options: GraphOptions,
        edges: Csr,
        ruler: Ruler,
        n_components: int,
        n_links: int,
    ) -> None:
        self._space = space
        self._options = options
        self._edges = edges
        self._ruler = ruler
        self.n_components = n_components
        self.n_links = n_links

    def __len__(self) -> int:
        return self._edges.shape[0]

    def __repr__(self) -> str:
        return f"<NeighborGraph: {len(self)} points, {self._edges.nnz // 2} edges, {self._options}>"

    @property
    def distances(self) -> Csr:
        # A copy, because the core trusts the index arrays.
        return self._edges.copy()

    @cached_property
    def median_distance(self) -> float:
        lengths = self._edges.data[self._edges.data > 0]
        return float(np.median(lengths, overwrite_input=True)) if lengths.size else 1.0

    @cached_property
    def _least_sigma(self) -> float:
        # Below it, (length / sigma)² overflows. The rest of the exponent range is for Delalleau,
        # whose edges are longer than the graph's.
        return max(1e-100 * float(self._edges.data.max(initial=0)), 1e-300)

    def _check_sigma(self, sigma: Any) -> float:
        if positive(sigma, "sigma") < self._least_sigma:
            raise ValueError(
                f"sigma={sigma:g} is too small to compute with: the usable range for this graph is "
                f"{1.01 * self._least_sigma:.3g} to 1e+308, and its median edge is "
                f"{self.median_distance:.3g}"
            )
        return float(sigma)

    def _pack(self) -> dict[str, Any]:
        return {
            "data": pack_matrix(self._space.data),
            "options": asdict(self._options),
            "edges": pack_matrix(self._edges),
            "ruler": self._ruler.__getstate__(),
            "n_components": self.n_components,
            "n_links": self.n_links,
        }

    def _unpack(self, state: dict[str, Any]) -> None:
        options = GraphOptions(**state["options"])
        space = make_index(unpack_matrix(state["data"]), options.metric, options.search)
        edges = unpack_matrix(state["edges"])
        NeighborGraph.__init__(
            self,
            space,
            options,
            edges,
            restore(WhitenedRuler if "matrix" in state["ruler"] else Ruler, state["ruler"]),
            state["n_components"],
            state["n_links"],
        )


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
        Features, or an (n, n) matrix of distances if ``metric="precomputed"``.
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
    search : {"exact", "approximate"}
        "approximate" uses faiss, for dense X with Euclidean or cosine distance.
    n_jobs : int, optional
        Threads. The default is every core, or ``OMP_NUM_THREADS`` if that is set.

    Examples
    --------
    >>> neighbor_graph([[0], [1], [3]], 1, scaling=None).distances.toarray()
    array([[0., 1., 0.],
           [1., 0., 2.],
           [0., 2., 0.]])
    """
    options = GraphOptions(n_neighbors, mode, scaling, metric, connect, search)
    threads = thread_count(n_jobs)
    space = read_space(read_matrix(X, metric, copy=True), options)
    return build_graph(space, find_neighbors(space, options, threads), options, threads)


def read_space(matrix: Matrix, options: GraphOptions) -> NeighborIndex:
    check_pair_count(matrix.shape[0], options.listed(matrix.shape[0] - 1))
    data = prepare(matrix, options.metric)
    return make_index(
        symmetrized(data) if options.metric == "precomputed" else data,
        options.metric,
        options.search,
    )


def check_pair_count(rows: int, k: int) -> None:
    if rows * k > MOST_NEIGHBOR_PAIRS:
        raise ValueError(
            f"a graph of {rows:,} rows with {k:,} neighbours each is too large for memory: the "
            f"limit is {MOST_NEIGHBOR_PAIRS:,} pairs. Use fewer rows, a smaller n_neighbors, or "
            "mode='union' in place of a complete graph"
        )


def find_neighbors(space: NeighborIndex, options: GraphOptions, threads: int) -> Neighbors:
    return space.nearest(options.listed(len(space) - 1), threads)


def build_graph(
    space: NeighborIndex,
    neighbors: Neighbors,
    options: GraphOptions,
    threads: int,
    ruler: Ruler | None = None,
) -> NeighborGraph:
    """`neighbors` may list more than the options need."""
    n = len(space)
    index, distance = first(neighbors, options.listed(n - 1))
    ruler = ruler or Ruler.fit(neighbors, options.n_neighbors, options.scaling == "local")
    lengths = ruler.lengths(slice(None), index, distance, threads)

    def assemble(start: Ints, end: Ints, gap: Floats) -> Csr:
        link_lengths = ruler.lengths(start, end[:, None], gap[:, None], threads)
        mutual = options.mode == "mutual"
        return sparse.csr_array(
            _core.assemble(index, lengths, mutual, start, end, link_lengths, threads), (n, n)
        )

    edges = assemble(*_NO_LINKS)
    components = _core.Components(edges)
    sizes = np.bincount(groups := components.groups())
    n_components = int(np.count_nonzero(sizes))
    while options.connect and sizes.max() < n:
        # The largest component need not search: the others' links reach it.
        nearest, gap = space.nearest(1, threads, groups, int(sizes.argmax()))
        if not components.join(nearest, gap):
            break
        sizes = np.bincount(groups := components.groups())
    links = components.links()
    if len(links[0]):
        edges = assemble(*links)
    return NeighborGraph(space, options, edges, ruler, n_components, len(links[0]))


def subgraph(graph: NeighborGraph, rows: Ints, threads: int) -> NeighborGraph:
    """The graph that the same rule builds on some of the points, in the same units."""
    space, options = graph._space.subset(rows), replace(graph._options, search="exact")
    return build_graph(
        space, find_neighbors(space, options, threads), options, threads, graph._ruler.subset(rows)
    )
