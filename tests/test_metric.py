import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse
from sklearn.base import clone

import oracles
from problems import blobs, hide
from sigmapath import GraphClassifier, Harmonic, learn_graph
from sigmapath._inputs.labels import read_labels
from sigmapath._online import adjoint
from sigmapath._online.episodes import Sample, halves


def masked(seed, n=120, turned=False):
    """Four classes in two columns, under four columns of noise. Each seed has its own classes."""
    rng = np.random.default_rng(seed)
    truth, X = np.arange(n) % 4, rng.normal(size=(n, 6))
    angles = truth * np.pi / 2 + seed
    X[:, :2] = 0.15 * X[:, :2] + 0.6 * np.column_stack([np.cos(angles), np.sin(angles)])
    if turned:
        X = X @ np.linalg.qr(np.random.default_rng(0).normal(size=(6, 6)))[0]
    return X, hide(truth, 1, rng), truth


def error(params, datasets):
    model = GraphClassifier(**params)
    return np.mean([(model.fit_predict(X, y) != t)[y < 0].mean() for X, y, t in datasets])


@pytest.fixture(scope="module")
def best():
    return learn_graph((masked(seed, turned=True) for seed in range(3)), [6, 10], learn_metric=True)


def test_the_gradient_matches_differences_of_an_oracle():
    rng = np.random.default_rng(0)
    X, truth = rng.normal(size=(40, 3)), np.arange(40) % 3
    y = hide(truth, 2, rng)

    def loss(matrix):
        lengths = oracles.graph_lengths(
            X @ matrix.reshape(3, 3), adjoint.NEIGHBORS, "union", "local", False
        )
        scores = np.asarray(oracles.harmonic(lengths, y, adjoint.SIGMA), float)[y < 0]
        odds = (scores / scores.mean(axis=0) + adjoint.FLOOR) ** adjoint.SHARPNESS
        return -np.log(odds[np.arange(34), truth[y < 0]] / odds.sum(axis=1)).mean()

    matrix = np.eye(3) + rng.normal(size=(3, 3)) / 4
    value, pull = adjoint.loss_and_gradient(X @ matrix, truth, y >= 0, 1e-12)
    expected = optimize.approx_fprime(matrix.ravel(), loss, 1e-7).reshape(3, 3)
    assert value == pytest.approx(loss(matrix))
    assert np.abs(expected).max() > 0.05
    assert_allclose(X.T @ (pull @ (X @ matrix)), expected, atol=1e-5)


def test_the_metric_carries_over_to_new_classes(best):
    new = [masked(seed, turned=True) for seed in range(10, 14)]
    assert best.params["labeler"] is None
    assert error(best.params, new) < 0.3 * error({}, new)


def test_the_classifier_keeps_the_metric(best):
    X, y, _ = masked(10, turned=True)
    model = clone(GraphClassifier(**best.params)).fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(copy.predict_proba(X + 0.01), model.predict_proba(X + 0.01))
    assert_array_equal(copy.refit(y).transduction_, model.predict(X))
    assert_allclose(best.projection.transform(X), X @ best.projection.matrix, atol=1e-12)
    with pytest.raises(ValueError, match="changed since fit"):
        copy.set_params(projection=None).refit(y)


def test_the_curves_are_those_of_the_projected_rows():
    datasets = [masked(0, 160)]
    best = learn_graph(datasets, [4, 8], labeler=Harmonic(), learn_metric=True)
    assert best.projection is not None
    assert error(best.params, datasets) == pytest.approx(best.loss)


def test_no_change_wins_where_there_is_nothing_to_learn():
    best = learn_graph([blobs(30, 4, seed=seed) for seed in range(2)], 5, learn_metric=True)
    assert best.projection is None
    assert "projection" not in best.params
    assert best.params["sigma"] == "auto"


@pytest.mark.parametrize("renamed", [False, True])
def test_halves_share_no_class(renamed):
    rng = np.random.default_rng(0)
    samples = []
    for _ in range(6):
        places = rng.permutation(12)[:8]
        truth = np.repeat(np.arange(8) if renamed else places, 10)
        X = np.eye(12)[np.repeat(places, 10)] + rng.normal(size=(80, 12)) * 1e-6
        labels = read_labels(truth, 80, -1)
        samples.append(Sample.of(X, labels, labels.codes))
    first, second = (
        {place for part in half for place in part.points.argmax(axis=1)} for half in halves(samples)
    )
    assert len(first) > 3 < len(second)
    # By place, the class at the median may fall on both sides.
    assert len(first & second) <= renamed


@pytest.mark.filterwarnings("ignore")
def test_dask_and_row_order_change_nothing(best):
    backwards = [tuple(part[::-1] for part in masked(seed, turned=True)) for seed in range(3)]
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with (
        LocalCluster(n_workers=1, **options) as cluster,
        Client(cluster),
        joblib.parallel_config(backend="dask"),
    ):
        other = learn_graph(backwards, [6, 10], learn_metric=True)
    assert other.projection == best.projection
    assert other.sigma == pytest.approx(best.sigma)


def test_tables_whose_levels_differ():
    def table(seed):
        X, y, truth = masked(seed)
        kinds = np.random.default_rng(seed).choice(list("abcd"[: 2 + seed % 3]), len(X))
        return pd.DataFrame(X * [1, 100, 1, 1, 1, 1]).add_prefix("x").assign(kind=kinds), y, truth

    best, new = learn_graph(map(table, range(3)), 8, learn_metric=True), [table(10), table(11)]
    assert error(best.params, new) < 0.5 * error({}, new)
    X, y, _ = new[0]
    weights = GraphClassifier(**best.params).fit(X, y).feature_weights_
    assert weights.shape == (7,)
    assert weights.sum() == pytest.approx(1)
    assert weights[:2].sum() > 0.7
    with pytest.raises(ValueError, match="same columns in the same order"):
        GraphClassifier(**best.params).fit(X.iloc[:, ::-1], y)


def test_wide_sparse_rows_get_one_bandwidth_a_column():
    def wide(seed):
        X, y, truth = masked(seed)
        return sparse.csr_array(np.pad(X, ((0, 0), (0, 2000)))), y, truth

    best, new = learn_graph([wide(0), wide(1)], 8, learn_metric=True), [wide(10), wide(11)]
    assert best.projection.matrix.shape == (2006,)
    assert sparse.issparse(best.projection.transform(new[0][0]))
    assert error(best.params, new) < 0.5 * error({}, new)


def test_the_encoder_does_not_undo_a_given_projection():
    X, y, truth = masked(0)
    factors = np.array([1, 1, 1e-3, 1e-3, 1e-3, 1e-3])
    for projection in (factors, np.diag(factors), np.eye(6, 2)):
        model = GraphClassifier(projection=projection).fit(X, y)
        assert np.mean(model.transduction_ == truth) > 0.95
        assert model.feature_weights_.shape == (6,)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"projection": np.ones(5)}, "expecting 5 features"),
        ({"projection": np.zeros(6)}, "all zeros"),
        ({"projection": np.full((6, 2), np.nan)}, "projection contains NaN"),
        ({"projection": "auto"}, "must come from learn_graph"),
        ({"projection": np.ones(6), "metric": "precomputed"}, "cannot be used"),
    ],
)
def test_bad_projections(options, message):
    with pytest.raises(ValueError, match=message):
        GraphClassifier(**options).fit(*masked(0)[:2])


@pytest.mark.parametrize(
    ("datasets", "options", "message"),
    [
        ([], {}, "empty"),
        ([masked(0, 12)], {}, "needs more data"),
        ([masked(0), blobs()], {}, "3 features"),
        ([masked(0)], {"metric": "manhattan"}, "euclidean"),
        ([masked(0)], {"learn_metric": "yes"}, "learn_metric must be"),
    ],
)
def test_bad_requests(datasets, options, message):
    with pytest.raises(ValueError, match=message):
        learn_graph(datasets, 5, **{"learn_metric": True, **options})
