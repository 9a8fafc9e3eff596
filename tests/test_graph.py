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
