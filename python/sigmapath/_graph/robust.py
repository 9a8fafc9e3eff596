"""Neighbour lists that copies, rows near everything and the order of the rows cannot capture."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._graph.copies import merge_near_copies
from sigmapath._graph.lists import NeighborLists, read_index
from sigmapath._graph.options import MOST_NEIGHBOR_PAIRS, GraphOptions
from sigmapath._graph.whitening import MOST_WHITENED_COLUMNS
from sigmapath._inputs.progress import Progress, step_done
from sigmapath._neighbors.index import make_index
from sigmapath._types import Floats, Ints, Matrix

# A hub is listed this many times more often than the average row. Hubs are taken out only if one
# of them is on the lists of this share of all rows.
_HUB_FACTOR, _CAPTURED_SHARE = 5, 1 / 15
_HUB_ROUNDS = 6
_TIED = 1e-6
_MOST_TIES = 4  # times k
# Fewer ties than this are chance, and not a sign of discrete data.
_RARE_TIES = 0.01


def robust_lists(
    matrix: Matrix, options: GraphOptions, threads: int, progress: Progress = None
) -> NeighborLists:
    """Lists of the distinct rows, which stand in an order that only their values decide."""
    metric = options.metric
    narrow = matrix.shape[1] <= MOST_WHITENED_COLUMNS
    if narrow and sparse.issparse(matrix) and metric != "precomputed":
        matrix = matrix.toarray()
    index = read_index(matrix, options)
    if metric == "cosine":
        # The chord between unit rows gives the same neighbours, and is a true distance.
        index = make_index(index.data, "euclidean", options.search)
    ranks = (
        _distance_ranks(index.data) if metric == "precomputed" else _core.distinct_ranks(index.data)
    )
    step_done()
    node_of = np.random.default_rng(0).permutation(int(ranks.max()) + 1).astype(np.int32)[ranks]
    kept = np.empty(int(ranks.max()) + 1, dtype=np.intp)
    kept[node_of] = np.arange(len(node_of))
    index = index.subset(kept)
    step_done()
    # One neighbour more shows whether the k-th is tied.
    k = min(options.listed(len(index) - 1) + 1, max(1, len(index) - 1))
    lists = NeighborLists(
        index,
        *index.nearest(k, threads, progress=progress),
        metric,
        node_of,
        columns=kept if metric == "precomputed" else None,
    )
    # Sparse distances hold nothing to fill a list with.
    if options.mode == "complete" or _is_stored_sparsely(lists):
        return lists
    lists = merge_near_copies(lists, threads)
    step_done()
    return _without_hubs(lists, threads)


def tied_edges(lists: NeighborLists, k: int, threads: int) -> tuple[Ints, Ints, Floats]:
    """The edges past a row's k-th that are as short as it, if there are not too many."""
    distances = lists.distances
    tied = np.empty(0, dtype=np.intp)
    if k < distances.shape[1]:
        level = distances[:, k] <= distances[:, k - 1] * (1 + _TIED)
        tied = np.flatnonzero(level & (lists.rows[:, k] >= 0))
    if len(tied) <= _RARE_TIES * len(lists):
        return np.empty(0, dtype=np.int32), np.empty(0, dtype=np.int32), np.empty(0)
    wide = _MOST_TIES * k
    if stored := _is_stored_sparsely(lists):
        longest = int(np.diff(lists.index.data.indptr).max())
        wide = min(longest, MOST_NEIGHBOR_PAIRS // 4 // len(tied))
    rows, found = lists.search_again(tied, wide + 1, threads)
    level = (found <= distances[tied, k - 1, None] * (1 + _TIED)) & (rows >= 0)
    if not stored:
        # Where more rows tie than were searched for, the first k are as fair a sample as any.
        level &= ~level[:, -1:]
    start, place = np.nonzero(level)
    return tied[start], rows[start, place], found[start, place]


def _without_hubs(lists: NeighborLists, threads: int) -> NeighborLists:
    """Hubs keep their own lists, but leave all others. Each round may uncover more."""
    n, k = lists.rows.shape
    hubs = vague = np.empty(0, dtype=np.intp)
    for _ in range(_HUB_ROUNDS):
        listings = lists.in_degrees()
        capturing = np.flatnonzero(listings > max(_HUB_FACTOR * k, _CAPTURED_SHARE * n))
        if not capturing.size:
            break
        hubs = np.union1d(hubs, np.flatnonzero(listings > _HUB_FACTOR * k))
        vague = np.union1d(vague, capturing)
        lists = replace(lists, hubs=hubs, vague=vague).without(np.isin(lists.rows, hubs), threads)
    return lists


def _distance_ranks(distances: Matrix) -> Ints:
    totals = np.asarray(distances.sum(axis=1)).ravel()
    relative = (totals / (totals.max() or 1)).astype(np.float32)
    return np.argsort(np.argsort(relative, kind="stable"))


def _is_stored_sparsely(lists: NeighborLists) -> bool:
    return lists.metric == "precomputed" and sparse.issparse(lists.index.data)
