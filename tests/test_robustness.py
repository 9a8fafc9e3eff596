"""Odd rows, repeated rows, row order and second batches must not capture the default graph."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfTransformer

from problems import DISTURBANCES, digits, hide, topics
from sigmapath import GraphClassifier, Harmonic, Instance, neighbor_graph


def accuracy(model, y, truth):
    return np.mean((model.transduction_[: len(y)] == truth)[y < 0])


def confidence(model, rows):
    return model.label_distributions_[rows].max(axis=1)


def padded(y, n):
    return np.append(y, np.full(n - len(y), -1))


def test_empty_documents():
    rng = np.random.default_rng(0)
    truth = np.arange(5000) % 5
    counts = rng.poisson(np.where(np.arange(2000) % 5 == truth[:, None], 0.06, 0.01))
    X = TfidfTransformer().fit_transform(sparse.csr_array(counts))
    y = hide(truth, 10, rng)
    model = GraphClassifier().fit(sparse.vstack([X, sparse.csr_array((10, 2000))]), padded(y, 5010))
    assert accuracy(model, y, truth) > 0.99
    assert confidence(model, slice(5000, None)).max() < 0.6
    assert_array_equal(
        model.predict_proba(sparse.csr_array((1, 2000))), model.label_distributions_[-1:]
    )
    assert np.mean(model.predict(X[:300] * 1.01) == truth[:300]) > 0.98


@pytest.mark.parametrize(("count", "noise"), [(1, 0), (10, 0), (30, 1e-3), (300, 1e-3), (40, 0.02)])
@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_rows_near_everything(count, noise, metric):
    X, y, truth = topics(1000)
    odd = X.mean(axis=0) + noise * np.random.default_rng(1).normal(size=(count, X.shape[1]))
    both = np.vstack([X, odd])
    form = (lambda rows: rows) if metric == "euclidean" else (lambda rows: cdist(rows, rows))
    clean = GraphClassifier(metric=metric).fit(form(X), y)
    model = GraphClassifier(metric=metric).fit(form(both), padded(y, len(both)))
    assert accuracy(model, y, truth) > accuracy(clean, y, truth) - 0.02 > 0.85
    assert np.median(confidence(model, slice(1000, None))) < 0.6
    assert_array_equal(model.predict(form(both)), model.transduction_)


def test_discrete_features():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=20_000)
    values = np.where(
        rng.random((20_000, 5)) < 0.55, truth[:, None], rng.integers(5, size=(20_000, 5))
    )
    y = np.where(np.arange(20_000) < 60, truth, -1)
    model = GraphClassifier().fit(np.eye(5)[values].reshape(-1, 25), y)
    assert accuracy(model, y, truth) >= 0.84


def test_tied_distances_and_row_order():
    rng = np.random.default_rng(0)
    truth = np.sort(rng.integers(3, size=20_000))
    X = rng.random((20_000, 12)) < np.where(np.arange(12) % 3 == truth[:, None], 0.8, 0.25)
    y, order = hide(truth, 20, rng), rng.permutation(20_000)
    in_order, shuffled = GraphClassifier().fit(X, y), GraphClassifier().fit(X[order], y[order])
    assert_array_equal(in_order.label_distributions_[order], shuffled.label_distributions_)
    assert accuracy(in_order, y, truth) > 0.8
    rescaled = GraphClassifier().fit(X * 0.1 + 0.7, y)
    assert np.mean(rescaled.transduction_ == in_order.transduction_) > 0.995


@pytest.mark.parametrize(
    ("copies", "noise"), [(20, 1e-3), (3, 1e-3), (20, 0.05), (6, 0.05), (15, 0.2)]
)
def test_near_copies(copies, noise):
    X, _, truth = digits(500, range(10))
    rng = np.random.default_rng(0)
    X = np.repeat(PCA(30, svd_solver="full").fit_transform(X), copies, axis=0)
    X, truth = X + noise * rng.normal(size=X.shape), np.repeat(truth, copies)
    y = hide(truth, 8, rng)
    model = GraphClassifier().fit(X, y)
    right = accuracy(model, y, truth)
    assert right > 0.85
    assert noise > 0.1 or model.diagnostics_["n_duplicates"] > 0.95 * (copies - 1) * 500
    assert model.estimated_accuracy_ == pytest.approx(right, abs=0.1)
    assert confidence(model, y < 0).mean() == pytest.approx(right, abs=0.1)
    assert_array_equal(model.predict(X), model.transduction_)


@pytest.mark.parametrize("labeler", [None, Harmonic()], ids=repr)
def test_copies_share_a_fold(labeler):
    estimates = []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(300, 10)), padded(rng.integers(2, size=40), 300)
        model = GraphClassifier(labeler=labeler).fit(np.vstack([X, X[:40]]), np.append(y, y[:40]))
        estimates.append(model.estimated_accuracy_)
    assert np.mean(estimates) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("shift", [6, 8, 10, 100, 1000])
@pytest.mark.parametrize("labelled", [30, 300])
def test_a_batch_with_no_label(shift, labelled):
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 3
    X = 4 * np.eye(3, 10)[truth] + rng.normal(size=(600, 10))
    X[300:, -1] += shift
    model = GraphClassifier().fit(X, np.where(np.arange(600) < labelled, truth, -1))
    assert np.mean(model.transduction_[300:] == truth[300:]) >= 0.9


@pytest.mark.parametrize("labeler", [None, Harmonic()], ids=repr)
def test_known_shares_apply_to_the_final_labels(labeler):
    rng = np.random.default_rng(0)
    truth = np.repeat([0, 1], [900, 100])
    X = rng.normal(size=(1000, 30)) + 2.5 * np.eye(1, 30) * truth[:, None]
    model = GraphClassifier(labeler=labeler, class_prior={0: 0.9, 1: 0.1}).fit(
        X, hide(truth, 10, rng)
    )
    assert model.transduction_.mean() == pytest.approx(0.1, abs=0.01)


def test_a_prior_that_is_a_little_off_does_not_tip_a_clean_cluster():
    X, y, truth = digits(340, (0, 1), 5)
    assert accuracy(GraphClassifier(class_prior=[0.47, 0.53]).fit(X, y), y, truth) > 0.96


@pytest.mark.parametrize("search", ["exact", "approximate"])
@pytest.mark.parametrize("value", [1e30, 9.97e36])
def test_a_fill_value(search, value):
    X, y, truth = digits(1797, range(10), 5)
    clean = accuracy(GraphClassifier(search=search).fit(X, y), y, truth)
    X[np.flatnonzero(y < 0)[0], 20] = value
    assert accuracy(GraphClassifier(search=search).fit(X, y), y, truth) > clean - 0.01


def test_equal_edges_all_count():
    rng = np.random.default_rng(0)
    truth = np.repeat(np.arange(3), 300)
    edges = np.triu(rng.random((900, 900)) < np.where(truth[:, None] == truth, 0.12, 0.02), 1)
    y = hide(truth, 10, rng)
    model = GraphClassifier(metric="precomputed").fit(sparse.csr_array(1.0 * (edges | edges.T)), y)
    assert model.diagnostics_["n_edges"] == edges.sum()
    assert accuracy(model, y, truth) > 0.97


def test_one_tie_rule():
    X, y = np.column_stack(np.divmod(np.arange(9), 3)), np.array([0, *[-1] * 7, 1])
    assert_array_equal(
        GraphClassifier(1, labeler=Harmonic()).fit_predict(X, y),
        Instance(neighbor_graph(X), y).predict(1),
    )


def test_the_graph_of_a_model_has_a_node_for_every_row():
    X, y, _ = digits(200)
    X[150:] = X[:50]
    y[150:] = -1
    model = GraphClassifier().fit(X, y)
    lengths = model.graph_.distances
    assert model.diagnostics_["n_duplicates"] == 50
    assert_array_equal(lengths[150:].indices, np.arange(50))
    assert_array_equal(lengths[150:].data, 0)
    distinct = GraphClassifier().fit(X[:150], y[:150])
    assert_allclose(lengths[:150, :150].toarray(), distinct.graph_.distances.toarray())


@pytest.mark.parametrize("disturbance", DISTURBANCES)
@pytest.mark.parametrize("problem", ["digits", "topics"])
def test_disturbances_leave_the_other_rows_alone(problem, disturbance):
    loss = []
    for seed in range(3):
        X, y, truth = topics(700, seed) if problem == "topics" else digits(700, range(10), 5, seed)
        changed, source = DISTURBANCES[disturbance](X, np.random.default_rng(seed))
        own = np.unique(source[::-1], return_index=True)[1][-len(X) :]
        own = len(source) - 1 - own
        labels = np.full(len(source), -1)
        labels[own] = y
        found = GraphClassifier().fit_predict(changed, labels)[own]
        loss.append(
            accuracy(GraphClassifier().fit(X, y), y, truth) - np.mean((found == truth)[y < 0])
        )
    assert np.mean(loss) < 0.02
