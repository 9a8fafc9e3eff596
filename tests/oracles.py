"""Slow, plain references. Nothing here imports sigmapath."""

import itertools

import mpmath
import networkx as nx
import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist


def neighbor_mask(distances, k, mode):
    """Which pairs are edges. Ties go to the lower index."""
    n = len(distances)
    if mode == "complete":
        return ~np.eye(n, dtype=bool)
    order = np.argsort(distances + np.diag(np.full(n, np.inf)), axis=1, kind="stable")
    listed = np.zeros((n, n), dtype=bool)
    np.put_along_axis(listed, order[:, : min(k, n - 1)], True, axis=1)
    return listed & listed.T if mode == "mutual" else listed | listed.T


def joined(mask, distances):
    """Adds the shortest link between two components until one is left."""
    mask = mask.copy()
    while (found := connected_components(mask))[0] > 1:
        apart = np.where(found[1][:, None] != found[1], distances, np.inf)
        u, v = np.unravel_index(apart.argmin(), apart.shape)
        mask[u, v] = mask[v, u] = True
    return mask


def graph_lengths(X, k, mode="union", scaling=None, connect=False, metric="euclidean"):
    """A dense matrix of edge lengths, infinite where there is no edge."""
    distances = cdist(X, X, metric)
    mask = neighbor_mask(distances, k, mode)
    if connect:
        mask = joined(mask, distances)
    if scaling:
        scale = np.sort(distances, axis=1)[:, min(k, len(X) - 1)]
        distances = distances / np.sqrt(np.outer(scale, scale))
    return np.where(mask, distances, np.inf)


def dense(lengths):
    """The same form from a sparse matrix, whose stored zeros are edges."""
    entries = lengths.tocoo()
    matrix = np.full(lengths.shape, np.inf)
    matrix[entries.row, entries.col] = entries.data
    return matrix


def weights(lengths, sigma, unbounded=False):
    """In extended precision or, if `unbounded`, in mpmath numbers, which never underflow."""
    edge = np.isfinite(lengths)
    if not unbounded:
        result = np.zeros(lengths.shape, dtype=np.longdouble)
        result[edge] = np.exp(-((lengths[edge].astype(np.longdouble) / sigma) ** 2))
        return result
    result = np.zeros(lengths.shape, dtype=object)
    with mpmath.workdps(80):
        result[edge] = [mpmath.exp(-((mpmath.mpf(d) / float(sigma)) ** 2)) for d in lengths[edge]]
    return result


def eliminate(links, pull):
    """Solves the grounded Laplacian with no subtraction (Grassmann, Taksar and Heyman 1985).

    `pull[u, c]` is u's weight to class c. Rows that no class reaches come back as zeros.
    """
    links, pull = links.copy(), pull.copy()
    linked = links != 0
    degree = linked.sum(axis=1).astype(float)
    steps = []
    for _ in range(len(links)):
        u = int(degree.argmin())
        near = np.flatnonzero(linked[u])
        total = links[u, near].sum() + pull[u].sum()
        if total != 0:
            share = links[u, near] / total
            links[np.ix_(near, near)] += np.outer(share, links[u, near])
            pull[near] += np.outer(share, pull[u])
            steps.append((u, near, share, pull[u] / total))
        linked[np.ix_(near, near)] = True
        linked[near, near] = linked[near, u] = False
        degree[near] = linked[near].sum(axis=1)
        degree[u] = np.inf
    values = pull * 0
    for u, near, share, own in reversed(steps):
        values[u] = own + (share[:, None] * values[near]).sum(axis=0)
    return values


def _finish(values):
    values = values.astype(np.float64)
    values[~values.any(axis=1)] = 1 / values.shape[1]
    return values


def harmonic(lengths, y, sigma, class_mass=0, unbounded=False):
    """`y` holds 0..C-1, and -1 where unlabelled."""
    w = weights(lengths, sigma, unbounded)
    free = y < 0
    scores = (y[:, None] == np.arange(y.max() + 1)).astype(int).astype(w.dtype)
    values = eliminate(w[np.ix_(free, free)], w[np.ix_(free, ~free)] @ scores[~free])
    if class_mass:
        prior, mass = np.bincount(y[~free]) + 1, values.sum(axis=0)
        values = values * (prior / np.where(mass == 0, 1, mass)) ** class_mass
        total = values.sum(axis=1, keepdims=True)
        values = values / np.where(total == 0, 1, total)
    scores[free] = values
    return _finish(scores)


def delalleau(X, y, subset, sigma, k, mode, label_weight):
    rows = np.union1d(np.flatnonzero(y >= 0), subset)
    pull = label_weight * (y[rows, None] == np.arange(y.max() + 1)).astype(np.longdouble)
    inner = eliminate(weights(graph_lengths(X[rows], k, mode), sigma), pull)
    distances = cdist(X, X[rows])
    if mode != "complete":
        distances[distances > np.sort(distances, axis=1)[:, [k - 1]]] = np.inf
    w = weights(distances, sigma) * inner.any(axis=1)
    scores = w @ inner / np.maximum(w.sum(axis=1, keepdims=True), np.finfo(np.longdouble).tiny)
    scores[rows] = inner
    return _finish(scores)


def predictions(scores, reachable=None):
    """The first class within 1e-11 of the top, or -1 where unreachable."""
    first = (scores >= scores.max(axis=1, keepdims=True) - 1e-11).argmax(axis=1)
    return first if reachable is None else np.where(reachable, first, -1)


def reachable(lengths, y):
    component = connected_components(np.isfinite(lengths))[1]
    return np.isin(component, component[y >= 0])


def side_by_enumeration(lengths, y, sigma, label):
    """The smallest side of a minimum cut around one class, from all cuts."""
    w = weights(lengths, sigma)
    free = np.flatnonzero(y < 0)
    sides = np.tile(y == label, (2 ** len(free), 1))
    sides[:, free] = list(itertools.product([False, True], repeat=len(free)))
    u, v = np.nonzero(np.triu(np.isfinite(lengths)) & ((y < 0)[:, None] | (y < 0)))
    cut = sides[:, u] != sides[:, v]
    best = cut[(cut @ w[u, v]).argmin()]
    # Compare by the edges that differ, so that shared heavy edges do not hide light ones.
    while True:
        gain, cost = (best & ~cut) @ w[u, v], (cut & ~best) @ w[u, v]
        if not np.any(cost < gain * (1 - 1e-13)):
            return sides[cost <= gain * (1 + 1e-13)].all(axis=0)
        best = cut[np.argmax(np.where(cost < gain * (1 - 1e-13), gain - cost, 0))]


def side_by_max_flow(lengths, y, sigma, label):
    """The same from NetworkX's max-flow, in exact integers."""
    name = [u if y[u] < 0 else "in" if y[u] == label else "out" for u in range(len(y))]
    graph = nx.Graph()
    graph.add_nodes_from(name)
    w = weights(lengths, sigma, unbounded=True)
    unit = w[w != 0].min() / 2**60
    for u, v in zip(*np.nonzero(np.triu(np.isfinite(lengths))), strict=True):
        if name[u] != name[v]:
            earlier = graph.get_edge_data(name[u], name[v], {"capacity": 0})["capacity"]
            graph.add_edge(name[u], name[v], capacity=earlier + int(w[u, v] / unit))
    # NetworkX returns the smallest sink side.
    inside = nx.minimum_cut(graph, "out", "in")[1][1]
    return np.array([node in inside for node in name])


def normalized_cut(lengths, labels, sigma):
    weights = np.exp(-((lengths / sigma) ** 2))
    return sum(
        weights[labels == c][:, labels != c].sum() / weights[labels == c].sum() for c in set(labels)
    )


def spreading(lengths, y, sigma, alpha):
    w = np.exp(-((lengths / sigma) ** 2))
    root = w.sum(axis=1) ** -0.5
    given = y[:, None] == np.arange(y.max() + 1)
    scores = np.linalg.solve(np.eye(len(y)) - alpha * root[:, None] * w * root, given)
    return scores / scores.sum(axis=1, keepdims=True)


def poisson(lengths, y, sigma):
    """Each component on its own, with its constraint as one more equation."""
    w, given = np.exp(-((lengths / sigma) ** 2)), 1.0 * (y[:, None] == np.arange(y.max() + 1))
    scores, component = np.zeros_like(given), connected_components(np.isfinite(lengths))[1]
    for part in np.unique(component[y >= 0]):
        rows = component == part
        mean, degrees = given[rows & (y >= 0)].mean(axis=0), w[rows].sum(axis=1)
        matrix = np.diag(degrees) - w[np.ix_(rows, rows)] + np.outer(degrees, degrees)
        source = (given - mean)[rows] * (y[rows, None] >= 0)
        scores[rows] = mean if mean.max() == 1 else np.linalg.solve(matrix, source)
    return scores
