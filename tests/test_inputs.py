"""Data as people hold it."""

import io
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from problems import blobs, digits
from sigmapath import Balanced, Delalleau, GraphClassifier, Harmonic, Mincut

PAIRS = [[0], [0.1], [1], [1.1]]


def column(values):
    return np.array(values, dtype=float)[:, None]


def ends(n):
    return np.r_[0, np.full(n - 2, -1), 1]


@pytest.mark.parametrize("scaling", ["local", None])
@pytest.mark.parametrize(
    ("factor", "offset"), [(1, 0), (1e-6, 0), (1e6, 0), (1, 1e9), (1e-180, 0), (1e140, 0)]
)
def test_units(factor, offset, scaling):
    X = column([0, 10, 20, 30, 40, 200, 210, 220, 230, 240]) * factor + offset
    assert_array_equal(
        GraphClassifier(scaling=scaling).fit_predict(X, ends(10)), np.repeat([0, 1], 5)
    )


@pytest.mark.parametrize(
    "labeler", [None, Harmonic(), Harmonic(0.5), Delalleau(), Mincut()], ids=repr
)
def test_underflow(labeler):
    model = GraphClassifier(sigma=1, scaling=None, labeler=labeler).fit(
        column([0, 1, 900]), [0, 1, -1]
    )
    assert_array_equal(model.transduction_, [0, 1, 1])
    assert_allclose(model.label_distributions_.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("blank", "classes"), [(-1, [0, 1]), (None, ["a", "b"]), (None, [False, True])]
)
def test_no_path_to_a_label(blank, classes):
    X = column(np.r_[0:4, 20:24, 40:44])
    y = [classes[0], *[blank] * 3, classes[1], *[blank] * 7]
    assert (
        GraphClassifier(n_neighbors=3).fit_predict(X, y).tolist()
        == [classes[0]] * 4 + [classes[1]] * 8
    )
    model = GraphClassifier(n_neighbors=3, connect=False).fit(X, y)
    assert_array_equal(model.unreachable_, np.arange(12) >= 8)
    assert model.transduction_.tolist() == [classes[0]] * 4 + [classes[1]] * 4 + [blank] * 4
    assert model.predict([[0.5], [41.5]]).tolist() == [classes[0], blank]
    assert_allclose(model.predict_proba([[41.5]]), 0.5)
    assert model.suggest(1)[0] >= 8


def test_distant_query():
    model = GraphClassifier().fit(PAIRS, ends(4))
    far = [[30], [1e6], [1e150], [-1e6]]
    assert_allclose(model.predict_proba(far).sum(axis=1), 1)
    assert_array_equal(model.predict(far)[[0, 1, 3]], [1, 1, 0])
    assert model.novelty_score(far).min() > 10
    assert model.novelty_score([[0.05], [0.6]]).max() < 1.5


def test_long_chain():
    X, halves = column(range(400)), np.repeat([0, 1], 200)
    by_graph = GraphClassifier(n_neighbors=2, labeler=Balanced()).fit_predict(X, ends(400))
    assert_array_equal(by_graph, halves)
    # The trees cut at random places, which may move the middle a little.
    assert np.sum(GraphClassifier(n_neighbors=2).fit_predict(X, ends(400)) != halves) <= 4


@pytest.mark.parametrize("case", ["twelve", "all", "conflict"])
def test_duplicates(case):
    X, y, _ = blobs(20)
    X[: 12 if case != "all" else None] = X[0]
    if case == "conflict":
        y[:3] = 0, 1, 1
    model = GraphClassifier().fit(X, y)
    assert_allclose(model.label_distributions_.sum(axis=1), 1)
    assert_array_equal(model.transduction_[y >= 0], y[y >= 0])
    assert_array_equal(model.predict(X)[y < 0], model.transduction_[y < 0])
    assert len(set(model.transduction_[:12][y[:12] < 0])) == 1


@pytest.mark.parametrize("seed", range(8))
def test_uneven_labels(seed):
    X, _, truth = blobs(seed=seed)
    y = np.where((np.arange(100) < 10) | (np.arange(100) == 70), truth, -1)
    assert_array_equal(GraphClassifier().fit_predict(X, y), truth)


def test_only_labelled_rows_are_scored():
    X, y, _ = blobs(100, per_class=10)
    assert GraphClassifier().fit(X, y).score(X, y) == 1
    assert_array_equal(cross_val_score(GraphClassifier(), X, y), 1)
    assert GridSearchCV(GraphClassifier(), {"n_neighbors": [5, 10]}).fit(X, y).best_score_ == 1
    assert_array_equal(cross_val_score(GraphClassifier(metric="precomputed"), cdist(X, X), y), 1)


def test_cosine():
    X, y, truth = blobs(classes=2)
    X = (X - X.mean(axis=0)) * np.random.default_rng(0).lognormal(0, 3, (100, 1))
    model = GraphClassifier(metric="cosine").fit(X, y)
    assert_array_equal(model.transduction_, truth)
    assert_array_equal(model.predict(X * 7), truth)
    X[17] = 0
    with pytest.raises(ValueError, match="row 17"):
        model.fit(X, y)


def test_sparse_features_stay_sparse():
    rng = np.random.default_rng(0)
    n, words = 20_000, 20
    truth = np.arange(n) % 2
    columns = np.where(
        rng.random((n, words)) < 0.5,
        rng.integers(50_000, size=(n, words)),
        rng.integers(60, size=(n, words)) + 60 * truth[:, None],
    )
    X = sparse.csr_array(
        (rng.random(n * words), columns.ravel(), np.arange(n + 1) * words), (n, 50_000)
    )
    tracemalloc.start()
    model = GraphClassifier(metric="cosine").fit(X, np.where(np.arange(n) < 20, truth, -1))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6
    assert np.mean(model.transduction_ == truth) > 0.99
    assert_array_equal(model.predict(X[:50]), model.transduction_[:50])


def test_noise_labels_give_low_confidence():
    confidence = []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        y = np.r_[rng.integers(2, size=40), np.full(260, -1)]
        model = GraphClassifier().fit(rng.normal(size=(300, 10)), y)
        confidence.append(model.label_distributions_[40:].max(axis=1).mean())
    assert np.mean(confidence) < 0.62
    assert max(confidence) < 0.75


@pytest.mark.parametrize(
    "options", [{}, {"sigma": 0.01}, {"scaling": None, "metric": "cosine"}, {"labeler": Mincut()}]
)
def test_strict_numpy(options):
    X, y, _ = blobs(classes=3)
    with np.errstate(all="raise"):
        model = GraphClassifier(**options).fit(X, y)
        results = (
            model.predict_proba(X * 1e6),
            model.novelty_score(X),
            model.suggest(3),
            model.score(X, y),
        )
    assert all(np.isfinite(result).all() for result in results)


@pytest.mark.parametrize("labeler", [None, Harmonic(), Delalleau(), Mincut()], ids=repr)
@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([0], [0]),
        ([4, -1], [4, 4]),
        ([2, -1, 2, -1], [2] * 4),
        ([0, 1, 0, 1], [0, 1, 0, 1]),
        ([0, -1, -1, 1], [0, 0, 1, 1]),
    ],
)
def test_small_data(y, expected, labeler):
    model = GraphClassifier(labeler=labeler).fit(PAIRS[: len(y)], y)
    assert model.transduction_.tolist() == model.predict(PAIRS[: len(y)]).tolist() == expected
    assert model.predict([[-0.01]])[0] == y[0]
    assert len(model.suggest(9)) == y.count(-1)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (PAIRS, [-1] * 4, "no labels"),
        (PAIRS, [None] * 4, "no labels"),
        (np.empty((0, 2)), [], "0 sample"),
        ([[0, 1], [2, np.nan]], [0, 1], "NaN at row 1, column 1"),
        (sparse.csr_array([[0, 1], [np.inf, 0]]), [0, 1], "infinity at row 1, column 0"),
        (np.ma.array([[0, 1], [2, 3]], mask=[[0, 0], [1, 0]]), [0, 1], "NaN at row 1, column 0"),
        ([[0], [1e200]], [0, 1], "1e\\+200 at row 1"),
        (PAIRS, [0, 1], "4 and 2"),
        ([[1, "x"], [2, "y"]], [0, 1], "column 1"),
        ([0, 1], [0, 1], "2D"),
        (PAIRS, [0.5, 1.5, -1, -1], "continuous"),
        (PAIRS, ["a", 1, None, None], "mixes text and numbers"),
        (PAIRS, np.eye(4), "1d"),
    ],
)
def test_nothing_to_learn_from(X, y, message):
    with pytest.raises(ValueError, match=message):
        GraphClassifier().fit(X, y)


def test_tables_through_a_pipeline():
    X, y, truth = blobs()
    table = pd.DataFrame(X * [1, 1000, 0.001], columns=["a", "b", "c"])
    table["kind"] = np.array(["x", "y", ""])[y]
    table = pd.read_csv(io.StringIO(table.to_csv(index=False)))
    kinds = table.pop("kind")
    pipeline = (
        make_pipeline(StandardScaler(), GraphClassifier())
        .set_output(transform="pandas")
        .fit(table, kinds)
    )
    model = pipeline[-1]
    assert_array_equal(pipeline.predict(table), np.array(["x", "y"])[truth])
    assert model.feature_names_in_.tolist() == ["a", "b", "c"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[["b", "a", "c"]])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


def test_every_form_of_array_gives_the_same_result(tmp_path):
    X, y, _ = digits(100)
    X = np.round(X * 8)
    expected = GraphClassifier().fit(X, y).label_distributions_
    np.save(tmp_path / "X.npy", X)
    misaligned = np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape)
    forms = [
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        misaligned,
        X.astype(">f8"),
        X.astype(np.float32),
        X.astype(np.float16),
        X.astype(np.uint8),
        X.astype(object),
        X.tolist(),
        pd.DataFrame(X).convert_dtypes(),
        sparse.csr_matrix(X),
    ]
    for form in forms:
        model = GraphClassifier().fit(form, y)
        assert_allclose(model.label_distributions_, expected, atol=1e-9)
        assert_allclose(model.predict_proba(form), expected, atol=1e-9)
