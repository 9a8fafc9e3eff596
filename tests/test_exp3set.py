import math
import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from problems import digits
from sigmapath import (
    Exp3Set,
    FeedbackSet,
    LossCurve,
    epsilon_for_horizon,
    learn_online,
    neighbor_graph,
)


def noisy_curve(rng, best=2.5, pieces=30):
    edges = np.concatenate([[1], np.sort(rng.uniform(1, 7, pieces - 1)), [7]])
    middles = (edges[:-1] + edges[1:]) / 2
    return LossCurve(edges, np.clip(0.1 * abs(middles - best) + rng.uniform(0, 0.3, pieces), 0, 1))


def test_hand_worked_rounds():
    learner = Exp3Set((0, 4), step_size=0.5)
    learner.update(FeedbackSet(0, 1, 0.5))  # p = 1/4, so w = e^-1 on [0, 1)
    chance = (0.5 / math.e + 1) / (1 / math.e + 3)
    learner.update(FeedbackSet(0.5, 2, 1.0))
    learner.update(LossCurve([0, 3, 4], [0, 0.8]))
    weights = np.exp([-1, -1 - 0.5 / chance, -0.5 / chance, 0, -0.4])
    expected = weights / (weights @ [0.5, 0.5, 1, 1, 1])
    edges, heights = learner.density_pieces()
    assert_allclose(edges, [0, 0.5, 1, 2, 3, 4])
    assert_allclose(heights, expected, rtol=1e-13)
    assert_allclose([learner.density(x) for x in (0, 0.7, 1.5, 2, 4)], expected, rtol=1e-13)


def test_hand_worked_box():
    learner = Exp3Set([(0, 2), (0, 2)], step_size=0.25, random_state=0)
    learner.update(FeedbackSet([0, 0], [1, 1], 1))  # p = 1/4, so w = e^-1
    chance = (0.25 / math.e + 0.75) / (1 / math.e + 3)
    learner.update(FeedbackSet([0.5, 0.5], [1.5, 1.5], 1))
    weights = np.exp([-1, -1 - 0.25 / chance, -0.25 / chance, 0])
    areas = np.array([0.75, 0.25, 0.75, 2.25])
    points = [(0.2, 0.9), (0.7, 0.7), (1.2, 0.7), (2, 2)]
    assert_allclose([learner.density(p) for p in points], weights / (weights @ areas))
    draws = np.array([learner.sample() for _ in range(3000)])
    first, second = (draws < 1).all(axis=1), (abs(draws - 1) < 0.5).all(axis=1)
    counts = [
        np.sum(first & ~second),
        np.sum(first & second),
        np.sum(second & ~first),
        np.sum(~first & ~second),
    ]
    assert stats.chisquare(counts, 3000 * weights * areas / (weights @ areas)).pvalue > 1e-3


@pytest.mark.parametrize("step", [0.3, 60])
def test_density_and_draws_after_many_curves(step):
    rng = np.random.default_rng(0)
    curves = [noisy_curve(rng, best=2 if t < 60 else 5) for t in range(150)]
    learner = Exp3Set((1, 7), step_size=step, random_state=1)
    for curve in curves:
        learner.update(curve)
    edges = np.unique(np.concatenate([curve.edges for curve in curves]))
    middles = (edges[:-1] + edges[1:]) / 2
    total = sum(curve.losses[np.searchsorted(curve.edges, middles) - 1] for curve in curves)
    mass = np.exp(step * (total.min() - total)) * np.diff(edges)
    expected = mass / mass.sum() / np.diff(edges)
    for i in (expected.argmax(), 7, 2000):
        assert learner.density(middles[i]) == pytest.approx(expected[i], rel=1e-8)
    cumulative = np.append(0, np.cumsum(mass) / mass.sum())
    draws = [learner.sample() for _ in range(3000)]
    assert stats.kstest(draws, lambda x: np.interp(x, edges, cumulative)).pvalue > 1e-3


def test_k_and_sigma_together():
    learner = Exp3Set((0, 1), n_neighbors=[3, 5], step_size=1, random_state=0)
    learner.update(FeedbackSet(0, 0.5, 0.25), n_neighbors=5)  # p = 1/4
    learner.update({3: LossCurve([0, 1], [1]), 5: LossCurve([0, 1], [0])})
    total = 1.5 / math.e + 0.5
    assert learner.density(0.9, 5) == pytest.approx(1 / total)
    assert learner.density(0.2, 5) == learner.density(0.2, 3) == pytest.approx(1 / math.e / total)
    share = np.mean([learner.sample()[0] == 3 for _ in range(3000)])
    assert share == pytest.approx(1 / math.e / total, abs=0.03)


@pytest.mark.parametrize(("full", "allowed"), [(True, 0.01), (False, 0.04)])
def test_default_step_has_little_regret(full, allowed):
    rng = np.random.default_rng(0)
    curves = [noisy_curve(rng) for _ in range(1000)]
    learner, total = Exp3Set((1, 7), random_state=0), 0
    for curve in curves:
        piece = curve.piece(learner.sample())
        learner.update(curve if full else piece)
        total += piece.loss
    assert total / 1000 - LossCurve.mean(curves).losses.min() < allowed


@pytest.mark.parametrize("seed", range(5))
def test_it_tunes_a_box_that_is_not_a_graph(seed):
    learner = Exp3Set([(0, 1), (0, 1)], random_state=seed)
    losses = []
    for _ in range(600):
        corner = np.floor(learner.sample() * 4) / 4
        losses.append(min(1.0, float(np.abs(corner - [0.5, 0.25]).sum())))
        learner.update(FeedbackSet(corner, corner + 0.25, losses[-1]))
    assert np.mean(losses[-100:]) < 0.05


@pytest.mark.parametrize("dimension", [2, 3])
def test_overlapping_boxes_match_a_lattice(dimension):
    rng, side = np.random.default_rng(0), 12
    learner = Exp3Set([(0, side)] * dimension, step_size=0.02, random_state=0)
    weights = np.ones([side] * dimension)
    for _ in range(150):
        low, high = np.sort([rng.choice(side + 1, 2, replace=False) for _ in range(dimension)]).T
        inside, loss = tuple(map(slice, low, high)), rng.random()
        weights[inside] *= np.exp(-0.02 * loss * weights.sum() / weights[inside].sum())
        learner.update(FeedbackSet(low, high, loss))
    expected = weights / weights.sum()
    found = [learner.density(corner) for corner in np.ndindex(weights.shape)]
    assert_allclose(found, expected.ravel(), rtol=1e-8, atol=1e-200)
    if dimension == 2:
        assert_allclose(learner.density_grid(resolution=side)[1], expected, rtol=1e-8, atol=1e-200)
    copy = pickle.loads(pickle.dumps(learner))
    draws = np.array([learner.sample() for _ in range(3000)])
    assert_allclose([copy.sample() for _ in range(50)], draws[:50], rtol=0)
    for axis in range(dimension):
        marginal = np.moveaxis(expected, axis, 0).reshape(side, -1).sum(axis=1)
        below = partial(np.interp, xp=np.arange(side + 1), fp=np.r_[0, marginal.cumsum()])
        assert stats.kstest(draws[:, axis], below).pvalue > 1e-3


def test_a_stored_box_grows_with_its_rounds_and_not_its_cells():
    rng, learner = np.random.default_rng(0), Exp3Set([(0, 1)] * 2, random_state=0)
    for _ in range(300):
        point = learner.sample()
        low, high = point * rng.random(2), 1 - (1 - point) * rng.random(2)
        learner.update(FeedbackSet(low, high, rng.random()))
    assert len(pickle.dumps(learner)) < 300 * 50


@pytest.mark.parametrize("scaling", ["local", None])
def test_default_bounds_come_from_the_first_graph(scaling):
    datasets = [(1000 * X, y, truth) for X, y, truth in (digits(50, seed=seed) for seed in (0, 1))]
    median = neighbor_graph(datasets[0][0], scaling=scaling).median_distance
    learner = Exp3Set(random_state=0)
    assert 0.1 <= learner.sample() <= 3
    for stream in (datasets, datasets[::-1]):
        learn_online(stream, learner, scaling=scaling)
        assert_allclose(learner.bounds, [0.1 * median, 3 * median], rtol=0.1)
    given = Exp3Set((0.1, 3))
    learn_online(datasets, given, scaling=scaling)
    assert given.bounds.tolist() == [0.1, 3]


def test_default_bounds_take_feedback_on_any_range():
    learner = Exp3Set(step_size=1)
    with pytest.raises(ValueError, match="must"):
        learner.update(LossCurve([5, 6], [2]))
    assert learner.bounds.tolist() == [0.1, 3]
    learner.update(LossCurve([1, 5], [0]))
    learner.update(FeedbackSet(4, 9, 0.25))  # p = 1/4
    learner.update(LossCurve([0, 0.5, 2, 3], [0.3, 1, 0]))
    edges, heights = learner.density_pieces()
    assert edges.tolist() == [1, 2, 4, 5]
    assert_allclose(heights / heights[1], np.exp([-1, 0, -1]))
    with pytest.raises(ValueError, match="new learner"):
        learner.set_bounds((1, 2))


def test_huge_steps_do_not_overflow():
    learner = Exp3Set((0, 1), step_size=1e6, random_state=0)
    with np.errstate(all="raise"):
        for _ in range(3):
            learner.update(FeedbackSet(0, 0.5, 1))
        assert learner.density(0.75) == pytest.approx(2)
        assert learner.sample() >= 0.5


@pytest.mark.parametrize(
    "feedback",
    [
        FeedbackSet(0.5, 2, 0.1),
        FeedbackSet(3, 2, 0.1),
        FeedbackSet(2, 2, 0.1),
        FeedbackSet(2, 3, 1.1),
        FeedbackSet(2, 3, np.nan),
        FeedbackSet([2, 2], [3, 3], 0.1),
        LossCurve([1, 8], [0.1]),
        LossCurve([1, 2, 7], [0.1, -0.1]),
        {3: LossCurve([1, 7], [0.1])},
        0.3,
    ],
)
def test_bad_feedback_changes_nothing(feedback):
    learner = Exp3Set((1, 7), random_state=0)
    learner.update(FeedbackSet(1, 2, 0.5))
    before = pickle.dumps(learner)
    with pytest.raises(ValueError, match="must"):
        learner.update(feedback)
    assert pickle.dumps(learner) == before


@pytest.mark.parametrize("n_neighbors", [None, [3, 4]])
def test_state_resumes_exactly(n_neighbors):
    def play(learner, seed):
        rng, draws = np.random.default_rng(seed), []
        for t in range(60):
            draws.append(learner.sample())
            curve = noisy_curve(rng)
            learner.update(curve.piece(np.ravel(draws[-1])[-1]) if t % 7 == 0 else curve)
        return draws

    learner = Exp3Set((1, 7), n_neighbors=n_neighbors, random_state=0)
    play(learner, 0)
    copy = pickle.loads(pickle.dumps(learner))
    assert play(copy, 1) == play(learner, 1)


def test_epsilon_for_horizon():
    assert epsilon_for_horizon(100, beta=0.5, beta_prime=1, dimension=2) == pytest.approx(
        math.pi * 0.1**2 / 100
    )
