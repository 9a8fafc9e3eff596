import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs
from sklearn.exceptions import NotFittedError, UndefinedMetricWarning
from sklearn.model_selection import GridSearchCV
from sklearn.semi_supervised import LabelSpreading
from sklearn.utils.estimator_checks import parametrize_with_checks

import oracles
from problems import blobs, digits, hide
from sigmapath import (
    Balanced,
    Delalleau,
    GraphClassifier,
    GraphRegressor,
    Harmonic,
    Instance,
    KnownLabels,
    Mincut,
    Poisson,
    Spreading,
    _core,
    neighbor_graph,
)
from sigmapath._inputs.labels import read_labels
from sigmapath._labelers.bridged import Bridged

LABELERS = [Harmonic(), Harmonic(1), Delalleau(subset_size=200), Mincut(), Spreading(), Poisson()]


def forced_by_the_marker(_):
    return {"check_classifiers_classes": "it uses -1 as a class, and -1 marks unlabelled rows"}


@parametrize_with_checks(
    [GraphClassifier(), GraphClassifier(labeler=Harmonic())],
    expected_failed_checks=forced_by_the_marker,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@parametrize_with_checks([GraphClassifier(unlabeled=None)])
def test_estimator_checks_without_the_marker(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def fitted():
    X, y, truth = digits(1797, range(10), 10)
    return GraphClassifier().fit(X[:1500], y[:1500]), X, y[:1500], truth


@pytest.mark.parametrize("classes", [(1, 8, 9), (2, 3, 8), (3, 5, 9)])
def test_the_graph_part_matches_a_plain_restatement(solver, classes):
    X, y, _ = digits(150, classes, 4)
    model = GraphClassifier(sigma=0.4, labeler=Balanced(Harmonic(solver=solver))).fit(X, y)
    distances = cdist(X, X)
    near = np.argsort(distances)[:, 1:11]
    steps = ((X[:, None] - X[near]) / np.sort(distances)[:, [10], None]).reshape(-1, 64)
    scatter = steps.T @ steps
    whitened = cdist(
        X, X, "mahalanobis", VI=np.linalg.inv(scatter + 0.1 * scatter.trace() / 64 * np.eye(64))
    )
    reach = np.take_along_axis(whitened, near, axis=1).max(axis=1)
    plain = oracles.graph_lengths(X, 10, "union", "local", True)
    lengths = np.sqrt((plain**2 + whitened**2 / np.outer(reach, reach)) / 2)
    assert_allclose(oracles.dense(model.graph_.distances), lengths, rtol=1e-9)

    H = oracles.harmonic(lengths, y, 0.4)
    floor, strength = np.quantile(H, 0.05, axis=0, method="lower"), 225 / 226
    lifted, faded = (np.maximum(H - part * floor, 0) + 0.01 * H for part in (1, strength))
    gains = [1 / lifted.mean(axis=0)]
    for _ in range(4):
        gains.append(gains[0] * np.bincount((lifted * gains[-1]).argmax(axis=1)))
    usual = gains[0] * (gains[1] / gains[0]) ** (4 / 6)
    options = [faded * gain**strength for gain in (usual, *gains, 1)] + [H]
    width = 1.5 * 0.33 * np.median(lengths[np.isfinite(lengths)])
    cuts = [oracles.normalized_cut(lengths, s.argmax(axis=1), width) for s in options]
    best = options[np.argmin(np.array(cuts) * np.r_[1, [1.1] * 7])][y < 0]
    # Above their floor, probabilities are one power of the scores, whatever it is.
    logs = np.log(best / best.max(axis=1, keepdims=True))
    found = model.label_distributions_[y < 0] - model.posterior_.calibration.floor / logs.shape[1]
    found = np.log(found / found.max(axis=1, keepdims=True))
    assert_allclose(found, logs * np.median(found.min(axis=1) / logs.min(axis=1)), atol=0.02)


def test_normalized_cuts_match_the_definition():
    X, _, truth = digits(200, (1, 8, 9))
    graph = neighbor_graph(X)
    labellings = np.column_stack([truth, np.arange(200) % 3, truth.clip(0, 1)])
    expected = [
        oracles.normalized_cut(oracles.dense(graph.distances), labels, 0.5)
        for labels in labellings.T
    ]
    expected[2] += 1  # its third class is empty
    assert_allclose(_core.normalized_cuts(graph.weights(0.5), labellings, 3, 2), expected)


def test_the_cleanest_cut_keeps_a_rare_class_small():
    X, digit = load_digits(return_X_y=True)
    rows = np.r_[np.flatnonzero(digit == 9), np.flatnonzero(digit == 4)[:15]]
    truth = (digit[rows] == 4).astype(int)

    def accuracy(labeler):
        ys = [hide(truth, 2, np.random.default_rng(seed)) for seed in range(8)]
        return np.mean(
            [GraphClassifier(labeler=labeler).fit_predict(X[rows], y) == truth for y in ys]
        )

    assert accuracy(Balanced()) > 0.98
    assert accuracy(Balanced(rival_handicap=np.inf)) < 0.9


@pytest.mark.parametrize("most_solved", [10**6, 0], ids=["at once", "fold by fold"])
def test_held_out_scores_are_leave_one_out(most_solved, monkeypatch):
    monkeypatch.setattr("sigmapath._labelers.harmonic._MOST_SOLVED", most_solved)
    X, y, _ = digits(90, (1, 3, 8, 9), per_class=2)
    graph, rows = neighbor_graph(X), np.flatnonzero(y >= 0)
    own_folds = np.arange(len(rows))
    labels = KnownLabels(90, np.unique(y[rows]), rows, y[rows], np.ones(len(rows)), own_folds)
    held = Harmonic().bind(graph, labels, 1).held_out(0.5).scores
    for scores, row in zip(held, rows, strict=True):
        without = np.where(np.arange(90) == row, -1, y)
        expected = oracles.harmonic(oracles.dense(graph.distances), without, 0.5)[row]
        assert_allclose(scores, expected, atol=1e-7)


def test_the_validation_curve_follows_true_solves():
    X, y, _ = digits(600, range(10), 6)
    curve = GraphClassifier(labeler=Harmonic()).fit(X, y).validation_curve_
    solved = [
        GraphClassifier(sigma, labeler=Harmonic()).fit(X, y).validation_curve_["brier"][0]
        for sigma in curve["sigma"]
    ]
    assert np.ptp(solved) > 0.01
    assert_allclose(curve["brier"], solved, atol=0.1 * np.ptp(solved))


def test_it_beats_label_spreading_and_knows_its_accuracy(fitted):
    model, X, y, truth = fitted
    right = (model.transduction_ == truth[:1500])[y < 0]
    rival = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.9, max_iter=200).fit(X[:1500], y)
    assert right.mean() > np.mean((rival.transduction_ == truth[:1500])[y < 0])
    assert model.estimated_accuracy_ == pytest.approx(right.mean(), abs=0.06)
    assert model.label_distributions_[y < 0].max(axis=1).mean() == pytest.approx(
        right.mean(), abs=0.05
    )
    assert model.score(X[1500:], truth[1500:]) > right.mean() - 0.03


def test_predictions_agree_with_transduction_and_ignore_the_batch(fitted):
    model, X, _, _ = fitted
    assert_array_equal(model.predict(X[:1500]), model.transduction_)
    assert_array_equal(model.predict_proba(X[:1500]), model.label_distributions_)
    together = model.predict_proba(X[1500:1540])
    assert_array_equal(
        together, np.vstack([model.predict_proba(row[None]) for row in X[1500:1540]])
    )


def test_it_shows_its_work(fitted):
    model, X, _, _ = fitted
    curve = model.validation_curve_
    assert model.sigma_ == curve["sigma"][curve["objective"].argmin()]
    assert model.sigma_ in curve["sigma"][1:-1]
    assert np.all((curve["error"] < 0.2) & (curve["brier"] < 0.3))
    assert model.diagnostics_["n_edges"] * 2 == model.graph_.distances.nnz
    assert 0.8 < np.median(model.novelty_score(X[1500:])) < 1.2


def test_the_chosen_sigma_reproduces_the_fit(fitted):
    model, X, y, _ = fitted
    assert_array_equal(
        GraphClassifier(model.sigma_).fit(X[:1500], y).label_distributions_,
        model.label_distributions_,
    )


def test_sigma_follows_the_labels():
    """Where classes overlap, wide averaging is right; where they interleave, narrow."""
    rng = np.random.default_rng(0)
    truth = np.arange(3000) % 2
    overlapping = rng.normal(size=(3000, 2)) + truth[:, None]
    stripes = np.column_stack([rng.random(3000), 0.025 * (rng.integers(10, size=3000) * 2 + truth)])
    y = hide(truth, 500, rng)
    wide, narrow = (GraphClassifier().fit(X, y).sigma_ for X in (overlapping, stripes))
    assert wide > 1.5 * narrow


def test_a_wrong_label_is_suspected():
    X, y, _ = blobs(100, 3, per_class=10)
    assert GraphClassifier().fit(X, y).suspect_rows_.size == 0
    row = np.flatnonzero(y == 0)[0]
    y[row] = 2
    assert GraphClassifier().fit(X, y).suspect_rows_[0] == row


def test_suggestions_find_the_cluster_with_no_label():
    X, y, truth = blobs(60, 4)
    y[truth == 3] = -1
    rows = GraphClassifier().fit(X, y).suggest(6)
    assert truth[rows[0]] == 3
    assert len(set(rows)) == 6
    assert np.all(y[rows] == -1)


def test_refit_reuses_the_graph():
    X, y, truth = digits(200, (1, 8, 9))
    model = GraphClassifier().fit(X, y)
    graph, rows = model.graph_, model.suggest(5)
    y[rows] = truth[rows]
    assert model.refit(y).graph_ is graph
    assert_array_equal(model.label_distributions_, GraphClassifier().fit(X, y).label_distributions_)
    with pytest.raises(ValueError, match="changed since fit"):
        model.set_params(n_neighbors=4).refit(y)


def test_a_known_prior_sets_the_class_sizes():
    X, truth = make_blobs([900, 100], centers=[[0, 0], [2.5, 0]], random_state=0)
    y = hide(truth, 3, np.random.default_rng(0))
    labels = GraphClassifier(class_prior={0: 0.9, 1: 0.1}).fit_predict(X, y)
    assert labels.mean() == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("labeler", LABELERS, ids=repr)
def test_each_labeler_with_auto_sigma(labeler):
    X, y, truth = digits(400, (0, 4, 7), 8)
    model = GraphClassifier(labeler=labeler).fit(X, y)
    assert_array_equal(
        model.transduction_, Instance(neighbor_graph(X), y, labeler=labeler).predict(model.sigma_)
    )
    assert np.mean(model.transduction_ == truth) > 0.95
    assert model.label_distributions_.max(axis=1).mean() > 0.85


def test_grid_search_reaches_into_the_labeler():
    X, y, _ = blobs(per_class=6)
    search = GridSearchCV(
        GraphClassifier(labeler=Harmonic()), {"labeler__class_mass": [0, 1]}, cv=3
    ).fit(X, y)
    assert search.best_score_ == 1
    assert clone(search.best_estimator_).labeler == search.best_estimator_.labeler


def test_scoring_edge_cases():
    X, y, _ = blobs()
    model = GraphClassifier().fit(X, y)
    assert model.score(X[[0, 1, 99]], [0, 7, 1], sample_weight=[1, 2, 1]) == 0.5
    with pytest.warns(UndefinedMetricWarning):
        assert np.isnan(model.score(X[:2], [-1, -1]))
    for call in (lambda m: m.suggest(1), lambda m: m.refit(y), lambda m: m.novelty_score(X)):
        with pytest.raises(NotFittedError):
            call(GraphClassifier())


@pytest.mark.parametrize(
    "settings",
    [
        {"sigma": 0},
        {"sigma": "best"},
        {"labeler": "cut"},
        {"whiten": 2},
        {"class_prior": [1]},
        {"class_prior": {5: 1, 6: 1}},
    ],
)
def test_bad_settings(settings):
    X, y, _ = blobs()
    with pytest.raises(ValueError, match=next(iter(settings))):
        GraphClassifier(**settings).fit(X, y)


@pytest.mark.parametrize("scaling", ["local", None])
def test_too_small_a_sigma_is_refused_before_the_search(scaling, monkeypatch):
    X, y, _ = blobs()
    GraphClassifier(1e-120 if scaling is None else 1, scaling=scaling).fit(X * 1e-120, y)
    monkeypatch.delattr("sigmapath._estimators.base.robust_lists")
    with pytest.raises(ValueError, match="too small"):
        GraphClassifier(1e-120, scaling=scaling).fit(X, y)


def test_progress_is_shown_only_on_request(capsys):
    X, y, _ = blobs()
    GraphClassifier().fit(X, y)
    assert capsys.readouterr().err == ""
    GraphClassifier(verbose=True).fit(X, y)
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize("estimator", [GraphClassifier, GraphRegressor])
def test_progress_rises_in_small_steps(estimator, monkeypatch):
    steps = []
    monkeypatch.setattr(
        "tqdm.auto.tqdm.update", lambda bar, n: (steps.append(n), vars(bar).update(n=bar.n + n))
    )
    X = np.random.default_rng(0).normal(size=(3000, 5))
    estimator(verbose=True, n_jobs=1).fit(X, np.where(np.arange(3000) < 40, X[:, 0] > 0, np.nan))
    assert sum(steps) == 100
    assert 0 <= min(steps) <= max(steps) <= 15


def test_small_components_with_no_label_take_their_nearest_rows_class(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2)) + 4 * np.eye(2)[np.arange(3000) % 2]
    X[:20], X[20:40] = X[:20] / 4 + [12, -3], X[20:40] / 4 + [-3, 12]
    y = np.where(np.arange(3000) >= 2980, np.arange(3000) % 2, -1)
    model = GraphClassifier().fit(X, y)
    assert model.diagnostics_["n_components"] == 3
    assert model.transduction_[:40].tolist() == [0] * 20 + [1] * 20
    X[40:42] = [[16, 16], [-12, -12]]  # so that clipping leaves both groups where they are
    graph = neighbor_graph(X)
    labels = KnownLabels.on(graph, read_labels(y, len(y), -1))
    bridged = Bridged(Harmonic()).bind(graph, labels, 1).scores(0.5)
    model = GraphClassifier().fit(X, y)
    monkeypatch.setattr("sigmapath._labelers.bridged._LONGEST_LIST", 0)
    assert_array_equal(Bridged(Harmonic()).bind(graph, labels, 1).scores(0.5), bridged)
    assert_array_equal(GraphClassifier().fit(X, y).label_distributions_, model.label_distributions_)


def test_the_vote_clears_stray_answers_on_a_large_graph(monkeypatch):
    rng = np.random.default_rng(0)
    truth = np.arange(6000) % 3
    X, y = rng.normal(size=(6000, 12)) + 2.5 * np.eye(3, 12)[truth], hide(truth, 10, rng)
    model = GraphClassifier().fit(X, y)
    edges, voted = model.graph_.distances.tocoo(), model.transduction_
    monkeypatch.setattr("sigmapath._labelers.default._FEWEST_VOTERS", np.inf)
    plain = model.refit(y).transduction_
    cut = [np.mean(labels[edges.row] != labels[edges.col]) for labels in (voted, plain)]
    assert cut[0] < cut[1]
    assert np.mean(voted == truth) > np.mean(plain == truth) - 0.005
