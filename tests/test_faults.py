"""Interrupts, threads, forks, malformed input and sizes past the limits."""

import _thread
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError

from problems import blobs, digits
from sigmapath import GraphClassifier, Instance, Mincut, learn_graph, neighbor_graph

SANITIZED = "LD_PRELOAD" in os.environ


def assert_stops_on_interrupt(call):
    sent = []
    timer = threading.Timer(0.3, lambda: (sent.append(time.monotonic()), _thread.interrupt_main()))
    # A shell's background job starts with Ctrl-C ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    assert time.monotonic() - sent[0] < (10 if SANITIZED else 1)


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_interrupted_fit_keeps_the_earlier_model(n_jobs):
    X, y, truth = blobs()
    model = GraphClassifier(n_jobs=n_jobs).fit(X, y)
    large = np.random.default_rng(0).random((150_000, 40), dtype=np.float32)
    assert_stops_on_interrupt(lambda: model.fit(large, np.arange(len(large)) % 2))
    assert_array_equal(model.predict(X), truth)


@pytest.mark.parametrize("labeler", [None, Mincut()], ids=repr)
def test_interrupted_curve_leaves_the_instance_usable(labeler):
    rng = np.random.default_rng(0)
    truth = rng.integers(8, size=20_000)
    task = Instance(
        neighbor_graph(rng.normal(size=(20_000, 6))),
        np.where(np.arange(20_000) < 80, truth, -1),
        truth,
        labeler,
    )
    before = task.loss(1)
    assert_stops_on_interrupt(lambda: task.loss_curve((0.01, 100)))
    assert task.loss(1) == before


def test_interrupted_sparse_search():
    X = sparse.csr_array(np.random.default_rng(0).random((40_000, 70)))
    assert_stops_on_interrupt(lambda: neighbor_graph(X))


def test_interrupted_learning():
    datasets = [digits(600, range(10))] * 500
    assert_stops_on_interrupt(lambda: learn_graph(datasets, bounds=(0.2, 1)))


def test_a_failed_fit_changes_nothing(monkeypatch):
    X, y, _ = blobs()
    fresh, fitted = GraphClassifier(), GraphClassifier().fit(X, y)
    before = pickle.dumps(fitted)
    monkeypatch.setattr("sigmapath._estimators.classifier.suspect_rows", lambda *_: 1 / 0)
    for model in (fresh, fitted):
        with pytest.raises(ZeroDivisionError):
            model.fit(X[:, :2], y)
    assert pickle.dumps(fitted) == before
    assert vars(fresh) == vars(GraphClassifier())
    with pytest.raises(NotFittedError):
        fresh.predict(X)


def test_shared_objects_serve_many_threads():
    X, y, truth = digits(300, (1, 8, 9))
    model, task = (
        pickle.loads(pickle.dumps(GraphClassifier().fit(X, y))),
        Instance(neighbor_graph(X), y, truth),
    )

    def work(_):
        return np.r_[
            model.predict_proba(X + 0.1).ravel(),
            task.loss_curve((0.2, 1)).edges,
            GraphClassifier().fit_predict(X, y),
        ]

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(8)))
    for result in results:
        assert_array_equal(result, work(0))


def fit_digits():
    return GraphClassifier(n_jobs=2).fit_predict(*digits(1797, range(10))[:2])


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe on Linux alone")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_works_after_its_parent():
    expected = fit_digits()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert_array_equal(pool.apply_async(fit_digits).get(120), expected)


def corrupt(form, name, change):
    matrix = sparse.csr_array(1 - np.eye(6)).asformat(form)
    setattr(matrix, name, change(getattr(matrix, name).copy()))
    return matrix


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize(
    "damage",
    [
        ("csr", "indices", lambda a: a + 10**6),
        ("csr", "indices", lambda a: a - 3),
        ("csr", "indptr", lambda a: a[::-1]),
        ("csr", "indptr", lambda a: a * 1000),
        ("csr", "indptr", lambda a: a[:3]),
        ("csr", "indptr", lambda a: np.array([0, 10**6, 0, 0, 0, 0, 0])),
        ("csr", "data", lambda a: a[:4]),
        ("csr", "data", lambda a: a * np.nan),
        ("csc", "indices", lambda a: a + 10**6),
        ("bsr", "indices", lambda a: a + 10**6),
        ("coo", "row", lambda a: a + 10**6),
        ("coo", "col", lambda a: a - 9),
        ("coo", "data", lambda a: a[:4]),
        ("dia", "offsets", lambda a: a[:2]),
        ("lil", "data", lambda a: a[:2]),
    ],
)
def test_malformed_sparse_matrices(damage, metric):
    with pytest.raises(ValueError, match=r"malformed|NaN|BSR"):
        neighbor_graph(corrupt(*damage), metric=metric)


def test_unsorted_and_repeated_sparse_entries_are_summed():
    X = sparse.csr_array(([1.0, 2, 3, 4, 5], [99, 0, 99, 5, 7], [0, 3, 4, 5]), (3, 100))
    assert_array_equal(
        neighbor_graph(X).distances.toarray(), neighbor_graph(X.toarray()).distances.toarray()
    )
    assert X.indices.tolist() == [99, 0, 99, 5, 7]


@pytest.mark.parametrize(
    ("value", "message"),
    [(-1, "negative distance at row 1, column 2"), (np.nan, "NaN at row 1, column 2")],
)
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_bad_distances(form, value, message):
    D = 1 - np.eye(3)
    D[1, 2] = value
    with pytest.raises(ValueError, match=message):
        neighbor_graph(form(D), metric="precomputed")


def test_a_graph_with_no_edges():
    model = GraphClassifier(metric="precomputed").fit(sparse.csr_array((3, 3)), [0, 2, -1])
    assert model.transduction_.tolist() == [0, 2, -1]
    assert model.predict(sparse.csr_array((1, 3))).tolist() == [-1]
    assert model.novelty_score(sparse.csr_array((1, 3))).tolist() == [np.inf]


PAST_THE_LIMITS = """
import resource, numpy as np, pytest
from scipy import sparse
from sigmapath import *
X = np.arange(200_000.0)[:, None]
y = np.where(np.arange(len(X)) < 100_000, np.arange(len(X)) % 2, -1)
graph = neighbor_graph(X, 2, n_jobs=1)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**29,) * 2)
for call in (
    lambda: neighbor_graph(X, mode="complete"),
    lambda: neighbor_graph(X, 10**5),
    lambda: neighbor_graph(np.broadcast_to(0.0, (10**9, 10))),
    lambda: neighbor_graph(sparse.coo_array((10**9, 5))),
    lambda: GraphClassifier(mode="complete").fit(X, y),
    lambda: GraphClassifier().fit(X, np.arange(len(X))),
    lambda: Instance(graph, np.arange(len(X))),
):
    with pytest.raises(ValueError, match="limit"):
        call()
# Within the limits but past the memory: an error, not a crash.
with pytest.raises(MemoryError):
    neighbor_graph(X[:11_000], mode="complete", n_jobs=1)
assert len(neighbor_graph(X[:100], n_jobs=1)) == 100
wide = sparse.csr_array(([1.0, 2, 3], [0, 5, 2 * 10**9], [0, 1, 2, 3]), (3, 2**31 - 2))
assert neighbor_graph(wide, n_jobs=1).distances.nnz == 6
"""


@pytest.mark.skipif(sys.platform != "linux" or SANITIZED, reason="needs a cap on address space")
def test_sizes_past_the_limits_are_refused_under_a_memory_cap():
    subprocess.run([sys.executable, "-c", PAST_THE_LIMITS], check=True, timeout=60)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scaling": None},
        {"metric": "manhattan"},
        {"labeler": Mincut()},
        {"metric": "precomputed"},
    ],
)
def test_auto_sigma_copes_with_any_spread_of_distances(options):
    X = np.array(
        [[0, 0], [1e-300, 0], [3e-300, 1e-300], [4e-300, 0], [1e-20, 0], [1, 1], [4e149, 0]]
    )
    if options.get("metric") == "precomputed":
        X = np.abs(X[:, None] - X).sum(axis=2)
    model = GraphClassifier(n_neighbors=2, **options).fit(X, [0, 0, 1, 1, -1, -1, -1])
    np.testing.assert_allclose(model.label_distributions_.sum(axis=1), 1)
    np.testing.assert_allclose(model.predict_proba(X[::-1] * 1.5).sum(axis=1), 1)


def test_a_query_whose_distance_overflows():
    X, y, _ = blobs()
    model = GraphClassifier().fit(X * 1e-200, y)
    np.testing.assert_allclose(model.predict_proba(X * 1e100).sum(axis=1), 1)
    assert model.novelty_score(X * 1e100).min() > 1e100
