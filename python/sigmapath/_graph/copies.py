"""Merges near copies, which would otherwise use up each other's lists and vouch for each other."""

import math
from dataclasses import replace

import numpy as np

from sigmapath import _core
from sigmapath._graph.lists import NeighborLists
from sigmapath._types import Floats, Ints

# Near copies lie within this share of the distance to any other row, and closer than chance would
# put any such group in one data set in a hundred.
_TIGHT, _CHANCE = 0.1, 0.01
# A larger tight group is a cluster, which may hold several classes.
_LARGEST_SHARE, _LARGEST_GROUP = 0.05, 200
_SAMPLED_ROWS = 2000
# Where this share of all rows falls into tiny groups, as augmented data does, looser ones merge.
_PREVALENT, _LARGEST_LOOSE_SHARE, _LOOSE = 0.3, 0.005, 0.7


def merge_near_copies(lists: NeighborLists, threads: int) -> NeighborLists:
    lists = _merge(lists, _TIGHT, _LARGEST_SHARE, 0, threads)
    return _merge(lists, _LOOSE, _LARGEST_LOOSE_SHARE, _PREVALENT, threads)


def _merge(
    lists: NeighborLists, ratio: float, largest_share: float, least_cover: float, threads: int
) -> NeighborLists:
    n, k = lists.rows.shape
    dimension = _intrinsic_dimension(lists.distances)

    def tightness(sizes: Ints) -> Floats:
        return np.minimum(ratio, (_CHANCE / n) ** (1 / (dimension * (sizes - 1))))

    group = _core.tight_groups(lists.rows, lists.distances, tightness(np.arange(2, k + 2)))
    sizes = np.bincount(group, minlength=n)
    eligible = sizes <= min(largest_share * n, _LARGEST_GROUP)
    if sizes[eligible & (sizes > 1)].sum() < least_cover * n:
        return lists
    listed = lists.in_degrees()
    # A large group merges too if it fills other rows' lists, or if its rows are equal.
    eligible |= (np.bincount(group, listed, n) > 2 * k * sizes) | (lists.distances[:, -1] == 0)
    eligible &= sizes > 1
    leaders, members = np.flatnonzero(eligible), np.flatnonzero(eligible[group])
    if not leaders.size:
        return lists

    radius, gap = np.zeros(n), np.full(n, np.inf)
    queries = lists.index.as_queries(members, leaders)
    nearest, distance = lists.index.subset(leaders).query(queries, 1, threads)
    at_home = leaders[nearest[:, 0]] == group[members]
    earlier = np.zeros(n) if lists.radius is None else lists.radius
    reach = np.where(at_home, distance[:, 0] + earlier[members], np.inf)
    np.maximum.at(radius, group[members], reach)
    np.minimum.at(gap, group[members], _distance_out(lists, group, members, threads))
    merges = np.zeros(n, dtype=bool)
    merges[leaders] = radius[leaders] < tightness(sizes[leaders]) * gap[leaders]
    if sizes[merges].sum() <= least_cover * n:
        return lists

    stands_for = np.where(merges[group], group, np.arange(n))
    stays = stands_for == np.arange(n)
    kept, place = np.flatnonzero(stays), np.append(np.cumsum(stays) - 1, -1)
    place[:-1][~stays] = -1
    rows = place[lists.rows[kept]].astype(np.int32)
    assert lists.node_of is not None
    merged = replace(
        lists,
        index=lists.index.subset(kept),
        rows=rows,
        distances=lists.distances[kept],
        node_of=place[stands_for][lists.node_of].astype(np.int32),
        radius=np.where(merges, radius, earlier)[kept],
        columns=None if lists.columns is None else lists.columns[kept],
    )
    return merged.without(rows < 0, threads)


def _distance_out(lists: NeighborLists, group: Ints, members: Ints, threads: int) -> Floats:
    """Distances from members to other groups, among which is each group's shortest."""
    outside = group[lists.rows[members]] != group[members, None]
    distance = lists.distances[members].min(axis=1, where=outside, initial=np.inf)
    closed = members[~np.isin(group[members], group[members][np.isfinite(distance)])]
    if closed.size:
        # All other rows count as one group, which does not search.
        searching = np.full(len(group), np.argmax(~np.isin(group, group[closed])), dtype=np.int32)
        resting = int(searching[0]) if len(closed) < len(group) else -1
        searching[closed] = group[closed]
        found = lists.index.nearest(1, threads, searching, resting)[1]
        distance = np.minimum(distance, found[members, 0])
    return distance


def _intrinsic_dimension(distances: Floats) -> float:
    """From the steps between one neighbour's distance and the next, of which a gap spoils just one.

    In m dimensions, j·log(d[j + 1] / d[j]) is exponential with mean 1/m.
    """
    near, far = distances[:_SAMPLED_ROWS, :-1], distances[:_SAMPLED_ROWS, 1:]
    known = (near > 0) & np.isfinite(far)
    steps = (np.nonzero(known)[1] + 1) * (np.log(far[known]) - np.log(near[known]))
    growth = float(np.median(steps)) if steps.size else 0
    return max(1, math.log(2) / growth) if growth > 1e-6 else 1
