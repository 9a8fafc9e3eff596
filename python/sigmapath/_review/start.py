"""Which rows to label when none has a label."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import kmeans_plusplus

from sigmapath import _core
from sigmapath._graph.build import given_graph
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.nodes import Nodes
from sigmapath._graph.options import GraphOptions
from sigmapath._graph.robust import robust_lists
from sigmapath._inputs.arguments import allow_underflow, thread_count, whole_number
from sigmapath._inputs.blas import one_blas_thread
from sigmapath._inputs.encoder import FeatureEncoder
from sigmapath._inputs.matrices import is_neighbor_lists, read_neighbor_lists
from sigmapath._labelers.default import feature_space
from sigmapath._neighbors.index import make_index
from sigmapath._review.suggest import WALK_SIGMA, spread_rows
from sigmapath._types import Csr, Floats, Ints, Matrix

_SAMPLED_ROWS, _SAMPLED_A_PICK = 8000, 10
_DIMENSIONS, _WALK_STEPS, _FEATURE_STEPS = 64, 12, 8
_WALK_WEIGHT = 0.5  # against features of unit spread
_SEEDING_ROWS, _LLOYD_ROUNDS = 2000, 10
_MOST_STARTS, _RESTARTED_PICKS = 8, 300


@allow_underflow
def first_rows(
    X: Any, n: int, *, metric: str = "euclidean", graph: Any = None, n_jobs: int | None = None
) -> Ints:
    """The positions of the rows to label first: a typical row from each of n regions of the data.

    Parameters
    ----------
    X : array-like, data frame or sparse matrix, or None
        As in :meth:`GraphClassifier.fit`. It may be None if ``graph`` is given.
    n : int
        How many. There are fewer only if X has fewer distinct rows.
    metric : str
        As in :func:`neighbor_graph`.
    graph : matrix of weights, networkx graph, NeighborGraph or (indices, distances), optional
        Your own graph, which is then used in place of X.
    n_jobs : int, optional
        Threads, as in :func:`neighbor_graph`.

    Returns
    -------
    ndarray of int
        Those that stand for the most rows come first. No two are copies, and the order of the rows
        of X does not change which are picked.

    Examples
    --------
    >>> sorted(first_rows([[0], [1], [2], [10], [11], [12]], 2) // 3) == [0, 1]
    True
    """
    count, threads = whole_number(n, "n", 0), thread_count(n_jobs)
    options = GraphOptions(metric=metric, search="auto")
    mass: Floats
    if graph is not None:
        nodes = Nodes.of(given_graph(graph, options, threads))
        rows, mass = nodes.node_of, nodes.graph.counts.astype(np.float64)
    else:
        if metric == "precomputed" and is_neighbor_lists(X):
            X = read_neighbor_lists(X)
        matrix = FeatureEncoder.fit(X, metric)[1]
        rows, mass = np.arange(matrix.shape[0]), np.ones(matrix.shape[0])
        if metric != "precomputed":
            rows, mass = _sample(matrix, max(_SAMPLED_ROWS, _SAMPLED_A_PICK * count))
            matrix = matrix[rows]
        nodes = Nodes.build(robust_lists(matrix, options, threads), options, True, threads)
    mass = np.bincount(nodes.node_of, mass).astype(np.float64)
    picks = _medoids(nodes.graph, mass, count, threads)
    return rows[nodes.first_row[picks]].astype(np.intp)


def _sample(matrix: Matrix, size: int) -> tuple[Ints, Floats]:
    """Distinct rows that only their values choose, and how many rows each stands for."""
    _, rows, copies = np.unique(_core.distinct_ranks(matrix), return_index=True, return_counts=True)
    if len(rows) <= size:
        return rows, copies.astype(np.float64)
    # Priority sampling: a row with many copies is always in.
    priority = copies / (1 - np.random.default_rng(1).random(len(rows)))
    order = np.argpartition(-priority, size)
    return rows[order[:size]], np.maximum(copies[order[:size]], priority[order[size]])


def walk_coordinates(graph: NeighborGraph, threads: int) -> Floats:
    """Unit rows that are close where short random walks end alike."""
    points = np.empty((len(graph), _DIMENSIONS))
    points[graph.random_order] = np.random.default_rng(2).normal(size=points.shape)
    _smoothed(graph, points, _WALK_STEPS, threads)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _medoids(graph: NeighborGraph, mass: Floats, count: int, threads: int) -> Ints:
    """Of the clusters that k-means finds, in the graph's coordinates and the features together."""
    order = graph.random_order[graph.duplicate_of[graph.random_order] == graph.random_order]
    mass = np.bincount(graph.duplicate_of, mass)[order].astype(np.float64)
    if not 0 < count < len(order):
        return order[np.argsort(-mass, kind="stable")[:count]]
    points, own = (part[order] for part in _coordinates(graph, threads))
    # Few clusters depend most on the seeding, and are the cheapest to find again.
    starts = min(_MOST_STARTS, 1 + _RESTARTED_PICKS // count)
    runs = (_k_means(points, mass, count, seed, threads) for seed in range(starts))
    cluster = min(runs, key=lambda run: run[0])[1]
    means, sizes = _averaging(cluster, mass, count)
    central = np.argsort(np.square(own - (means @ own)[cluster]).sum(axis=1), kind="stable")
    found, first = np.unique(cluster[central], return_index=True)
    picks = order[central[first[np.argsort(-sizes[found], kind="stable")]]]
    if len(picks) < count:
        picks = np.append(picks, spread_rows(graph, graph.counts, picks, count - len(picks)))
    return picks


def _k_means(
    points: Floats, mass: Floats, count: int, seed: int, threads: int
) -> tuple[float, Ints]:
    """The sum of squares, and each point's cluster. KMeans would depend on the thread count."""
    first = slice(max(_SEEDING_ROWS, 3 * count))
    with one_blas_thread():
        centres, _ = kmeans_plusplus(
            points[first], count, sample_weight=mass[first], random_state=seed
        )
    for _ in range(_LLOYD_ROUNDS):
        nearest, distance = make_index(centres, "euclidean").query(points, 1, threads)
        means, sizes = _averaging(nearest[:, 0], mass, count)
        centres[sizes > 0] = (means @ points)[sizes > 0]
    return float((mass * distance[:, 0] ** 2).sum()), nearest[:, 0]


def _averaging(cluster: Ints, mass: Floats, count: int) -> tuple[Csr, Floats]:
    """The matrix that takes each cluster's mean, and the clusters' masses."""
    sizes = np.bincount(cluster, mass, count).astype(np.float64)
    entries = mass / sizes[cluster], (cluster, np.arange(len(cluster)))
    return sparse.csr_array(entries, (count, len(cluster))), sizes


def _coordinates(graph: NeighborGraph, threads: int) -> tuple[Floats, Floats]:
    """Smoothed features make the better clusters, and a row's own tell whether it is typical."""
    walks, space = walk_coordinates(graph, threads), feature_space(graph, threads)
    if space is None:
        return walks, walks
    smoothed = _smoothed(graph, space.points.astype(np.float64), _FEATURE_STEPS, threads)
    smoothed /= np.sqrt(space.variance(smoothed).sum()) or 1
    return np.hstack([smoothed, _WALK_WEIGHT * walks]), np.hstack([space.points, walks])


def _smoothed(graph: NeighborGraph, points: Floats, steps: int, threads: int) -> Floats:
    """In place, by a lazy walk."""
    for _ in range(steps):
        points += graph.average(points, WALK_SIGMA * graph.usual_sigma, threads)
        points /= 2
    return points
