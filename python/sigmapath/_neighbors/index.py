"""Chooses the search for the data and the metric."""

from scipy import sparse

from sigmapath._inputs.arguments import one_of
from sigmapath._neighbors.base import NeighborIndex, Neighbors, first
from sigmapath._neighbors.euclidean import EuclideanIndex
from sigmapath._neighbors.exact import MinkowskiIndex
from sigmapath._neighbors.metrics import EUCLIDEAN, MANHATTAN, METRICS, prepare
from sigmapath._neighbors.pairwise import PairwiseIndex
from sigmapath._neighbors.precomputed import PrecomputedIndex, symmetrized
from sigmapath._types import Matrix

__all__ = [
    "METRICS",
    "SEARCHES",
    "NeighborIndex",
    "Neighbors",
    "first",
    "make_index",
    "prepare",
    "symmetrized",
]

SEARCHES = ("exact", "approximate", "auto")


def make_index(data: Matrix, metric: str, search: str = "exact") -> NeighborIndex:
    """An index of prepared rows. It does no work until it is searched."""
    one_of(search, "search", SEARCHES)
    dense = not sparse.issparse(data)
    if search == "approximate" and not (dense and metric in EUCLIDEAN):
        raise ValueError(f"search='approximate' needs a dense X, and a metric among {EUCLIDEAN}")
    if metric in EUCLIDEAN:
        return EuclideanIndex(data, metric, search)
    if metric == "precomputed":
        return PrecomputedIndex(data, metric, search)
    if dense and metric in (*MANHATTAN, "chebyshev"):
        return MinkowskiIndex(data, metric, search)
    return PairwiseIndex(data, metric, search)
