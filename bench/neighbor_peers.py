"""Other libraries' neighbour searches. Each lists a row's k + 1 nearest rows, itself among them."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import faiss
import numpy as np
from pynndescent import NNDescent
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors
from sparse_dot_topn import sp_matmul_topn
from usearch.index import Index

from .data import Array
from .peers import THREADS


def flat(X: Array, k: int) -> Array:
    rows = X.astype(np.float32, copy=False)
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(rows)
    return index.search(rows, k + 1)[1]


def tree(X: Array, k: int) -> Array:
    return cKDTree(X).query(X, k + 1, workers=THREADS)[1]


def scikit_learn(X: Array, k: int, metric: str, algorithm: str) -> Array:
    search = NearestNeighbors(algorithm=algorithm, metric=metric, n_jobs=THREADS)
    return search.fit(X).kneighbors(X, k + 1)[1]


def top_products(X: Any, k: int) -> Array:
    rows = X.astype(np.float32)
    best = sp_matmul_topn(rows, rows.T.tocsr(), k + 1, sort=True, n_threads=THREADS)
    return best.indices[
        np.minimum(best.indptr[:-1, None] + np.arange(k + 1), best.indptr[1:, None] - 1)
    ]


def _batches(X: Array, deadline: float) -> Iterator[Array]:
    for batch in np.array_split(X, 20):
        if time.perf_counter() > deadline:
            raise TimeoutError
        yield batch


def nn_descent(X: Array, k: int, effort: int, deadline: float) -> Array:
    return NNDescent(X, n_neighbors=effort, n_jobs=THREADS).neighbor_graph[0][:, : k + 1]


def hnsw(X: Array, k: int, effort: int, deadline: float) -> Array:
    index = faiss.IndexHNSWFlat(X.shape[1], 16)
    index.hnsw.efConstruction, index.hnsw.efSearch = max(effort, 40), effort
    for batch in _batches(X, deadline):
        index.add(batch)
    return np.vstack([index.search(batch, k + 1)[1] for batch in _batches(X, deadline)])


def usearch(X: Array, k: int, effort: int, deadline: float) -> Array:
    index = Index(
        ndim=X.shape[1], metric="l2sq", expansion_add=max(effort, 40), expansion_search=effort
    )
    for batch in _batches(X, deadline):
        index.add(None, batch, threads=THREADS)
    found: list[Any] = [
        index.search(batch, k + 1, threads=THREADS).keys for batch in _batches(X, deadline)
    ]
    return np.vstack(found).astype(np.int64)


EXACT = {"faiss flat": flat, "cKDTree": tree}
# With the efforts to try: pynndescent's n_neighbors, and the others' search width.
APPROXIMATE: dict[str, tuple[Callable[[Array, int, int, float], Array], tuple[int, ...]]] = {
    "pynndescent": (nn_descent, (14, 17, 21, 26, 32, 40)),
    "faiss HNSW": (hnsw, (24, 48, 96, 192)),
    "usearch": (usearch, (24, 48, 96, 192)),
}
