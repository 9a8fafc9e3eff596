"""Distances, weights and neighbour lists, and each passed for another."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import cosine_similarity, rbf_kernel
from sklearn.neighbors import NearestNeighbors, kneighbors_graph

from problems import blobs, digits
from sigmapath import GraphClassifier, neighbor_graph
from sigmapath._inputs.matrices import is_neighbor_lists, read_neighbor_lists, read_weights


def hollow(matrix):
    return matrix - np.diag(np.diag(matrix))


def adjacency(X):
    directed = kneighbors_graph(X, 8)
    return directed.maximum(directed.T)


def median_kernel(X, narrowing=1):
    return rbf_kernel(X, gamma=narrowing / np.median(cdist(X, X, "sqeuclidean")))


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.coo_array])
def test_own_graph(form):
    X, y, truth = blobs()
    D = cdist(X, X) * np.random.default_rng(0).uniform(1, 1.2, (100, 100))
    if form is not np.array:
        D[np.sort(D)[:, [8]] < D] = 0
    given = form(D)
    model = pickle.loads(pickle.dumps(GraphClassifier(metric="precomputed").fit(given, y)))
    assert_array_equal(model.transduction_, truth)
    assert (model.graph_.distances != model.graph_.distances.T).nnz == 0
    assert_array_equal(model.predict(form(cdist(X[[3, 70]] + 0.1, X))), [0, 1])
    assert_array_equal(given.toarray() if sparse.issparse(given) else given, D)


NOT_DISTANCES = {
    "adjacency": lambda X: adjacency(X).toarray(),
    "adjacency with loops": lambda X: adjacency(X).toarray() + np.eye(len(X)),
    "full adjacency": lambda X: hollow(1.0 * (cdist(X, X) < np.quantile(cdist(X, X), 0.8))),
    "chain": lambda X: nx.to_numpy_array(nx.path_graph(len(X))),
    "neighbours made dense": lambda X: kneighbors_graph(X, 8, mode="distance").toarray(),
    "one triangle": lambda X: np.triu(cdist(X, X)),
    "kernel": median_kernel,
    "narrow kernel": lambda X: median_kernel(X, 50),
    "hollow kernel": lambda X: hollow(median_kernel(X)),
    "hollow narrow kernel": lambda X: hollow(median_kernel(X, 20)),
    "sparse kernel": lambda X: sparse.csr_array(median_kernel(X) * (median_kernel(X) > 0.5)),
    "cosine similarity": cosine_similarity,
    "correlation": np.corrcoef,
    "inner products": lambda X: X @ X.T,
    "inverse distance": lambda X: hollow(1 / (1e-9 + cdist(X, X))),
}
DISTANCES = {
    "many duplicates": lambda X: cdist(*[X[np.arange(len(X)) % 3]] * 2),
    "all the same": lambda X: np.zeros((len(X), len(X))),
    "all equally far": lambda X: 1 - np.eye(len(X)),
    "hamming": lambda X: cdist(*[X[:, -3:] > X[:, -3:].mean(axis=0)] * 2, "hamming"),
    "hops": lambda X: np.minimum(shortest_path(adjacency(X), unweighted=True), 9),
    "rounded": lambda X: np.round(5 * cdist(X, X) / cdist(X, X).max()),
    "squared": lambda X: cdist(X, X, "sqeuclidean"),
    "saturated": lambda X: 1 - median_kernel(X, 20),
    "filled diagonal": lambda X: cdist(X, X) + 1e9 * np.eye(len(X)),
    "no structure": lambda X: np.random.default_rng(0).random((len(X), len(X))),
    "sparse network": adjacency,
    "sparse network with loops": lambda X: adjacency(X) + sparse.eye(len(X)),
    "float32 cosine": lambda X: 1 - cosine_similarity(X.astype(np.float32)),
}


@pytest.mark.parametrize("problem", [blobs(50), digits(100)], ids=["blobs", "digits"])
@pytest.mark.parametrize("kind", NOT_DISTANCES)
def test_weights_passed_as_distances(kind, problem):
    X, y, _ = problem
    matrix = NOT_DISTANCES[kind](X)
    with pytest.raises(ValueError, match="graph="):
        GraphClassifier(metric="precomputed").fit(matrix, y)
    with pytest.raises(ValueError, match="graph="):
        neighbor_graph(matrix, metric="precomputed")


@pytest.mark.parametrize("problem", [blobs(50), digits(100)], ids=["blobs", "digits"])
@pytest.mark.parametrize("kind", DISTANCES)
def test_odd_distances_are_accepted(kind, problem):
    assert len(neighbor_graph(DISTANCES[kind](problem[0]), metric="precomputed")) == 100


def test_rounding_below_zero():
    X, y, _ = digits(100)
    D = 1 - cosine_similarity(X)
    assert D.min() < 0
    model = GraphClassifier(metric="precomputed").fit(D, y)
    clean = GraphClassifier(metric="precomputed").fit_predict(np.maximum(D, 0), y)
    assert_array_equal(model.transduction_, clean)
    assert_array_equal(model.predict(D), clean)
    assert D.min() < 0


def test_block_sparse_distances():
    X, y, _ = blobs()
    D = kneighbors_graph(X, 8, mode="distance")
    model = GraphClassifier(metric="precomputed").fit(D, y)
    for call in (lambda B: model.fit(B, y), model.predict):
        with pytest.raises(ValueError, match="BSR"):
            call(D.tobsr((2, 2)))


@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_other_arrays():
    X, y, _ = blobs()
    expected = GraphClassifier().fit(X, y).label_distributions_
    for form in (np.asmatrix(X), pd.DataFrame(X).astype(pd.SparseDtype(float, 0))):
        assert_allclose(GraphClassifier().fit(form, y).predict_proba(form), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.array([["2020-01-01"], ["NaT"]], "datetime64[D]"), "row 1, column 0"),
        (pd.DataFrame({"day": pd.to_datetime(["2020-01-01", None])}), "column 'day'"),
        (pd.DataFrame({"a": [1, 2], "b": pd.array([1, None], "Int64")}), "row 1, column 'b'"),
        (pa.table({"size": [1, 2], "island": ["x", "y"]}), "column 'island' holds text"),
        (pa.table({"size": [1.0, None]}), "row 1, column 'size'"),
    ],
)
def test_the_bad_column_is_named(X, message):
    with pytest.raises(ValueError, match=message):
        neighbor_graph(X)


DIRECTED = np.array([[5, 2, 0, 0], [3, 0, 0, 0], [0, 0.5, 0, 0], [0, 0, 0, 0]])
UNDIRECTED = np.array([[0, 3, 0, 0], [3, 0, 0.5, 0], [0, 0.5, 0, 0], [0, 0, 0, 0]])


@pytest.mark.parametrize(
    "form",
    [
        np.array,
        np.ndarray.tolist,
        pd.DataFrame,
        sparse.coo_matrix,
        sparse.lil_array,
        lambda A: sparse.bsr_array(A, blocksize=(2, 2)),
        lambda A: nx.relabel_nodes(nx.DiGraph(A), dict(enumerate("zyxw"))),
    ],
)
def test_weights(form):
    weights = read_weights(form(DIRECTED))
    assert_array_equal(weights.toarray(), UNDIRECTED)
    assert weights.nnz == 4
    assert not is_neighbor_lists(form(DIRECTED))


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ([[0, -1], [1, 0]], "negative weight at row 0, column 1"),
        (sparse.csr_array([[0, 1], [np.nan, 0]]), "graph contains NaN at row 1"),
        ([[0, 1], [1, 2], [2, 0]], "list of edges"),
        (nx.Graph(), "no nodes"),
        (cdist(*[blobs()[0]] * 2), "metric='precomputed'"),
    ],
)
def test_bad_weights(graph, message):
    with pytest.raises(ValueError, match=message):
        read_weights(graph)


def test_a_hollow_kernel_is_weights():
    kernel = hollow(median_kernel(blobs()[0]))
    assert_allclose(read_weights(kernel).toarray(), kernel)


def test_neighbor_lists():
    X = blobs(15)[0]
    expected = kneighbors_graph(X, 4, mode="distance").toarray()
    search = NearestNeighbors(n_neighbors=4).fit(X)
    distance, index = search.kneighbors()
    padded = np.c_[index, np.full((30, 2), -1)], np.c_[distance, np.full((30, 2), 3.4e38)]
    for pair in [(index, distance), search.kneighbors(X, 5)[::-1], padded]:
        assert is_neighbor_lists(pair)
        assert_allclose(read_neighbor_lists(pair).toarray(), expected)
    D = cdist(X, X)
    near = KDTree(X).query(X, 30, distance_upper_bound=1)[::-1]
    assert_allclose(read_neighbor_lists(near).toarray(), D * (D < 1))
    assert read_neighbor_lists(([[1], [0]], [[0.0], [0.0]])).nnz == 2
    for pair, message in [
        ((distance, index), "swapped"),
        ((distance, index.astype(float)), "swapped"),
        ((index + 2, distance), "rows from 0 to 29"),
        ((index, distance[:, :2]), "one shape"),
        ((index, -distance), "negative"),
        ((index, np.exp(-distance)), "similarities"),
    ]:
        with pytest.raises(ValueError, match=message):
            read_neighbor_lists(pair)
