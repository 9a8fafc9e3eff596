"""The estimated accuracy, its interval and the probabilities, against the truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.csgraph import dijkstra
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from problems import blobs, digits, hide
from sigmapath import GraphClassifier, Harmonic, Mincut, _core, neighbor_graph
from sigmapath._selection.calibration import Calibration, log_scores
from sigmapath._selection.errors import Errors


def overlapping(seed, shares=(0.5, 0.5), n=800):
    rng = np.random.default_rng(seed)
    truth = rng.choice(len(shares), n, p=shares)
    return rng.normal(size=(n, 6)) + 1.5 * np.eye(len(shares), 6)[truth], truth


def first(truth, count):
    return np.where(np.arange(len(truth)) < count, truth, -1)


def accuracy(model, truth):
    return np.mean((model.transduction_ == truth)[~model.labelled_])


@pytest.mark.parametrize("classes", [2, 5, 60])
@pytest.mark.parametrize("hardest", [False, True])
def test_the_error_rate_is_found_from_fair_labels_or_from_hard_ones(classes, hardest):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=6000)
    # By Bayes' rule, the true chances are these scores to the power 3.
    scores = np.exp((rng.normal(size=(6000, classes)) + 2 * np.eye(classes)[truth]) * 2 / 3)
    logs, wrong = log_scores(scores), scores.argmax(axis=1) != truth
    held = np.argsort(-softmax(3 * logs, axis=1).max(axis=1))[-2000:] if hardest else slice(2000)
    errors = Errors.fit(logs, logs[held], wrong[held], np.ones(2000), 2000)
    # The model expects some errors at any margin, and these data have none.
    allowed = 0.6 * (wrong[held].mean() - wrong.mean()) if hardest else 0.025
    assert errors.rate == pytest.approx(wrong.mean(), abs=allowed)
    power, floor = errors.power_and_floor(wrong.mean())
    chances = Calibration(power, np.ones(classes), floor)(scores)
    assert chances.max(axis=1).mean() == pytest.approx(1 - wrong.mean(), abs=0.004)


@pytest.mark.parametrize(
    ("design", "labeler"),
    [("random", None), ("even", None), ("suggested", None), ("random", Harmonic())],
    ids=str,
)
def test_the_estimate_holds_however_the_labels_were_chosen(design, labeler):
    gaps, covered = [], []
    for seed in range(16):
        X, truth = overlapping(seed, (0.5, 0.3, 0.2))
        y = hide(truth, 30, np.random.default_rng(seed)) if design == "even" else first(truth, 90)
        if design == "suggested":
            y = first(truth, 30)
            rows = GraphClassifier(labeler=labeler).fit(X, y).suggest(60)
            y[rows] = truth[rows]
        model = GraphClassifier(labeler=labeler).fit(X, y)
        (low, high), right = model.accuracy_interval_, accuracy(model, truth)
        gaps.append(model.estimated_accuracy_ - right)
        covered.append(low < right < high < low + 0.3)
        sureness = model.label_distributions_[y < 0].max(axis=1)
        assert model.estimated_accuracy_ == pytest.approx(sureness.mean())
    assert np.abs(gaps).mean() < 0.06
    assert sum(covered) >= 12


@pytest.mark.parametrize("labeler", [None, Harmonic(), Mincut()], ids=repr)
@pytest.mark.parametrize("per_class", [1, 2])
def test_too_few_labels_give_a_wide_interval_and_modest_probabilities(labeler, per_class):
    X, truth = overlapping(0)
    y = hide(truth, per_class, np.random.default_rng(0))
    model = GraphClassifier(labeler=labeler).fit(X, y)
    assert np.ptp(model.accuracy_interval_) > 0.35
    assert model.label_distributions_[y < 0].max() < 0.95


def test_one_class_proves_little():
    X, truth = overlapping(0)
    model = GraphClassifier().fit(X, np.where(first(truth, 6) == 0, 0, -1))
    assert 0.1 < model.unseen_share_ < 0.4
    assert model.accuracy_interval_[0] < 0.6


@pytest.mark.parametrize("suggested", [0, 30])
def test_classes_with_no_label_are_allowed_for(suggested):
    shares, gaps = [], []
    for seed in range(4):
        rng = np.random.default_rng(seed)
        truth = rng.integers(60, size=1200)
        X = 2 * rng.normal(size=(60, 12))[truth] + rng.normal(size=(1200, 12))
        y = first(truth, 60 - suggested)
        model = GraphClassifier().fit(X, y)
        rows = model.suggest(suggested)
        y[rows] = truth[rows]
        model.refit(y)
        shares.append([model.unseen_share_, np.mean(~np.isin(truth, y)[y < 0])])
        gaps.append(model.estimated_accuracy_ - accuracy(model, truth))
    # Picks that find a new class every time look as if many more were left.
    slack = 0.3 if suggested else 0.1
    assert -slack < np.diff(shares).mean() < 0.1
    assert -slack - 0.05 < np.mean(gaps) < 0.05
    assert model.set_params(classes=model.classes_).refit(y).unseen_share_ == 0


def test_one_label_a_class_is_taken_as_a_design():
    X, y, _ = digits(600, range(10), 1)
    assert GraphClassifier().fit(X, y).unseen_share_ < 0.1


def test_path_lengths_match_scipy():
    lengths = neighbor_graph(digits(200, range(10))[0]).distances
    sources = np.arange(0, 200, 17)
    paths = dijkstra(lengths * lengths, indices=sources)
    paths[np.arange(len(sources)), sources] = np.inf
    assert_allclose(_core.distances_to_others(lengths, sources), paths.min(axis=0))


def test_the_estimate_is_of_the_final_labels():
    """A wrong prior spoils the answers, and a right one mends them."""
    X, truth = overlapping(0, (0.9, 0.1), 1500)
    y = hide(truth, 60, np.random.default_rng(0))
    for prior in ([0.9, 0.1], [0.5, 0.5]):
        model = GraphClassifier(class_prior=prior).fit(X, y)
        assert model.transduction_.mean() == pytest.approx(prior[1], abs=0.03)
    model = GraphClassifier(class_prior=[0.9, 0.1]).fit(X, y)
    assert model.estimated_accuracy_ == pytest.approx(accuracy(model, truth), abs=0.05)


def test_rows_count_with_their_copies():
    X, truth = overlapping(0)
    y = first(truth, 100)
    model = GraphClassifier().fit(X, y)
    doubtful = model.label_distributions_.max(axis=1).argmin()
    rows, blanks = np.r_[:800, [doubtful] * 6000], np.full(6000, -1)
    repeated = GraphClassifier().fit(X[rows], np.r_[y, blanks])
    assert repeated.estimated_accuracy_ < 0.6
    assert np.ptp(repeated.accuracy_interval_) > 0.7
    y[doubtful] = truth[doubtful]
    repeated.refit(np.r_[y, blanks])
    assert np.all(repeated.transduction_[800:] == truth[doubtful])
    assert repeated.estimated_accuracy_ > model.estimated_accuracy_


def test_copies_in_discrete_data_may_be_wrong():
    X, truth = overlapping(0, n=3000)
    model = GraphClassifier().fit(X[:, :4] > 0.7, first(truth, 200))
    assert model.estimated_accuracy_ == pytest.approx(accuracy(model, truth), abs=0.06)


def test_with_every_row_labelled_the_estimate_is_for_new_rows():
    X, truth = overlapping(0, n=2000)
    model = GraphClassifier().fit(X[:500], truth[:500])
    right = model.score(X[500:], truth[500:])
    assert model.accuracy_interval_[0] < right < model.accuracy_interval_[1]
    assert model.predict_proba(X[500:]).max(axis=1).mean() == pytest.approx(right, abs=0.04)


@pytest.mark.parametrize("labeler", [None, Harmonic()], ids=repr)
@pytest.mark.parametrize("noise", [0.01, 0.05])
def test_a_row_far_from_everything_is_not_confident(labeler, noise):
    rng = np.random.default_rng(0)
    truth = np.arange(600) % 3
    X = np.eye(3, 100)[truth] + noise * rng.normal(size=(600, 100))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    odd, y = np.vstack([np.zeros(100), 5 * X[0]]), first(truth, 30)
    model = GraphClassifier(labeler=labeler).fit(X[:500], y[:500])
    assert model.predict_proba(odd).max() < 0.6
    assert model.predict_proba(X[500:]).max(axis=1).min() > 0.9
    model.fit(both := np.vstack([X, odd]), np.r_[y, -1, -1])
    assert model.label_distributions_[600:].max() < 0.6
    assert_array_equal(model.predict_proba(both), model.label_distributions_)


def test_wrong_labels_are_ranked_first():
    X, y, truth = digits(900, range(10), 12)
    flipped = np.flatnonzero(y >= 0)[::10]
    y[flipped] = (y[flipped] + 3) % 10
    model = GraphClassifier().fit(X, y)
    assert_array_equal(np.isnan(model.suspect_scores_), y < 0)
    assert roc_auc_score((y != truth)[y >= 0], model.suspect_scores_[y >= 0]) > 0.98
    assert np.nansum(model.suspect_scores_) == pytest.approx(len(flipped), rel=0.4)
    assert np.isin(model.suspect_rows_[:8], flipped).all()


def test_a_label_that_its_copies_outvote_is_suspect():
    X, y, _ = blobs(40, 2, per_class=10)
    row = np.flatnonzero(y == 0)[0]
    model = GraphClassifier().fit(np.vstack([X, X[[row] * 3]]), np.r_[y, 0, 0, 1])
    assert model.suspect_rows_.tolist() == [82]


def test_recall_finds_the_weak_class():
    X, truth = overlapping(0, (0.6, 0.3, 0.1), 2000)
    model = GraphClassifier().fit(X, first(truth, 500))
    recall = [np.mean(model.transduction_[500:][truth[500:] == c] == c) for c in range(3)]
    assert_allclose(model.estimated_recall_, recall, atol=0.12)


def test_nothing_depends_on_order_names_scale_or_threads():
    X, _, truth = digits(500, range(10))
    y, order = first(truth, 25), np.random.default_rng(0).permutation(500)
    model = GraphClassifier(n_jobs=1).fit(X, y)
    other = GraphClassifier(n_jobs=3).fit(X[order] * 1024, np.where(y < 0, -1, 20 - y)[order])
    assert model.unseen_share_ > 0
    for name in ("estimated_accuracy_", "accuracy_interval_", "unseen_share_"):
        assert_allclose(getattr(other, name), getattr(model, name), atol=1e-4)
    assert_allclose(other.suspect_scores_, model.suspect_scores_[order], atol=1e-4)
    assert_array_equal(order[other.suggest(10)], model.suggest(10))
