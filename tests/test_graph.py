import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

import oracles
from problems import blobs, digits
from sigmapath import neighbor_graph


def assert_same_graph(graph, expected, rtol=1e-12):
    assert_allclose(oracles.dense(graph.distances), expected, rtol=rtol)


def shapes(name, rng):
    return {
        "line": lambda: rng.random((2500, 1)),
        "plane": lambda: rng.random((2500, 3)),
        "decaying": lambda: rng.normal(size=(2500, 45)) * 0.8 ** np.arange(45),
        "isotropic": lambda: rng.normal(size=(2500, 70)),
        "wide": lambda: rng.normal(size=(1100, 8)) @ rng.normal(size=(8, 300)),
        "integer ties": lambda: rng.integers(0, 3, (2500, 6)).astype(float),
        "binary ties": lambda: rng.integers(0, 2, (2500, 60)).astype(np.float32),
        "far clusters": lambda: rng.normal(size=(1500, 9)) + 1e7 * rng.integers(0, 3, (1500, 1)),
        "outlier": lambda: np.vstack([rng.normal(size=(1200, 9)), np.full(9, 1e30)]),
        "rank one": lambda: np.outer(rng.random(1200), np.arange(12.0)),
        "identical": lambda: np.ones((1100, 7)),
        "below a 16-bit step": lambda: (
            rng.normal(size=(1500, 33)) + 3e4 * rng.normal(size=(9, 33))[rng.integers(9, size=1500)]
        ),
        "norms over decades": lambda: (
            rng.normal(size=(2500, 5)) * 10 ** rng.uniform(-35, 0, (2500, 1))
        ),
        # Equal columns round the same way, so their errors add up. Too few rows to be rotated.
        "equal columns": lambda: np.column_stack(
            [np.arange(999) % 3, np.outer(rng.random(999), np.full(400, 0.02))]
        ),
        "on the axes": lambda: np.eye(40)[rng.integers(40, size=2500)] * rng.normal(size=(2500, 1)),
    }[name]()


@pytest.mark.parametrize(
    "name",
    [
        "line",
        "plane",
        "decaying",
        "isotropic",
        "wide",
        "integer ties",
        "binary ties",
        "far clusters",
        "outlier",
        "rank one",
        "identical",
        "below a 16-bit step",
        "norms over decades",
        "equal columns",
        "on the axes",
    ],
)
def test_neighbours_equal_brute_force(name):
    X = shapes(name, np.random.default_rng(1))
    graph = neighbor_graph(X, 7, scaling=None, connect=False)
    assert_same_graph(graph, oracles.graph_lengths(X, 7))


@pytest.mark.parametrize("mode", ["union", "mutual", "complete"])
@pytest.mark.parametrize("scaling", [None, "local"])
@pytest.mark.parametrize("connect", [False, True])
def test_modes_scaling_and_links(mode, scaling, connect):
    X = blobs(40, 5)[0]
    graph = neighbor_graph(X, 3, mode=mode, scaling=scaling, connect=connect)
    assert_same_graph(graph, oracles.graph_lengths(X, 3, mode, scaling, connect))
    assert (graph.distances != graph.distances.T).nnz == 0
    assert graph.n_links == (graph.n_components - 1 if connect else 0)


def test_links_are_the_shortest_in_a_large_graph():
    X = blobs(200, 7, spread=0.5)[0]
    assert_same_graph(neighbor_graph(X, 4, scaling=None), oracles.graph_lengths(X, 4, connect=True))


@pytest.mark.parametrize("metric", ["cosine", "cityblock", "chebyshev", "correlation"])
def test_other_metrics(metric):
    X = digits(120)[0]
    expected = oracles.graph_lengths(X, 2, "mutual", None, True, metric)
    assert_same_graph(
        neighbor_graph(X, 2, mode="mutual", scaling=None, metric=metric), expected, 1e-9
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok"])
def test_sparse_features(metric, form):
    rng = np.random.default_rng(0)
    X = rng.random((90, 40)) * (rng.random((90, 40)) < 0.3)
    graph = neighbor_graph(sparse.coo_array(X).asformat(form), 2, mode="mutual", metric=metric)
    assert_same_graph(graph, oracles.graph_lengths(X, 2, "mutual", "local", True, metric), 1e-9)


def test_precomputed_distances_match_features():
    X = blobs(30, 3)[0]
    D = cdist(X, X)
    assert_same_graph(
        neighbor_graph(D, 4, metric="precomputed"),
        oracles.graph_lengths(X, 4, "union", "local", True),
    )
    for stored in (sparse.csr_array(np.triu(D)), sparse.csr_matrix(D * (np.sort(D)[:, [6]] >= D))):
        graph = neighbor_graph(stored, 4, metric="precomputed", connect=False)
        assert_same_graph(graph, oracles.graph_lengths(X, 4, "union", "local"))


@pytest.mark.parametrize("factor", [1e-200, 1e-6, 1e140])
def test_units_do_not_matter(factor):
    X = digits(100)[0]
    assert_same_graph(
        neighbor_graph(X * factor), oracles.graph_lengths(X, 10, "union", "local", True), 1e-9
    )


def test_duplicates_keep_a_positive_scale():
    X = np.vstack([np.zeros((12, 2)), np.random.default_rng(0).normal(size=(20, 2))])
    distances = neighbor_graph(X).distances
    assert np.isfinite(distances.data).all()
    assert connected_components(np.isfinite(oracles.dense(distances)))[0] == 1


def test_graph_is_safe_from_later_changes():
    X = digits(50)[0]
    graph = neighbor_graph(X)
    before = graph.distances.toarray()
    graph.distances.indices[:] = 10**6
    X[:] = 0
    assert_array_equal(graph.distances.toarray(), before)
    assert graph.features.any()


def test_approximate_search_finds_nearly_every_edge():
    X = digits(1797, range(10))[0] + 1e6
    exact = neighbor_graph(X, scaling=None).distances
    approximate = neighbor_graph(X, scaling=None, search="approximate").distances
    assert (
        neighbor_graph(X, scaling=None, search="approximate", n_jobs=1).distances != approximate
    ).nnz == 0
    assert (exact.multiply(approximate)).nnz > 0.99 * exact.nnz
    entries = approximate.tocoo()
    assert_allclose(entries.data, np.linalg.norm(X[entries.row] - X[entries.col], axis=1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors"),
        ({"n_neighbors": 2.5}, "n_neighbors"),
        ({"mode": "both"}, "mode"),
        ({"scaling": "global"}, "scaling"),
        ({"metric": "nope"}, "metric"),
        ({"metric": "precomputed"}, "square"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"search": "approximate", "metric": "manhattan"}, "approximate"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        neighbor_graph(np.ones((5, 2)), **options)
