import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import oracles
from problems import FAMILIES, digits, hard, sigma_for_span
from sigmapath import Harmonic, Instance, KnownLabels, Laplacian, NotConverged, neighbor_graph
from sigmapath._inputs.labels import read_labels

# Where long double is only double, the oracle cannot hold the widest spans of weights.
EXTENDED = np.finfo(np.longdouble).maxexp > 1024
needs_extended = pytest.mark.skipif(not EXTENDED, reason="no extended precision")


@pytest.mark.parametrize("mode", ["union", "mutual", "complete"])
@pytest.mark.parametrize("class_mass", [0, 0.5, 1])
def test_scores_and_derivatives_match_the_oracle(solver, mode, class_mass):
    X, y, _ = digits(130, range(10), 2)
    task = Instance(
        neighbor_graph(X, 6, mode=mode, scaling=None, connect=False),
        y,
        labeler=Harmonic(class_mass, solver=solver),
    )
    lengths = oracles.graph_lengths(X, 6, mode)
    for sigma in (0.6, 1.5, 7):
        assert_allclose(
            task.scores(sigma), oracles.harmonic(lengths, y, sigma, class_mass), rtol=0, atol=1e-6
        )
        above, below = (oracles.harmonic(lengths, y, sigma + h, class_mass) for h in (1e-5, -1e-5))
        assert_allclose(task.score_derivatives(sigma), (above - below) / 2e-5, rtol=0, atol=1e-6)


@needs_extended
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("decades", [10, 50, 120, 250, 2000])
def test_hard_families(solver, family, decades):
    X, y = hard(family, 250, 3, np.random.default_rng(decades))
    graph = neighbor_graph(X, 4, scaling=None)
    sigma, lengths = sigma_for_span(graph, decades), oracles.dense(graph.distances)
    for class_mass in (0, 1):
        scores = Instance(graph, y, labeler=Harmonic(class_mass, solver=solver)).scores(sigma)
        assert_allclose(scores, oracles.harmonic(lengths, y, sigma, class_mass), rtol=0, atol=1e-6)


@needs_extended
@pytest.mark.parametrize("decades", [30, 250])
def test_all_digits_against_extended_precision(solver, decades):
    X, y, _ = digits(1797, range(10))
    graph = neighbor_graph(X, 5)
    sigma = sigma_for_span(graph, decades)
    expected = oracles.harmonic(oracles.dense(graph.distances), y, sigma)
    assert_allclose(
        Instance(graph, y, labeler=Harmonic(solver=solver)).scores(sigma),
        expected,
        rtol=0,
        atol=1e-6,
    )


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("decades", [1e4, 1e15])
def test_weights_far_past_any_float(solver, family, decades):
    X, y = hard(family, 40, 2, np.random.default_rng(7))
    graph = neighbor_graph(X, 3, scaling=None)
    sigma, lengths = sigma_for_span(graph, decades), oracles.dense(graph.distances)
    for class_mass in (0, 1):
        expected = oracles.harmonic(lengths, y, sigma, class_mass, unbounded=True)
        assert_allclose(
            Instance(graph, y, labeler=Harmonic(class_mass, solver=solver)).scores(sigma),
            expected,
            rtol=0,
            atol=1e-6,
        )


@needs_extended
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("decades", [5, 20, 40, 250])
def test_rough_scores_are_right_enough_to_rank(family, decades):
    """At this tolerance, CG runs in float32 where the weights allow."""
    X, y = hard(family, 400, 3, np.random.default_rng(decades))
    graph = neighbor_graph(X, 6)
    sigma = sigma_for_span(graph, decades)
    labels = KnownLabels.on(graph, read_labels(y, 400, -1))
    scores = Harmonic(solver="cg").bind(graph, labels, 1).scores(sigma, 1e-5)
    wrong = np.abs(scores - oracles.harmonic(oracles.dense(graph.distances), y, sigma)).max(axis=1)
    assert np.quantile(wrong, 0.97) < 2e-3


def test_derivatives_across_strata(solver):
    X = [[0, 0], [1, 0], [2.00003, 0], [0.50004, 30], [0.50004, 30.01], [1.50006, -90]]
    y = np.array([0, -1, 1, -1, -1, -1])
    graph = neighbor_graph(X, mode="complete", scaling=None)
    sigma, lengths = 0.01, oracles.dense(graph.distances)
    above, below = (
        oracles.harmonic(lengths, y, sigma * (1 + h), unbounded=True) for h in (1e-6, -1e-6)
    )
    slopes = Instance(graph, y, labeler=Harmonic(solver=solver)).score_derivatives(sigma) * sigma
    assert np.abs(slopes[y < 0]).min() > 0.01
    assert_allclose(slopes, (above - below) / 2e-6, rtol=0, atol=1e-6)


@pytest.mark.parametrize("decades", [5, 60, 250])
def test_known_answer_at_70000_points(decades):
    """Tight random clusters in a row, on weak links, act as resistors in series."""
    rng = np.random.default_rng(0)
    clusters, size = 700, 100
    n = clusters * size
    inner = np.repeat(np.arange(n), 4)
    partner = inner // size * size + (inner + np.tile([1, 7, 23, 41], n)) % size
    gates = np.arange(1, clusters) * size
    exponents = np.log(10) * decades + rng.uniform(0, 3, clusters - 1)
    lengths = np.concatenate([np.sqrt(rng.uniform(1e-9, 1, len(inner))), np.sqrt(exponents + 12)])
    ends = np.concatenate([inner, gates - 1]), np.concatenate([partner, gates])
    graph = neighbor_graph(
        sparse.coo_array((lengths, ends), (n, n)), 20, metric="precomputed", scaling=None
    )
    y = np.full(n, -1)
    y[[5, n - 5]] = 0, 1
    resistance = np.append(0, np.cumsum(np.exp(exponents - exponents.max())))
    assert_allclose(
        Instance(graph, y).scores(1.0)[:, 1],
        np.repeat(resistance / resistance[-1], size),
        rtol=0,
        atol=1e-6,
    )


def test_maximum_principle_and_row_sums_at_70000_points():
    rng = np.random.default_rng(0)
    graph = neighbor_graph(rng.normal(size=(70_000, 6)))
    y = np.full(len(graph), -1)
    y[:30] = np.arange(30) % 3
    task, edges, steps = Instance(graph, y), graph.distances, []
    for decades in (2, 50, 250):
        sigma = sigma_for_span(graph, decades)
        scores = task.scores(sigma)
        assert_allclose(scores.sum(axis=1), 1, rtol=0, atol=1e-6)
        around = scores[edges.indices]
        assert np.all((scores <= np.maximum.reduceat(around, edges.indptr[:-1]) + 1e-6)[30:])
        assert np.all((scores >= np.minimum.reduceat(around, edges.indptr[:-1]) - 1e-6)[30:])
        system = Laplacian(graph.weights(sigma), np.arange(30))
        system.solve(np.eye(3)[y[:30]], tolerance=1e-7)
        steps.append(system.n_iterations)
    assert 0 < max(steps) <= 2.5 * steps[0]


def test_unreachable_rows_are_never_given_a_class():
    X = np.r_[0:4, 20:24, 40:44][:, None]
    y = np.array([0, -1, -1, -1, 1] + [-1] * 7)
    task = Instance(neighbor_graph(X, 3, connect=False), y, truth=np.repeat([0, 1, 0], 4))
    assert_array_equal(task.unreachable, np.arange(12) >= 8)
    assert_array_equal(task.predict(1), np.repeat([0, 1, -1], 4))
    assert task.loss(1) == 0.4
    assert_array_equal(task.loss_curve((1, 2)).losses, [0.4])


def test_class_prior_sets_the_class_masses():
    X, y, _ = digits(120)
    graph = neighbor_graph(X)
    plain = Instance(graph, y).scores(1)[y < 0]
    expected = plain * [0.9, 0.1] / plain.mean(axis=0)
    scores = Instance(graph, y, labeler=Harmonic(1, {1: 1, 0: 9})).scores(1)[y < 0]
    assert_allclose(scores, expected / expected.sum(axis=1, keepdims=True), atol=1e-6)


def test_too_small_a_sigma_names_the_usable_range():
    X, y, _ = digits(40)
    task = Instance(neighbor_graph(X), y)
    with pytest.raises(ValueError, match="usable range") as error:
        task.scores(1e-200)
    least = float(str(error.value).split("graph is ")[1].split()[0])
    assert_allclose(task.scores(least).sum(axis=1), 1)


def test_a_solve_that_cannot_reach_its_tolerance_raises(monkeypatch):
    monkeypatch.setattr("sigmapath._curves.instance.SCORE_TOLERANCE", -1.0)
    X, y, _ = digits(60)
    with pytest.raises(NotConverged, match="tolerance"):
        Instance(neighbor_graph(X), y, labeler=Harmonic(solver="cg")).scores(1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda task: task.scores(0), "sigma"),
        (lambda task: task.predict(-1), "sigma"),
        (lambda task: task.scores(np.nan), "sigma"),
        (lambda task: task.loss_curve((7, 1)), "bounds"),
        (lambda task: task.loss_curve((0, 1)), "bounds"),
        (lambda task: task.loss_curve(3), "bounds"),
        (lambda task: task.feedback_set(9, (1, 7)), "outside"),
        (lambda task: Instance(task.graph, [0, 2]), "lengths"),
        (lambda task: Instance(task.graph, [-1] * 40), "no labels"),
        (lambda task: Instance(task.graph, [0, 1] * 20).loss(1), "truth"),
        (lambda task: Instance(task.graph, [0, 1] * 20, ["a"] * 40), "text and numbers"),
        (lambda task: Instance(task.graph, [0, 1] * 20, labeler="cut"), "labeler"),
        (lambda task: Instance(task.graph, [0, 1] * 20, labeler=Harmonic(2)), "class_mass"),
        (lambda task: Instance(task.graph, [0, 1] * 20, labeler=Harmonic(1, [1])), "class_prior"),
        (lambda task: Instance(np.eye(40), [0, 1] * 20), "neighbor_graph"),
    ],
)
def test_bad_arguments(call, message):
    X, y, truth = digits(40)
    with pytest.raises(ValueError, match=message):
        call(Instance(neighbor_graph(X), y, truth))
