"""What to label first and next, why an answer was given, and which new rows are strange."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from problems import FAMILIES, blobs, digits, hard, sigma_for_span, topics
from sigmapath import (
    Delalleau,
    GraphClassifier,
    Harmonic,
    Mincut,
    Poisson,
    first_rows,
    neighbor_graph,
)


def labelled_at(rows, truth):
    y = np.full(len(truth), -1)
    y[rows] = truth[rows]
    return y


def test_first_rows_beat_random_rows():
    X, _, truth = digits(900, range(10))
    rng, model = np.random.default_rng(0), GraphClassifier().fit(X, truth)
    draws = [first_rows(X, 25), *(rng.choice(900, 25, replace=False) for _ in range(4))]
    errors = [np.mean(model.refit(labelled_at(r, truth)).transduction_ != truth) for r in draws]
    assert errors[0] < 0.6 * np.mean(errors[1:])


FORMS = {
    "array": lambda X: {"X": X},
    "sparse": lambda X: {"X": sparse.csr_array(np.pad(X, ((0, 0), (0, 100))))},
    "table": lambda X: {"X": pd.DataFrame(X * [1, 1e4, 1]).assign(kind="a").rename(columns=str)},
    "cosine": lambda X: {"X": X + np.array([0, 0, 30]), "metric": "cosine"},
    "distances": lambda X: {"X": cdist(X, X), "metric": "precomputed"},
    "weights": lambda X: {"X": None, "graph": neighbor_graph(X).weights(1)},
}


@pytest.mark.parametrize("form", FORMS)
def test_first_rows_find_every_cluster(form):
    X, _, truth = blobs(40, 5)
    assert sorted(truth[first_rows(n=5, **FORMS[form](X))]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("size", [300, 12_000])
def test_first_rows_ignore_order_scale_and_threads(size):
    rng = np.random.default_rng(0)
    X, order = rng.normal(size=(size, 4)), rng.permutation(size)
    rows = first_rows(X, 20, n_jobs=1)
    assert_array_equal(order[first_rows(X[order] * 1024, 20, n_jobs=3)], rows)


@pytest.mark.parametrize("n", [0, 1, 10, 26, 27, 500])
def test_first_rows_are_never_copies(n):
    X = np.random.default_rng(0).integers(3, size=(2000, 3))
    rows = first_rows(X, n)
    assert len(rows) == len(np.unique(X[rows], axis=0)) == min(n, 27)


def test_first_rows_of_little_or_bad_data():
    assert first_rows([[1.0]], 3).tolist() == first_rows(np.ones((9, 2)), 3).tolist() == [0]
    with pytest.raises(ValueError, match="n must be a whole number"):
        first_rows([[1.0]], 0.5)
    with pytest.raises(ValueError, match="first_rows"):
        GraphClassifier().fit([[0], [1]], [-1, -1])


@pytest.mark.parametrize("labeler", [None, Harmonic()], ids=repr)
def test_suggestions_are_never_copies(labeler):
    X = np.tile(np.arange(12.0), 3)[:, None]
    y = np.r_[np.full(34, -1), 0, 2]
    rows = GraphClassifier(labeler=labeler).fit(X, y).suggest(30)
    assert sorted(X[rows, 0]) == list(range(10))


def absorbed(weights, labelled):
    """Where walks end, by eliminating one row at a time. It subtracts nothing, so it is stable."""
    steps = weights / weights.sum(axis=1, keepdims=True)
    for row in np.setdiff1d(np.arange(len(steps)), labelled):
        steps[row, row] = 0
        steps[row] /= steps[row].sum()
        through, steps[:, row] = steps[:, row].copy(), 0
        steps += np.outer(through, steps[row])
    return steps[:, labelled]


def all_shares(model, row):
    explanation = model.explain(row)
    return np.bincount(explanation.rows, explanation.shares, len(model.labelled_))[model.labelled_]


@pytest.mark.parametrize("labeler", [None, Harmonic(), Poisson(), Mincut(), Delalleau()], ids=repr)
def test_shares_match_a_dense_solve(labeler):
    X, y, _ = digits(150, (1, 8, 9))
    model = GraphClassifier(labeler=labeler).fit(X, y)
    expected = absorbed(model.graph_.weights(model.sigma_).toarray(), np.flatnonzero(y >= 0))
    for row in np.flatnonzero(y < 0)[:4]:
        assert_allclose(all_shares(model, row), expected[row], atol=1e-8)


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"duplicates"}))
@pytest.mark.parametrize("decades", [3, 100, 400, 1e5])
def test_shares_add_up_to_the_harmonic_scores_at_any_sigma(family, decades):
    rng = np.random.default_rng(0)
    X, _ = hard(family, 120, 2, rng)
    y = np.where(rng.random(120) < 0.3, np.arange(120), -1)
    graph = neighbor_graph(X)
    model = GraphClassifier(sigma_for_span(graph, decades), labeler=Harmonic()).fit(X, y)
    for row in np.flatnonzero(y < 0)[:12]:
        assert_allclose(all_shares(model, row), model.posterior_.extension.scores[row], atol=1e-5)


def test_an_explanation_reads_well():
    X = [[0], [1], [2], [3], [3], [3], [50], [51]]
    y = ["low", None, None, "high", "high", None, None, None]
    model = GraphClassifier(n_neighbors=1, connect=False, labeler=Harmonic()).fit(X, y)
    assert model.explain(0).rows.tolist() == [0]
    assert model.explain(5).shares.tolist() == [0.5, 0.5]
    assert str(model.explain(-1)) == "Row 7 has no path to a label."
    explanation = pickle.loads(pickle.dumps(model.explain(1, n=1)))
    assert (explanation.label, explanation.labels.tolist()) == ("low", ["low"])
    assert "row 0, labelled 'low'" in str(explanation)
    for row in (8, 1.0, [1], True):
        with pytest.raises(ValueError, match="from 0 to 7"):
            model.explain(row)


@pytest.mark.parametrize("dimension", [1, 3, 30, 400])
@pytest.mark.parametrize(
    "options", [{}, {"metric": "manhattan"}, {"labeler": Harmonic()}], ids=["", "l1", "plain"]
)
def test_novelty_pvalues_are_uniform(dimension, options):
    X = np.random.default_rng(0).standard_t(5, size=(2000, dimension))
    model = GraphClassifier(**options).fit(X[:1000], np.r_[0, 1, np.full(998, -1)])
    pvalues = model.novelty_pvalue(X[1000:])
    assert np.mean(pvalues <= 0.05) == pytest.approx(0.05, abs=0.025)
    assert np.mean(pvalues <= 0.5) == pytest.approx(0.5, abs=0.06)
    assert_allclose(model.novelty_pvalue([X[0], X[0] + 100]), [1, 1 / 1001], atol=1e-4)


@pytest.mark.parametrize("labeler", [None, Harmonic()], ids=repr)
def test_repeated_rows_do_not_make_ordinary_rows_novel(labeler):
    X, y, _ = digits(1200, range(10))
    model = GraphClassifier(labeler=labeler).fit(np.tile(X[:600], (3, 1)), np.tile(y[:600], 3))
    assert np.mean(model.novelty_pvalue(X[600:]) <= 0.05) == pytest.approx(0.05, abs=0.03)


def test_a_new_topic_is_novel_from_features_or_distances():
    X, y, truth = topics(1200)
    X += 0.5 * np.eye(4, 150)[truth]
    old, y = X[truth < 3], y[truth < 3]
    pvalues = GraphClassifier().fit(old, y).novelty_pvalue(X[truth == 3])
    assert np.mean(pvalues <= 0.05) > 0.95
    model = GraphClassifier(metric="precomputed").fit(cdist(old, old), y)
    assert_allclose(model.novelty_pvalue(cdist(X[truth == 3], old)), pvalues)


def test_a_model_from_the_first_release_joins_the_loop():
    stored = pickle.loads((Path(__file__).parent / "stored" / "version1.pickle").read_bytes())
    model = stored["classifier"][0]
    assert_allclose(model.novelty_pvalue([[0, 0], [0, 50]]), [1, 1 / 17])
    assert model.explain(1).shares.sum() == pytest.approx(1)
    rows = model.audit(20)
    assert model.certify(rows, model.transduction_[rows]).accuracy_interval == (1, 1)
