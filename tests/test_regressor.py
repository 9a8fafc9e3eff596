import networkx as nx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, stats
from scipy.spatial.distance import cdist
from sklearn.datasets import make_friedman1, make_swiss_roll
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from sigmapath import GraphRegressor, LabelledKFold, neighbor_graph
from sigmapath._labelers.default import feature_space
from sigmapath._labelers.real import harmonic_values
from sigmapath._models.process import Evidence
from sigmapath._models.regressors import fit_regressors, judged_labels
from sigmapath._models.stacking import stacking_weights
from sigmapath._selection.values import KnownValues, half_width


def problem(n=300, labels=60, seed=0):
    """Five of the eight columns matter."""
    X, truth = make_friedman1(n, 8, noise=0.5, random_state=seed)
    return X, np.where(np.arange(n) < labels, truth, np.nan), truth


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


@pytest.fixture(scope="module")
def fitted():
    X, y, truth = problem()
    return GraphRegressor().fit(X, y), X, y, truth


@parametrize_with_checks([GraphRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_beats_a_forest_and_finds_the_columns_that_matter(fitted):
    model, X, y, truth = fitted
    forest = RandomForestRegressor(30, random_state=0).fit(X[:60], y[:60])
    error = rmse(model.transduction_[60:], truth[60:])
    assert error < 0.8 * rmse(forest.predict(X[60:]), truth[60:])
    assert 0.6 * error < model.estimated_rmse_ < 1.7 * error
    assert model.feature_weights_.sum() == pytest.approx(1)
    assert model.feature_weights_[5:].sum() < 0.1


def test_it_follows_a_manifold():
    X, truth = make_swiss_roll(1000, random_state=0)
    model = GraphRegressor().fit(X, np.where(np.arange(1000) < 25, truth, np.nan))
    assert model.part_weights_["graph"] > 0.2
    assert rmse(model.transduction_, truth) < 0.2 * truth.std()


def test_predict_agrees_with_transduction(fitted):
    model, X, y, _ = fitted
    assert_array_equal(model.transduction_[:60], y[:60])
    assert_allclose(model.predict(X), model.transduction_, rtol=1e-14)
    assert rmse(model.predict(X[60:] + 1e-6), model.transduction_[60:]) < 0.05 * np.nanstd(y)
    assert_array_equal(model.predict(X[:9] + 0.01)[4], model.predict(X[4:5] + 0.01))
    assert_array_equal(model.transduction_interval()[:60], np.c_[y, y][:60])
    assert_array_equal(model.transduction_interval(0.8)[60:], model.predict_interval(X[60:], 0.8))


def test_intervals_cover_new_rows():
    covered = []
    X, _, truth = problem(1000, seed=99)
    for seed in range(16):
        model = GraphRegressor().fit(*problem(150, 30, seed)[:2])
        bounds = [model.predict_interval(X, confidence).T for confidence in (0.5, 0.9)]
        covered.append([np.mean((low <= truth) & (truth <= high)) for low, high in bounds])
    assert_allclose(np.mean(covered, axis=0), [0.52, 0.92], atol=0.06)


def test_half_width_is_the_conformal_quantile():
    residuals = np.arange(1.0, 20)
    assert [half_width(residuals, c) for c in (0.01, 0.5, 0.9, 0.95)] == [1, 10, 18, 19]
    assert 19 < half_width(residuals, 0.951) < half_width(residuals, 0.999) < 40


def test_the_evidence_gradient_matches_differences():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(25, 3)) * [1, 2, 0.3]
    targets, variance = np.sin(points[:, 0]), points.var(axis=0)

    def loss(settings):
        reach, amplitude, noise, trend = np.exp(settings[:4])
        weights = np.exp(settings[5:]) / (variance / variance.mean() + 1e-3) ** settings[4]
        z = points * np.sqrt(weights / (weights @ variance))
        kernel = 1 + np.exp(-reach * cdist(z, z, "sqeuclidean"))
        covariance = amplitude * kernel + trend * z @ z.T + noise * np.eye(25)
        return -stats.multivariate_normal(cov=covariance).logpdf(targets)

    settings = rng.normal(size=8) / 2
    found = Evidence(points, targets, variance).gradient(settings)[0]
    assert_allclose(found, optimize.approx_fprime(settings, loss, 1e-7), atol=1e-4)


def test_edges_alone_give_the_harmonic_solution():
    rng = np.random.default_rng(0)
    weights = np.triu(rng.random((40, 40)) * (rng.random((40, 40)) < 0.2), 1)
    weights += weights.T
    y = np.r_[rng.normal(size=8), np.full(32, np.nan)]
    laplacian = np.diag(weights.sum(axis=1)) - weights
    expected = np.linalg.solve(laplacian[8:, 8:], weights[8:, :8] @ y[:8])
    model = GraphRegressor(sigma=1).fit(None, y, graph=weights)
    assert_allclose(model.transduction_[8:], expected, atol=1e-6)
    assert model.feature_weights_ is None


def test_no_label_reaches_its_own_held_out_prediction():
    X, y, _ = problem(120, 30)
    graph, judged = neighbor_graph(X), judged_labels(30)

    def held_out(change):
        known = KnownValues.on(graph, y, np.arange(120))
        known.values[7] += change
        members = fit_regressors(feature_space(graph, 1), known.rows, known.values, 1)
        harmonic = harmonic_values(graph, known, judged, 0.4, 1)
        return np.array([harmonic.held_out, *(each.held_out for each in members.values())])

    moved = np.abs(held_out(0.2) - held_out(0))
    assert moved[:, 7].max() < 1e-12
    assert moved.max(axis=1).min() > 1e-3


def test_stacking_cancels_opposite_errors_and_drops_a_bad_member():
    shared, own = np.random.default_rng(0).normal(size=(2, 2000))
    weights = stacking_weights(np.c_[shared + own, shared - own, 3 * shared])
    assert_allclose(weights, [0.5, 0.5, 0], atol=0.03)


def test_threads_and_row_order_change_nothing(fitted):
    model, X, y, _ = fitted
    order = np.random.default_rng(0).permutation(len(X))
    for n_jobs in (1, 3):
        other = GraphRegressor(n_jobs=n_jobs).fit(X[order], y[order])
        assert_array_equal(other.transduction_interval(), model.transduction_interval()[order])


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e30, 0), (3, 1e4)])
def test_units_change_nothing(fitted, scale, offset):
    model, X, y, _ = fitted
    other = GraphRegressor().fit(X * scale + offset, offset - y * scale**3)
    bounds = (offset - other.transduction_interval()[:, ::-1]) / scale**3
    assert_allclose(bounds, model.transduction_interval(), atol=1e-3)


def test_refit_equals_fit(fitted):
    model, X, y, truth = fitted
    other = GraphRegressor().fit(X, truth).refit(y)
    assert_array_equal(other.transduction_, model.transduction_)
    with pytest.raises(ValueError, match="changed since fit"):
        other.set_params(n_neighbors=4).refit(y)


@pytest.mark.parametrize("labels", [1, 2, 9])
def test_equal_labels_give_that_value(labels):
    X = problem(40)[0]
    model = GraphRegressor().fit(X, [2.5] * labels + [None] * (40 - labels))
    assert_array_equal(model.predict(X + 0.1), 2.5)
    assert_array_equal(model.transduction_, 2.5)
    assert np.isinf(model.predict_interval(X)).all() == (labels == 1)


def test_labelled_copies_do_not_vouch_for_each_other(fitted):
    model, X, y, _ = fitted
    rows = np.r_[np.arange(300), np.tile(np.arange(60), 3)]
    other = GraphRegressor().fit(X[rows], y[rows])
    assert_allclose(other.transduction_interval()[:300], model.transduction_interval(), atol=1e-6)


def test_noisy_copies_are_smoothed():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 7, (600, 2))
    clean = X @ [1.0, 0.5]
    y = np.where(np.arange(600) < 80, clean + rng.normal(size=600), np.nan)
    model = GraphRegressor().fit(X, y)
    assert rmse(model.transduction_[80:], clean[80:]) < 0.4
    assert_array_equal(model.transduction_[:80], y[:80])
    assert_array_equal(model.predict(X[80:]), model.transduction_[80:])


def test_many_labels_without_noise():
    X = np.random.default_rng(0).random((5500, 2))
    truth = X[:, 0] ** 2 + X[:, 1]
    model = GraphRegressor().fit(X, np.where(np.arange(5500) < 5000, truth, np.nan))
    assert rmse(model.transduction_[5000:], truth[5000:]) < 0.005


def test_an_exact_linear_law_is_recovered():
    X = np.random.default_rng(0).normal(size=(200, 12))
    truth = X @ np.geomspace(1, 1e-3, 12)
    model = GraphRegressor().fit(X, np.where(np.arange(200) < 40, truth, np.nan))
    assert rmse(model.transduction_, truth) < 1e-4


def test_a_table_as_it_was_read():
    rng = np.random.default_rng(0)
    size, town = rng.uniform(30, 200, 200), rng.choice(["Ayr", "Ely", "Rye"], 200)
    truth = size + 100 * (town == "Ely")
    table = pd.DataFrame({"size": size, "town": town, "age": rng.random(200)})
    table.loc[::9, "age"] = None
    y = pd.Series(truth, dtype="Float64").mask(np.arange(200) >= 40)
    model = GraphRegressor().fit(table, y)
    assert rmse(model.transduction_, truth) < 5
    assert model.feature_weights_.argmin() == 2
    assert np.isfinite(model.predict(table.assign(town="Wem"))).all()
    assert cross_val_score(model, table, y, cv=LabelledKFold(3)).min() > 0.9


@pytest.mark.parametrize("form", ["sparse", "precomputed"])
def test_other_forms_of_rows(fitted, form):
    _, X, y, truth = fitted
    data = sparse.csr_array(np.pad(X, ((0, 0), (0, 300)))) if form == "sparse" else cdist(X, X)
    model = GraphRegressor(metric="euclidean" if form == "sparse" else form).fit(data, y)
    assert r2_score(truth[60:], model.transduction_[60:]) > 0.35
    assert_allclose(model.predict(data), model.transduction_)


def test_a_part_of_a_network_with_no_label():
    network, X = nx.union(nx.path_graph(20), nx.path_graph(range(20, 24))), np.arange(24) % 20
    y = np.where((np.arange(24) < 20) & (X % 2 == 0), X, np.nan)
    alone = GraphRegressor().fit(None, y, graph=network)
    assert_array_equal(np.flatnonzero(alone.unreachable_), range(20, 24))
    assert np.isnan(alone.transduction_[20:]).all()
    both = GraphRegressor().fit(X[:, None], y, graph=network)
    assert_allclose(both.transduction_, X, atol=1)


def test_score_skips_unlabelled_rows(fitted):
    model, X, _, truth = fitted
    y = np.where(np.arange(300) >= 200, truth, np.nan)
    assert model.score(X, y) == pytest.approx(r2_score(truth[200:], model.transduction_[200:]))
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(model.score(X, np.full(300, np.nan)))


def test_bad_input_changes_nothing(fitted):
    model, X, y, _ = fitted
    before = model.transduction_
    for bad, message in ((y * np.nan, "no labels"), (y[1:], "inconsistent"), (y * np.inf, "inf")):
        with pytest.raises(ValueError, match=message):
            model.fit(X, bad)
    assert model.transduction_ is before
    for confidence in (0, 90, "high", np.nan):
        with pytest.raises(ValueError, match="confidence"):
            model.predict_interval(X, confidence)
