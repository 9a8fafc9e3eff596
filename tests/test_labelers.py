"""Labelers written in Python, and the solver's public face."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.semi_supervised import LabelSpreading

import oracles
from checks import assert_curve_is_exact
from problems import FAMILIES, digits, hard, sigma_for_span
from sigmapath import (
    Balanced,
    DefaultRule,
    GraphClassifier,
    Harmonic,
    Instance,
    Labeler,
    Laplacian,
    Poisson,
    Spreading,
    learn_graph,
    neighbor_graph,
)


@pytest.mark.parametrize("alpha", [0.2, 0.9, 0.99])
def test_spreading_agrees_with_scikit_learn(alpha):
    X, y, _ = digits(200, range(10), 2)
    weights = np.exp(-((oracles.graph_lengths(X, 6, "union", "local", True) / 0.5) ** 2))
    theirs = LabelSpreading(lambda *_: weights.copy(), alpha=alpha, tol=1e-14, max_iter=10**5).fit(
        X, y
    )
    ours = Instance(neighbor_graph(X, 6), y, labeler=Spreading(alpha)).scores(0.5)
    assert_allclose(ours, theirs.label_distributions_, atol=1e-6)


def test_spreading_is_right_far_from_every_label():
    """On so many rows it takes CG, and the scores fall by a hundred decades along the strip."""
    X = np.random.default_rng(0).random((5000, 2)) * [60, 1]
    y = np.full(5000, -1)
    y[np.argsort(X[:, 0])[:2]] = 0, 1
    graph = neighbor_graph(X)
    weights = graph.distances
    weights.data = np.exp(-(weights.data**2))
    root = sparse.dia_array(([weights.sum(axis=1) ** -0.5], [0]), shape=weights.shape)
    step, given = 0.9 * root @ weights @ root, np.eye(3)[y][:, :2]
    expected = given
    for _ in range(2500):
        expected = step @ expected + given
    assert 1e-280 < expected.min() < 1e-100
    ours = Instance(graph, y, labeler=Spreading()).scores(1)
    assert_allclose(ours, expected / expected.sum(axis=1, keepdims=True), atol=1e-6)


@pytest.mark.parametrize("connect", [True, False])
def test_poisson_agrees_with_a_dense_oracle(connect):
    X, y, _ = digits(150, (0, 3, 6, 8), 3)
    graph = neighbor_graph(X, 3, mode="mutual", connect=connect)
    assert graph.n_components > 1
    expected = oracles.poisson(oracles.dense(graph.distances), y, 0.8)
    assert_allclose(
        Instance(graph, y, labeler=Poisson()).scores(0.8), expected, rtol=1e-6, atol=1e-6
    )


@pytest.mark.parametrize(
    ("labeler", "oracle"),
    [(Spreading(0.9), lambda *a: oracles.spreading(*a, 0.9)), (Poisson(), oracles.poisson)],
    ids=["spreading", "poisson"],
)
@pytest.mark.parametrize("classes", [(3, 8), (1, 2, 8, 9)])
def test_curves_are_exact(labeler, oracle, classes):
    X, y, truth = digits(80, classes, 2, seed=4)
    task = Instance(neighbor_graph(X, 8), y, truth, labeler)
    curve, lengths = task.loss_curve((0.3, 2)), oracles.graph_lengths(X, 8, "union", "local", True)
    assert len(curve.losses) > 2
    assert_curve_is_exact(curve, lambda s: oracles.predictions(oracle(lengths, y, s)), y, truth)
    piece = task.feedback_set(0.4, (0.3, 2))
    assert_allclose(
        [piece.low, piece.high], [curve.piece(0.4).low, curve.piece(0.4).high], rtol=1e-6
    )
    above, below = (oracle(lengths, y, 0.7 + h) for h in (1e-5, -1e-5))
    assert_allclose(task.score_derivatives(0.7), (above - below) / 2e-5, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("labeler", [Spreading(), Poisson(), Balanced(), DefaultRule()], ids=repr)
def test_default_bounds_give_a_curve_that_matches_predict(labeler):
    X, y, truth = digits(120, (1, 8, 9), 3)
    task = Instance(neighbor_graph(X), y, truth, labeler)
    curve = task.loss_curve()
    assert curve.bounds == task.graph.bounds
    assert curve.losses.min() < 0.15
    assert_curve_is_exact(curve, task.predict, y, truth, scan=30)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("labeler", [Spreading(), Poisson()], ids=repr)
def test_hard_families_give_answers(family, labeler):
    X, y = hard(family, 200, 3, np.random.default_rng(1))
    model = GraphClassifier(labeler=labeler).fit(X, y)
    assert_allclose(model.label_distributions_.sum(axis=1), 1)
    assert_array_equal(
        model.transduction_, Instance(neighbor_graph(X), y, None, labeler).predict(model.sigma_)
    )


@pytest.mark.parametrize("seed", range(4))
def test_poisson_copes_with_labels_on_outliers(seed):
    """This graph is solved by CG, which must not lose sight of the other rows."""
    X = np.random.default_rng(seed).standard_t(5, (900, 6))
    y = np.full(900, -1)
    y[np.argsort(np.abs(X).max(axis=1))[-40:]] = np.arange(40) % 3
    task = Instance(neighbor_graph(X), y, labeler=Poisson())
    for sigma in np.geomspace(0.03, 0.4, 9):
        assert np.isfinite(task.scores(sigma)).all()
    expected = oracles.poisson(oracles.dense(task.graph.distances), y, 0.5)
    assert_allclose(task.scores(0.5), expected, rtol=1e-6, atol=1e-6)


def test_learn_graph_keeps_the_default_rule():
    datasets = [digits(120, (1, 8, 9), 3, seed) for seed in range(3)]
    model = GraphClassifier(**learn_graph(datasets, [5, 9]).params)
    assert model.labeler is None
    assert np.mean([model.fit_predict(X, y) == truth for X, y, truth in datasets]) > 0.85


class Inverted(Harmonic):
    def scores(self, graph, labels, sigma):
        return 1 - super().scores(graph, labels, sigma)


def test_a_subclass_may_rewrite_scores():
    X, y, _ = digits(60)
    plain, inverted = (
        Instance(neighbor_graph(X), y, labeler=kind()) for kind in (Harmonic, Inverted)
    )
    assert_array_equal(inverted.predict(0.5)[y < 0], 1 - plain.predict(0.5)[y < 0])


@pytest.mark.parametrize(
    ("result", "error", "message"),
    [
        (lambda labels: labels.one_hot()[:, :1], ValueError, "shape"),
        (lambda labels: labels.one_hot() * np.nan, ValueError, "finite"),
        (lambda labels: labels.one_hot() - 0.5, ValueError, "signed = True"),
        (lambda labels: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_faulty_labeler_gets_a_clear_error(result, error, message):
    class Faulty(Labeler):
        def scores(self, graph, labels, sigma):
            return result(labels)

    X, y, truth = digits(40)
    with pytest.raises(error, match=message):
        Instance(neighbor_graph(X), y, truth, Faulty()).loss_curve()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("decades", [3, 40, 200])
@pytest.mark.parametrize("shifted", [False, True])
def test_real_values_sources_and_shifts(solver, family, decades, shifted):
    rng = np.random.default_rng(decades)
    X, y = hard(family, 150, 3, rng)
    graph = neighbor_graph(X, 4, scaling=None)
    lengths = oracles.dense(graph.distances)
    squares = (lengths**2 - lengths.min() ** 2) / sigma_for_span(graph, decades) ** 2
    weights, fixed = 1e5 * np.exp(-squares), y >= 0
    values = rng.normal(size=(fixed.sum(), 19)) * 10.0 ** rng.integers(-9, 9, 19)
    shift = shifted * weights.sum(axis=1) * 10 ** rng.uniform(-12, 2, 150) * (rng.random(150) < 0.3)
    targets = rng.normal(size=(150, 19)) * np.abs(values).max(axis=0)
    # The oracle gives each row's shares of the boundary and of the shifts, and never subtracts.
    pull = np.hstack([weights[~fixed][:, fixed], np.diag(shift)[~fixed]]).astype(np.longdouble)
    shares = oracles.eliminate(weights[~fixed][:, ~fixed].astype(np.longdouble), pull)
    expected = (shares @ np.vstack([values, targets])).astype(float)
    system = Laplacian(weights, np.flatnonzero(fixed), shift, solver=solver)
    found = system.solve(values, shift[:, None] * targets, tolerance=1e-9)
    assert_allclose(found[fixed], values)
    assert np.max(np.abs(found[~fixed] - expected) / np.abs(values).max(axis=0)) < 1e-6


def test_a_good_guess_saves_steps():
    rng = np.random.default_rng(0)
    weights, source = neighbor_graph(rng.normal(size=(600, 8))).weights(0.7), rng.normal(size=600)
    system = Laplacian(weights, shift=0.01, solver="cg")
    expected = np.linalg.solve(np.diag(weights.sum(axis=1) + 0.01) - weights.toarray(), source)
    assert_allclose(system.solve(source=source, tolerance=1e-10), expected, atol=1e-7)
    cold = system.n_iterations
    assert_allclose(
        system.solve(None, source, expected + 1e-7, tolerance=1e-10), expected, atol=1e-7
    )
    assert 0 < system.n_iterations < cold / 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda W: Laplacian(-W), "negative"),
        (lambda W: Laplacian(W, [0, 0]), "distinct"),
        (lambda W: Laplacian(W, [3]), "boundary"),
        (lambda W: Laplacian(W, shift=-1), "shift"),
        (lambda W: Laplacian(W, [0]).solve(), "values"),
        (lambda W: Laplacian(W, [0]).solve([1, 2]), "values"),
        (lambda W: Laplacian(W, [0]).solve([1], [1, 2]), "source"),
        (lambda W: Laplacian(W, [0]).solve([1], guess=[np.nan] * 3), "guess"),
    ],
)
def test_bad_systems(call, message):
    with pytest.raises(ValueError, match=message):
        call(np.eye(3, k=1))


@pytest.mark.parametrize("inner", [Harmonic(), Harmonic(1, [0.04] * 25)])
def test_sigma_is_chosen_for_many_classes_with_or_without_a_prior(inner, monkeypatch):
    monkeypatch.setattr("sigmapath._labelers.balanced._MANY_SCORES", 0)
    truth = np.arange(500) % 25
    X = 9 * np.eye(25)[truth] + np.random.default_rng(0).normal(size=(500, 25))
    y = np.where(np.arange(500) < 75, truth, -1)
    assert np.mean(GraphClassifier(labeler=Balanced(inner)).fit_predict(X, y) == truth) > 0.95
