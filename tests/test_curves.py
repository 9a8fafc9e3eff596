import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

import oracles
from checks import assert_curve_is_exact
from problems import digits
from sigmapath import Harmonic, Instance, KnownLabels, LossCurve, neighbor_graph
from sigmapath._inputs.labels import read_labels


def harmonic_oracle(lengths, y, class_mass=0, unbounded=False):
    reached = oracles.reachable(lengths, y)
    return lambda sigma: oracles.predictions(
        oracles.harmonic(lengths, y, sigma, class_mass, unbounded), reached
    )


@pytest.mark.parametrize("mode", ["union", "mutual", "complete"])
@pytest.mark.parametrize("classes", [(3, 8), range(10)], ids=["two", "ten"])
def test_curve_matches_the_oracle(solver, mode, classes):
    X, y, truth = digits(70, classes, 2, seed=4)
    task = Instance(
        neighbor_graph(X, 6, mode=mode, scaling=None, connect=False),
        y,
        truth,
        Harmonic(solver=solver),
    )
    curve = task.loss_curve((1, 7))
    assert_curve_is_exact(curve, harmonic_oracle(oracles.graph_lengths(X, 6, mode), y), y, truth)
    assert len(curve.losses) > 1
    assert curve.n_solves <= 100
    assert curve.edge_error < 1e-6
    assert curve.score_error < 1e-6
    for sigma in (1, 1.3, 2.9, 7):
        piece, expected = task.feedback_set(sigma, (1, 7)), curve.piece(sigma)
        assert_allclose([piece.low, piece.high], [expected.low, expected.high], rtol=1e-6)
        assert piece.loss == expected.loss == task.loss(sigma)


def test_curve_with_class_mass_and_local_scaling(solver):
    X, y, truth = digits(80, (1, 8, 9), 2)
    curve = Instance(neighbor_graph(X, 6), y, truth, Harmonic(0.7, solver=solver)).loss_curve(
        (0.15, 2)
    )
    lengths = oracles.graph_lengths(X, 6, "union", "local", True)
    assert_curve_is_exact(curve, harmonic_oracle(lengths, y, 0.7), y, truth)


def star(lengths, labels):
    """One unlabelled point, joined to each label at a given length."""
    n = len(lengths) + 1
    edges = sparse.coo_array((lengths, (np.zeros(n - 1, int), np.arange(1, n))), (n, n))
    graph = neighbor_graph(edges, n, metric="precomputed", scaling=None)
    return Instance(graph, [-1, *labels], [0, *labels])


@pytest.mark.parametrize("gap", [1e-1, 1e-4, 1e-8, -1e-8, -1e-4])
def test_double_flips_and_tangencies(gap):
    """With x = exp(-1/σ²), class 1 leads while 3x^(2+a) > x + 2x^4. At one `a` it only touches."""

    def margin(sigma, a):
        x = np.exp(-1 / sigma**2)
        return 3 * x ** (1 + a) - 1 - 3 * x**3

    def peak(a):
        return optimize.minimize_scalar(
            lambda s: -margin(s, a), bounds=(0.5, 3), options={"xatol": 1e-12}
        )

    a = optimize.brentq(lambda a: peak(a).fun, -0.5, 1, xtol=1e-15) - gap
    curve = star(np.sqrt([1, 4, 4, 4, *[2 + a] * 3]), [0, 0, 0, 0, 1, 1, 1]).loss_curve((0.3, 9))
    if gap < 0:
        assert_array_equal(curve.losses, [0])
        return
    top = peak(a).x
    roots = [optimize.brentq(margin, *ends, args=a, xtol=1e-14) for ends in ((0.3, top), (top, 9))]
    assert_allclose(curve.edges[1:-1], roots, rtol=1e-6)
    assert_array_equal(curve.losses, [0, 1, 0])


def test_exact_ties_never_flip(solver):
    X = np.column_stack(np.divmod(np.arange(81), 9))
    y = np.full(81, -1)
    y[[0, 80]] = 0, 1
    truth = (X.sum(axis=1) > 8).astype(int)
    task = Instance(
        neighbor_graph(X, mode="complete", scaling=None), y, truth, Harmonic(solver=solver)
    )
    curve = task.loss_curve((0.1, 100))
    assert_array_equal(curve.edges, [0.1, 100])
    assert curve.losses[0] == task.loss(1) == 0


def test_six_decades_with_flat_stretches(solver):
    X, y, truth = digits(26, per_class=2, seed=2)
    task = Instance(neighbor_graph(X, 3, scaling=None), y, truth, Harmonic(solver=solver))
    curve = task.loss_curve((1e-3, 1e3))
    oracle = harmonic_oracle(oracles.graph_lengths(X, 3, connect=True), y, unbounded=True)
    assert_curve_is_exact(curve, oracle, y, truth, scan=100)
    assert task.feedback_set(1e-3, (1e-3, 1e3)).high == pytest.approx(curve.edges[1], rel=1e-6)
    assert task.feedback_set(1e3, (1e-3, 1e3)).low == pytest.approx(curve.edges[-2], rel=1e-6)


def test_factoring_many_sigma_at_once_changes_no_bit():
    X, y, _ = digits(300, (1, 8, 9))
    graph = neighbor_graph(X, 6)
    scorer = Harmonic().bind(graph, KnownLabels.on(graph, read_labels(y, 300, -1)), 1)
    sigmas = np.geomspace(0.01, 2, 11).tolist()
    alone = [scorer.scores(sigma) for sigma in sigmas]
    scorer.prepare(sigmas)
    assert_array_equal([scorer.scores(sigma) for sigma in sigmas], alone)


def test_every_row_labelled_or_one_class():
    graph = neighbor_graph(np.arange(5.0)[:, None])
    assert_array_equal(Instance(graph, [0, 1, 0, 1, 0], [0, 1, 0, 1, 0]).loss_curve().losses, [0])
    assert_array_equal(
        Instance(graph, [0, -1, -1, -1, -1], [0, 0, 0, 0, 1]).loss_curve().losses, [0.25]
    )


def test_mean_and_best_of_curves():
    mean = LossCurve.mean(
        [LossCurve([1, 2, 7], [0.5, 0.1]), LossCurve([1, 2, 3, 7], [0, 0.1, 0.3])]
    )
    assert_array_equal(mean.edges, [1, 2, 3, 7])
    assert_allclose(mean([1, 2, 6, 7]), [0.25, 0.1, 0.2, 0.2])
    assert (mean.best().low, mean.best().high) == (2, 3)
    with pytest.raises(ValueError, match="bounds"):
        mean(8)
    with pytest.raises(ValueError, match="same bounds"):
        LossCurve.mean([mean, LossCurve([1, 2], [0])])
