import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import oracles
from checks import assert_curve_is_exact
from problems import digits
from sigmapath import Delalleau, Instance, neighbor_graph

SUBSET = np.arange(0, 90, 4)


def paper_graph(X, mode="union", **options):
    return neighbor_graph(X, 6, mode=mode, scaling=None, connect=False, **options)


@pytest.mark.parametrize("mode", ["union", "mutual", "complete"])
@pytest.mark.parametrize("weight", [1e-3, 1.4])
def test_scores_and_derivatives_match_the_oracle(solver, mode, weight):
    X, y, _ = digits(90, (1, 7, 9))
    task = Instance(
        paper_graph(X, mode), y, labeler=Delalleau(SUBSET, label_weight=weight, solver=solver)
    )
    for sigma in (0.4, 1.5, 7):
        at, above, below = (
            oracles.delalleau(X, y, SUBSET, sigma + h, 6, mode, weight) for h in (0, 1e-5, -1e-5)
        )
        assert_allclose(task.scores(sigma), at, rtol=0, atol=1e-6)
        assert_allclose(task.score_derivatives(sigma), (above - below) / 2e-5, rtol=0, atol=1e-6)


@pytest.mark.parametrize("mode", ["union", "complete"])
def test_curve_matches_the_oracle(mode):
    X, y, truth = digits(90, (3, 8, 9))
    task = Instance(paper_graph(X, mode), y, truth, Delalleau(SUBSET))
    curve = task.loss_curve((1, 7))
    assert len(curve.losses) > 3
    assert_curve_is_exact(
        curve,
        lambda s: oracles.predictions(oracles.delalleau(X, y, SUBSET, s, 6, mode, 1.4)),
        y,
        truth,
    )
    assert task.feedback_set(2, (1, 7)).high == pytest.approx(curve.piece(2).high, rel=1e-6)


def test_extension_survives_underflow():
    graph = neighbor_graph([[0], [50], [9000]], scaling=None)
    assert_allclose(Instance(graph, [0, 1, -1], labeler=Delalleau([])).scores(1)[2], [0, 1])


def test_greedy_subset_is_farthest_first():
    X, y, _ = digits(90)
    chosen, distances = list(np.flatnonzero(y >= 0)), cdist(X, X)
    for _ in range(10):
        chosen.append(distances[chosen].min(axis=0).argmax())
    expected = oracles.delalleau(X, y, chosen, 2, 6, "union", 1.4)
    for graph in (paper_graph(X), paper_graph(distances, metric="precomputed")):
        assert_allclose(
            Instance(graph, y, labeler=Delalleau("greedy", 10)).scores(2), expected, atol=1e-6
        )


def test_random_subset_follows_its_seed():
    X, y, _ = digits(90)
    scores = [
        Instance(paper_graph(X), y, labeler=Delalleau(subset_size=9, random_state=s)).scores(2)
        for s in (1, 1, 2)
    ]
    assert_array_equal(scores[0], scores[1])
    assert np.abs(scores[0] - scores[2]).max() > 0.01


@pytest.mark.parametrize(
    "settings",
    [
        {"subset": [90]},
        {"subset": [-1]},
        {"subset": "best"},
        {"subset_size": -1},
        {"label_weight": 0},
    ],
)
def test_bad_settings(settings):
    X, y, _ = digits(90)
    with pytest.raises(ValueError, match=next(iter(settings))):
        Instance(paper_graph(X), y, labeler=Delalleau(**settings))
