"""The user's own graph."""

import pickle

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.neighbors import NearestNeighbors

import oracles
from problems import digits, hide
from sigmapath import GraphClassifier, Harmonic, Instance, Poisson, neighbor_graph


def network(seed=0):
    rng = np.random.default_rng(seed)
    truth = np.arange(240) % 3
    edges = np.triu(rng.random((240, 240)) < np.where(truth[:, None] == truth, 0.15, 0.01), 1)
    weights = edges * rng.lognormal(0, 0.5, edges.shape)
    return weights + weights.T, hide(truth, 5, rng), truth


FORMS = {
    "dense": np.array,
    "sparse": sparse.coo_matrix,
    "directed": lambda W: sparse.csr_array(np.triu(W)),
    "with loops": lambda W: W + np.eye(len(W)),
    "in other units": lambda W: W * 1e-30,
    "networkx": nx.from_numpy_array,
    "networkx, directed": lambda W: nx.from_numpy_array(np.tril(W), create_using=nx.DiGraph),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("sigma", [1, 0.5])
def test_sigma_is_a_power_of_the_weights(form, sigma):
    W, y, _ = network()
    graph = GraphClassifier(sigma, labeler=Harmonic()).fit(None, y, graph=FORMS[form](W)).graph_
    assert_allclose(graph.weights(sigma).toarray(), (W / W.max()) ** (1 / sigma**2))
    free, powered = y < 0, W ** (1 / sigma**2)
    expected = oracles.eliminate(
        powered[free][:, free], powered[free][:, ~free] @ np.eye(3)[y[~free]]
    )
    assert_allclose(Instance(graph, y).scores(sigma)[free], expected, atol=1e-6)


@pytest.mark.parametrize("labeler", [None, Poisson()], ids=repr)
@pytest.mark.parametrize("weighted", [True, False])
def test_a_network_alone(labeler, weighted):
    W, y, truth = network()
    W[:, -1] = W[-1] = 0
    y[-1] = -1
    model = GraphClassifier(labeler=labeler).fit(None, y, graph=W if weighted else W > 0)
    model = pickle.loads(pickle.dumps(model))
    assert np.mean(model.transduction_ == truth) > 0.95
    assert_array_equal(np.flatnonzero(model.unreachable_), [239])
    assert weighted or model.sigma_ == 1
    assert np.all(y[model.suggest(5)] == -1)
    assert_array_equal(model.transduction_, model.refit(y).transduction_)
    with pytest.raises(ValueError, match="weights alone"):
        model.predict(W)


def test_a_network_with_features_predicts_new_rows():
    W, y, truth = network()
    X, new = 5 * np.eye(3, 6)[truth] + np.random.default_rng(1).normal(size=(2, 240, 6))
    model = GraphClassifier().fit(X, y, graph=W)
    assert model.diagnostics_["n_edges"] == np.count_nonzero(W) // 2
    assert_array_equal(model.predict(X), model.transduction_)
    assert model.score(new, truth) > 0.95
    with pytest.raises(ValueError, match="rows"):
        model.fit(X[:-1], y, graph=W)


def test_a_neighbor_graph_is_used_as_it_is():
    X, y, _ = digits(150, (1, 8, 9))
    graph = neighbor_graph(X, 7)
    given = GraphClassifier(labeler=Harmonic()).fit(None, y, graph=graph)
    built = GraphClassifier(n_neighbors=7, labeler=Harmonic()).fit(X, y)
    assert given.graph_ is graph
    assert_array_equal(given.predict_proba(X + 0.1), built.predict_proba(X + 0.1))


@pytest.mark.parametrize("with_self", [False, True])
def test_the_result_of_a_neighbour_search(with_self):
    X, y, truth = digits(200, (1, 8, 9), 10)
    distances, indices = (
        NearestNeighbors().fit(X).kneighbors(X if with_self else None, 12 + with_self)
    )
    model = GraphClassifier().fit(None, y, graph=(indices, distances))
    expected = oracles.graph_lengths(X, 12, "union", "local")
    assert_allclose(oracles.dense(model.graph_.distances), expected, rtol=1e-6)
    assert np.mean(model.transduction_ == truth) > 0.85
    graph = neighbor_graph((indices, distances), 12, metric="precomputed")
    assert_allclose(oracles.dense(graph.distances), expected, rtol=1e-6)
    as_X = GraphClassifier(metric="precomputed").fit((indices, distances), y)
    assert np.mean(as_X.transduction_ == truth) > 0.85


def test_links_to_new_rows():
    X, _, _ = digits(100)
    links = neighbor_graph(X[:90], 4, scaling=None).links(X[88:])
    distances = np.linalg.norm(X[88:, None] - X[:90], axis=2)
    assert_array_equal(links.rows, np.argsort(distances)[:, :4])
    assert_allclose(links.lengths, np.sort(distances)[:, :4])
    assert_array_equal(links.copy_of, [88, 89] + [-1] * 10)


@pytest.mark.parametrize(("value", "message"), [(-1, "negative weight"), (np.nan, "NaN")])
def test_bad_weights(value, message):
    W, y, _ = network()
    W[3, 4] = value
    with pytest.raises(ValueError, match=message):
        GraphClassifier().fit(None, y, graph=W)
