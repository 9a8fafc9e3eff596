"""Chooses the search for the data and the metric."""

from scipy import sparse

from sigmapath._inputs.arguments import one_of
from sigmapath._neighbors.approximate import ApproximateIndex
from sigmapath._neighbors.base import NeighborIndex, Neighbors, first
from sigmapath._neighbors.exact import ExactIndex
from sigmapath._neighbors.metrics import METRICS, PAIRWISE, prepare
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
    if search == "approximate":
        if sparse.issparse(data) or metric in (*PAIRWISE, "precomputed"):
            raise ValueError(
                "search='approximate' needs a dense X, and Euclidean or cosine distance"
            )
        return ApproximateIndex(data, metric, search)
    if metric == "precomputed":
        return PrecomputedIndex(data, metric, search)
    return (PairwiseIndex if metric in PAIRWISE else ExactIndex)(data, metric, search)
