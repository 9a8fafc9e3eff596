"""How far rows lie from the graph's own, against how far those lie from each other."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sigmapath._graph.geometry import Links
from sigmapath._graph.graph import NeighborGraph
from sigmapath._types import Floats

_REFERENCE_ROWS = 5000
# In many dimensions all ratios are near 1, and a slight drift must not make rows far.
_LEAST_FAR = 1.15


class _Reference(NamedTuple):
    distances: Floats


class _Isolation(NamedTuple):
    ratios: Floats
    far: float


def conformal_pvalues(graph: NeighborGraph, links: Links, threads: int) -> Floats:
    """The rank of each new row's nearest distance among those of the graph's own rows."""
    if _Reference not in graph.derived:
        graph.derived[_Reference] = _Reference(np.sort(_nearest_distances(graph, threads)))
    reference = graph.derived[_Reference].distances
    distance = np.where(links.rows[:, 0] < 0, np.inf, links.distances[:, 0])
    distance[links.copy_of >= 0] = 0
    # Distances that differ by rounding alone tie, and a tie counts as ordinary.
    return 1 - np.searchsorted(reference, distance * (1 - 1e-6)) / (len(reference) + 1)


def _nearest_distances(graph: NeighborGraph, threads: int) -> Floats:
    """From a fair sample of the distinct rows to the nearest other, as a new row finds it."""
    geometry, listed = graph.linker(), graph.duplicate_of == np.arange(len(graph))
    sample = graph.random_order[listed[graph.random_order]][:_REFERENCE_ROWS]
    if geometry.hubs is not None:
        listed[geometry.hubs] = False
    among, index = np.flatnonzero(listed), geometry.index
    others = index if listed.all() else index.subset(among)
    found, distance = others.query(index.as_queries(sample, among), 2, threads)
    other = (found >= 0) & (among[found] != sample[:, None])
    return distance.min(axis=1, where=other, initial=np.inf)


def isolation(graph: NeighborGraph) -> tuple[Floats, float]:
    """Each row's local scale over that of its neighbours, and the ratio past which a row is far."""
    if _Isolation not in graph.derived:
        edges, scale = graph.edges, graph.linker().scaling.local_scale
        listed = sparse.csr_array((np.ones(edges.nnz), edges.indices, edges.indptr), edges.shape)
        around = listed @ scale
        with np.errstate(over="ignore"):
            own = scale * np.diff(edges.indptr)
            ratios = np.divide(own, around, out=np.ones(len(own)), where=around > 0).clip(0, 1e100)
        usual = float(np.quantile(ratios[graph.random_order[:_REFERENCE_ROWS]], 0.95))
        graph.derived[_Isolation] = _Isolation(ratios, max(usual**2, _LEAST_FAR))
    return graph.derived[_Isolation]
