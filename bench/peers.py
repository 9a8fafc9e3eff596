"""Other libraries, called as their own users would call them."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import approx_chol
import graphlearning
import maxflow
import numpy as np
import pyamg
from joblib import cpu_count
from scipy import sparse
from scipy.sparse.linalg import cg, splu
from sklearn.model_selection import StratifiedKFold

from .data import Array

THREADS = int(os.environ.get("OMP_NUM_THREADS") or cpu_count())

# Poisson learning diverges on a graph with several components, and would run 100,000 steps there.
graphlearning.utils.conjgrad = partial(graphlearning.utils.conjgrad, max_iter=2000)


def harmonic_system(lengths: Any, y: Array, sigma: float) -> tuple[Any, Array]:
    """The grounded Laplacian and its right-hand sides."""
    weights = lengths.copy()
    weights.data = np.exp(-((weights.data / sigma) ** 2))
    rows = weights[y < 0]
    matrix = sparse.diags_array(rows.sum(axis=1)) - rows[:, y < 0]
    return sparse.csr_matrix(matrix), rows[:, y >= 0] @ np.eye(y.max() + 1)[y[y >= 0]]


PRECONDITIONERS: dict[str, Callable[[Any], Any]] = {
    "approx-chol": approx_chol.factorize,
    "SciPy CG": lambda A: sparse.diags_array(1 / A.diagonal()),
    "PyAMG": lambda A: pyamg.ruge_stuben_solver(A).aspreconditioner(),
}


def cg_scores(
    name: str, lengths: Any, y: Array, sigma: float, rtol: float, patience: float = np.inf
) -> Array:
    deadline = time.perf_counter() + patience

    def watch(_: Array) -> None:
        if time.perf_counter() > deadline:
            raise TimeoutError

    matrix, rhs = harmonic_system(lengths, y, sigma)
    preconditioner = PRECONDITIONERS[name](matrix)
    with ThreadPoolExecutor(THREADS) as pool:
        columns = pool.map(
            lambda b: cg(matrix, b, rtol=rtol, M=preconditioner, callback=watch)[0], rhs.T
        )
        return np.column_stack(list(columns))


def lu_grid_losses(lengths: Any, y: Array, truth: Array, sigmas: Array) -> list[float]:
    """One sparse LU solve at each σ, with SuperLU's settings for symmetric matrices."""

    def loss(sigma: float) -> float:
        matrix, rhs = harmonic_system(lengths, y, sigma)
        lu = splu(matrix.T, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
        return float(np.mean(lu.solve(rhs).argmax(axis=1) != truth[y < 0]))

    serial = len(y) < 1000  # there, SciPy's Python overhead makes threads slower
    with ThreadPoolExecutor(THREADS) as pool:
        return list(map(loss, sigmas) if serial else pool.map(loss, sigmas))


def pymaxflow_cut(upper: Any, y: Array, sigma: float) -> Array:
    weights = np.exp(-((upper.data / sigma) ** 2))
    network = maxflow.Graph[float](len(y), len(weights))
    nodes = network.add_nodes(len(y))
    network.add_edges(upper.row, upper.col, weights, weights)
    network.add_grid_tedges(nodes, 1e9 * (y == 0), 1e9 * (y == 1))
    network.maxflow()
    return network.get_grid_segments(nodes)


def graphlearning_graph(X: Array) -> Any:
    return graphlearning.weightmatrix.knn(X, 10)


def graphlearning_labels(method: str, weights: Any, y: Array) -> Array:
    given = np.flatnonzero(y >= 0)
    return getattr(graphlearning.ssl, method)(weights).fit_predict(given, y[given])


def graphlearning_grid(X: Array, y: Array) -> Array:
    """Laplace learning with the best of 8 bandwidths by 5 folds, on one neighbour search."""
    index, distance = graphlearning.weightmatrix.knnsearch(X, 11)
    given = np.flatnonzero(y >= 0)
    folds = list(StratifiedKFold(5).split(given, y[given]))

    def graph(width: float) -> Any:
        # GraphLearning's own kernel at width 0.5. Its argument for other kernels fails in 1.7.5.
        values = np.exp(-((distance[:, 1:] / distance[:, -1:] / width) ** 2))
        directed = sparse.csr_matrix(
            (values.ravel(), index[:, 1:].ravel(), np.arange(len(X) + 1) * 10), (len(X), len(X))
        )
        return (directed + directed.T) / 2

    def right(weights: Any) -> int:
        total = 0
        for _, held in folds:
            partial = y.copy()
            partial[given[held]] = -1
            total += np.sum(
                graphlearning_labels("laplace", weights, partial)[given[held]] == y[given[held]]
            )
        return total

    return graphlearning_labels("laplace", max(map(graph, np.geomspace(0.25, 2, 8)), key=right), y)
