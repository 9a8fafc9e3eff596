"""The feature models against dense oracles, and the pool's promises."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special
from scipy.spatial.distance import cdist
from sklearn.datasets import make_moons
from threadpoolctl import threadpool_limits

from sigmapath import Balanced, DefaultRule, GraphClassifier, Harmonic, Instance, neighbor_graph
from sigmapath._models.constants import CONSTANTS
from sigmapath._models.cut import EdgeSample
from sigmapath._models.embedding import Embedding
from sigmapath._models.examples import Examples
from sigmapath._models.kernel import fit_kernel
from sigmapath._models.members import fit_members
from sigmapath._models.space import FeatureSpace
from sigmapath._models.trees import fit_forest
from sigmapath._models.weighting import (
    Evidence,
    count_logits,
    fit_weights,
    prior_weights,
    rival_margins,
)


def first_labels(truth, count):
    return np.where(np.arange(len(truth)) < count, truth, -1)


def accuracy(model, y, truth):
    return np.mean((model.transduction_ == truth)[y < 0])


def one_telling_column(rows=600, columns=20, seed=0):
    X = np.random.default_rng(seed).normal(size=(rows, columns))
    return X, (X[:, 3] > 0).astype(int)


def three_clouds(rows=400, columns=8):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=rows)
    return rng.normal(size=(rows, columns)) + 2 * np.eye(3, columns)[truth], truth


@pytest.mark.parametrize("count", [30, 450])
def test_the_kernel_agrees_with_refitting_without_each_point(count):
    rng = np.random.default_rng(0)
    points, new = rng.normal(size=(count, 6)).astype("f"), rng.normal(size=(5, 6)).astype("f")
    targets, weights = rng.normal(size=(count, 2)), rng.uniform(0.5, 2, count)
    scale = rng.uniform(0.3, 0.6, 6)
    model, held_out = fit_kernel(points, targets, weights, scale, 0.1)

    def kernel(a, b):
        return 1 + np.exp(-cdist(a * scale, b * scale, "sqeuclidean"))

    def through_centres(a, b):
        centres = points[:400]
        return kernel(a, centres) @ np.linalg.solve(kernel(centres, centres), kernel(centres, b))

    def oracle(seen, queries):
        gram = through_centres(points[seen], points[seen]) + np.diag(0.1 / weights[seen])
        return through_centres(queries, points[seen]) @ np.linalg.solve(gram, targets[seen])

    assert_allclose(model.predict(new, 1), oracle(np.arange(count), new), atol=1e-3)
    for i in (0, count - 1):
        assert_allclose(held_out[[i]], oracle(np.arange(count) != i, points[[i]]), atol=1e-3)


def test_trees_vote_as_a_walk_through_their_arrays():
    X, truth = three_clouds()
    points = X.astype("f")
    examples = Examples.of_classes(np.arange(60), truth[:60], np.ones(60), 3)
    forest = fit_forest(points, examples, 1)[0]
    votes = np.zeros((20, 3))
    for row, tally in zip(points[100:120], votes, strict=True):
        for node in forest.root:
            while forest.child[node] != node:
                node = forest.child[node] + (row[forest.column[node]] > forest.value[node])
            tally[int(forest.answer[node])] += 1 / len(forest.root)
    assert_allclose(forest.predict(points[100:120], 2), votes)
    assert_array_equal(forest.predict(points[:60], 1).argmax(axis=1), truth[:60])


def test_trees_fit_a_real_target_far_from_zero():
    points = one_telling_column()[0].astype("f")
    values = 1e9 + np.sin(points[:, 3].astype(float))
    examples = Examples.of_values(np.arange(200), values[:200])
    forest, held_out, importance = fit_forest(points, examples, 1)
    assert np.std(forest.predict(points[200:], 1)[:, 0] - values[200:]) < 0.1
    assert np.std(held_out[:, 0] - values[:200]) < 0.15
    assert_array_equal(importance.argmax(axis=1), 3)


def test_smoothing_follows_the_random_walk():
    X = three_clouds(100)[0]
    graph = neighbor_graph(X)
    space = FeatureSpace.build(X, graph.distances, 0.5, np.arange(100), 2)
    weights, expected = graph.weights(0.5).toarray(), space.points
    for _ in range(4):
        expected = 0.1 * space.points + 0.9 * weights @ expected / weights.sum(axis=1)[:, None]
    assert_allclose(space.smoothed, expected, atol=1e-6)


def test_no_label_reaches_its_own_held_out_score():
    X, truth = three_clouds()
    space = FeatureSpace.build(X, neighbor_graph(X).distances, 0.5, np.arange(len(X)), 1)
    rows, codes = np.arange(45), truth[:45].copy()
    before = fit_members(space, Examples(rows, codes, np.ones(45), rows, 3), 1)
    codes[7] = (codes[7] + 1) % 3
    after = fit_members(space, Examples(rows, codes, np.ones(45), rows, 3), 1)
    assert len(before) == 5
    for name, member in before.items():
        assert_allclose(after[name].held_out[7], member.held_out[7], atol=1e-9, err_msg=name)
        assert not np.allclose(after[name].held_out, member.held_out), name


def test_the_weights_minimise_their_objective():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=80)
    logits = [skill * np.eye(3)[truth] + rng.normal(size=(80, 3)) for skill in (0, 2, 1, 0)]
    margins, errors = rival_margins(logits, np.arange(len(truth)), truth)
    evidence = Evidence(np.arange(3), np.array([0.1, 0.2, 0.3]), 27, margins, errors, np.ones(80))
    prior = prior_weights(evidence, CONSTANTS)

    def objective(logs):
        pooled = special.log_softmax(np.dstack(logits) @ np.exp(logs), axis=1)
        loss = -pooled[np.arange(80), truth].sum()
        return np.exp(CONSTANTS.log_trust) * loss + special.kl_div(np.exp(logs), prior).sum()

    best = np.exp(optimize.minimize(objective, np.zeros(4), tol=1e-9).x)
    assert_allclose(fit_weights(evidence, CONSTANTS), best, atol=1e-4)


def test_label_counts_matter_only_beyond_chance():
    assert_array_equal(count_logits(np.array([10, 10, 10])), 0)
    assert np.ptp(count_logits(np.array([11, 9]))) < 0.02
    assert np.ptp(count_logits(np.array([900, 100]))) == pytest.approx(np.log(9), rel=0.02)


def test_the_cut_is_low_only_for_labels_that_follow_the_clusters():
    X, truth = make_moons(500, noise=0.05, random_state=0)
    edges = EdgeSample.of(neighbor_graph(X).distances, 0.5, np.arange(500), 2)
    whole = edges.regions(X, np.arange(50))
    assert len(whole) == 1
    assert edges.cut(np.eye(2)[truth], whole) < 0.02
    assert edges.cut(np.random.default_rng(0).random((500, 2)), whole) > 0.9
    assert edges.cut(np.eye(2)[0 * truth], whole) == pytest.approx(1)


@pytest.mark.parametrize("columns", [10, 300])
@pytest.mark.parametrize("wild", [1e4, 1e30, 1e300])
def test_wild_cells_leave_the_other_rows_points_alone(columns, wild):
    X = np.random.default_rng(0).normal(size=(500, columns)) / np.arange(1, columns + 1)
    spoilt = X.copy()
    spoilt[:3, 2] = wild
    clean, points = (Embedding.fit(rows).transform(rows, 1) for rows in (X, spoilt))
    assert np.linalg.norm(points, axis=1).max() < 6
    assert_allclose(cdist(points[3:50], points[3:50]), cdist(clean[3:50], clean[3:50]), atol=0.05)


def test_a_telling_column_among_noise_is_found():
    X, truth = one_telling_column()
    y = first_labels(truth, 80)
    model = GraphClassifier().fit(X, y)
    assert accuracy(GraphClassifier(labeler=Balanced()).fit(X, y), y, truth) < 0.8
    assert accuracy(model, y, truth) > 0.94
    assert model.score(*one_telling_column(seed=1)) > 0.94
    assert model.feature_weights_[3] > 0.5
    assert model.feature_weights_.sum() == pytest.approx(1)
    assert model.part_weights_["features"] > 0.8


def test_the_graph_wins_on_clean_clusters():
    X, truth = make_moons(1000, noise=0.05, random_state=0)
    y = first_labels(truth, 6)
    model = GraphClassifier().fit(X, y)
    assert accuracy(model, y, truth) == 1
    assert model.part_weights_["graph"] > 0.5


def test_classes_that_differ_only_in_spread():
    rng = np.random.default_rng(0)
    truth = np.arange(1000) % 2
    X, y = rng.normal(size=(1000, 20)) * (1 + truth[:, None]), first_labels(truth, 20)
    assert accuracy(GraphClassifier().fit(X, y), y, truth) > 0.93


def test_no_metric_is_learned_without_features_or_with_another_labeler():
    X, truth = three_clouds()
    y = first_labels(truth, 30)
    for model in (
        GraphClassifier(metric="precomputed").fit(cdist(X, X), y),
        GraphClassifier(labeler=Harmonic()).fit(X, y),
    ):
        assert model.feature_weights_ is None
        assert model.part_weights_ == {"graph": 1, "features": 0}


def test_features_label_the_nodes_that_a_network_leaves_out():
    X, truth = three_clouds()
    X += 3 * np.eye(3, 8)[truth]
    network = (truth[:, None] == truth) & (np.random.default_rng(1).random((400, 400)) < 0.05)
    network[350:] = network[:, 350:] = False
    model = GraphClassifier().fit(X, first_labels(truth, 30), graph=network)
    assert not model.unreachable_.any()
    assert np.mean(model.transduction_[350:] == truth[350:]) > 0.95


def test_very_wide_sparse_rows():
    rng = np.random.default_rng(0)
    truth = np.arange(700) % 2
    words = rng.integers(400, size=(700, 30)) + 150 * truth[:, None]
    rows = np.repeat(np.arange(700), 30)
    X = sparse.csr_array((np.ones(rows.size), (rows, 1900 * words.ravel())), (700, 2**20))
    model = GraphClassifier().fit(X[:600], first_labels(truth[:600], 40))
    assert model.score(X[600:], truth[600:]) > 0.95
    assert model.feature_weights_.shape == (2**20,)


@pytest.mark.parametrize("columns", [8, 300])
def test_results_do_not_depend_on_threads_batches_or_pickling(columns):
    X, truth = three_clouds(1300, columns)
    y, new = first_labels(truth, 500), X[:40] + 0.1
    with threadpool_limits(1):
        model = GraphClassifier(n_jobs=1).fit(X, y)
    with threadpool_limits(3):
        other = pickle.loads(pickle.dumps(GraphClassifier(n_jobs=3).fit(X, y)))
    assert model.part_weights_["features"] > 0.3
    assert_array_equal(other.label_distributions_, model.label_distributions_)
    assert_array_equal(
        np.vstack([other.predict_proba(row[None]) for row in new]), model.predict_proba(new)
    )


@pytest.mark.parametrize("columns", [8, 300])
def test_results_do_not_depend_on_names_order_scale_or_offset(columns):
    X, truth = three_clouds(columns=columns)
    y, order = first_labels(truth, 40), np.random.default_rng(0).permutation(len(X))
    expected = GraphClassifier().fit(X, y).label_distributions_
    model = GraphClassifier().fit(1e5 * X[order] - 3e6, np.where(y < 0, -1, 2 - y)[order])
    assert_allclose(model.label_distributions_[:, ::-1], expected[order], atol=1e-5)


def test_the_default_rule_has_an_exact_loss_curve():
    X, truth = three_clouds(200, 3)
    task = Instance(neighbor_graph(X), first_labels(truth, 12), truth, labeler=DefaultRule())
    curve = task.loss_curve()
    assert len(curve.losses) > 3
    middles = np.sqrt(curve.edges[:-1] * curve.edges[1:])
    assert_allclose([task.loss(sigma) for sigma in middles], curve.losses)
