import threading
import time

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import oracles
import sigmapath
from checks import assert_curve_is_exact
from problems import digits
from sigmapath import (
    Balanced,
    Delalleau,
    Exp3Set,
    GraphClassifier,
    Harmonic,
    Instance,
    Mincut,
    Spreading,
    learn_graph,
    learn_online,
    neighbor_graph,
)


def stream(count, n=50):
    return [digits(n, (3, 8, 9), 2, seed) for seed in range(count)]


def test_choice_is_the_best_by_the_oracle():
    datasets = stream(3)
    best = learn_graph(datasets, [3, 8], bounds=(0.2, 2), labeler=Harmonic())

    def mean_loss(k, sigma):
        losses = []
        for X, y, truth in datasets:
            scores = oracles.harmonic(oracles.graph_lengths(X, k, "union", "local", True), y, sigma)
            losses.append(np.mean((oracles.predictions(scores) != truth)[y < 0]))
        return np.mean(losses)

    assert best.loss == pytest.approx(mean_loss(best.n_neighbors, best.sigma))
    for k in (3, 8):
        grid = np.geomspace(0.2, 2, 15)
        assert_allclose(best.curves[k](grid), [mean_loss(k, sigma) for sigma in grid])
        assert best.loss <= best.curves[k].losses.min() + 1e-12


@pytest.mark.parametrize("labeler", [Harmonic(), Delalleau(subset_size=15), Mincut()], ids=repr)
@pytest.mark.parametrize("mode", ["mutual", "complete"])
def test_result_plugs_into_the_classifier(labeler, mode):
    datasets = stream(2)
    best = learn_graph(iter(datasets), [4, 6], labeler=labeler, mode=mode)
    errors = [
        np.mean((GraphClassifier(**best.params).fit(X, y).transduction_ != truth)[y < 0])
        for X, y, truth in datasets
    ]
    assert np.mean(errors) == pytest.approx(best.loss)


@pytest.mark.parametrize(("inner", "n"), [(Harmonic(), 200), (Spreading(), 40)], ids=repr)
def test_balanced_curves_follow_the_scores(inner, n):
    X, y, truth = digits(n, (1, 3, 8, 9), 2)
    task = Instance(neighbor_graph(X, 6), y, truth, Balanced(inner))
    curve = task.loss_curve((0.15, 1.5))
    assert len(curve.losses) > 3
    assert_curve_is_exact(curve, lambda sigma: task.scores(sigma).argmax(axis=1), y, truth, 20)


def test_one_search_serves_every_k(monkeypatch):
    searches, original = [], sigmapath._online.family.robust_lists
    monkeypatch.setattr(
        "sigmapath._online.family.robust_lists", lambda *a: searches.append(1) or original(*a)
    )
    learn_graph(stream(3), range(3, 9))
    assert len(searches) == 3


def assert_same_result(a, b):
    assert (a.n_neighbors, a.sigma) == (b.n_neighbors, b.sigma)
    assert_array_equal(a.curve.edges, b.curve.edges)
    assert_array_equal(a.curve.losses, b.curve.losses)


def test_threads_give_the_serial_result():
    assert_same_result(learn_graph(stream(4), [3, 5], n_jobs=2), learn_graph(stream(4), [3, 5]))


@pytest.mark.filterwarnings("ignore")
def test_dask_survives_a_lost_worker():
    datasets = stream(40, 200)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        lost = []

        def kill_a_busy_worker():
            deadline = time.monotonic() + 60
            while not lost and time.monotonic() < deadline:
                for nanny in cluster.workers.values():
                    if not lost and cluster.scheduler.workers[nanny.worker_address].processing:
                        lost.append(nanny.worker_address)
                        nanny.process.process._process.kill()
                time.sleep(0.002)

        killer = threading.Thread(target=kill_a_busy_worker)
        killer.start()
        with joblib.parallel_config(backend="dask"):
            spread = learn_graph(datasets, range(3, 9))
        killer.join()
        assert lost
        assert lost[0] not in client.nthreads()
    assert_same_result(spread, learn_graph(datasets, range(3, 9)))


def test_parallel_tasks_use_one_thread_each(monkeypatch):
    seen, original = [], sigmapath._online.family.robust_lists
    monkeypatch.setattr(
        "sigmapath._online.family.robust_lists", lambda *a: seen.append(a[2]) or original(*a)
    )
    with joblib.parallel_config(backend="threading", n_jobs=2):
        learn_graph(stream(3), 5, bounds=(0.2, 1))
    assert seen == [1, 1, 1]


@pytest.mark.parametrize("feedback", ["curve", "set"])
@pytest.mark.parametrize("counts", [None, [3, 6]])
def test_online_history(feedback, counts):
    datasets = stream(8)
    history = learn_online(
        datasets,
        Exp3Set((0.2, 2), n_neighbors=counts, random_state=0),
        labeler=Harmonic(),
        feedback=feedback,
    )

    def losses(ks, sigmas):
        return [
            Instance(neighbor_graph(X, k), y, t).loss(s)
            for (X, y, t), k, s in zip(datasets, ks, sigmas, strict=True)
        ]

    assert_allclose(history.losses, losses(history.n_neighbors, history.sigmas))
    fixed = losses([history.best.n_neighbors] * 8, [history.best.sigma] * 8)
    assert_allclose(history.regret, np.cumsum(history.losses - fixed))
    cheap = learn_online(
        datasets,
        Exp3Set((0.2, 2), n_neighbors=counts, random_state=0),
        labeler=Harmonic(),
        feedback=feedback,
        regret=False,
    )
    assert cheap.regret is None
    assert_allclose(cheap.sigmas, history.sigmas, rtol=1e-4)


def test_bad_streams():
    with pytest.raises(ValueError, match="empty"):
        learn_graph([])
    with pytest.raises(ValueError, match="y_true"):
        learn_graph([stream(1)[0][:2]])
    with pytest.raises(ValueError, match="empty"):
        learn_online([], Exp3Set())
