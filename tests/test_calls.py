"""Thread counts, and leaving a call by an error, by Ctrl-C or by the interpreter's exit."""

import os
import subprocess
import sys
import textwrap
import threading

import joblib
import numpy as np
import pytest

from sigmapath import LossCurve, neighbor_graph
from sigmapath._inputs.arguments import thread_count
from sigmapath._inputs.tasks import run_tasks

# The rows take minutes to search, so a process that waits for them runs out of time.
PRELUDE = """
import _thread, signal, threading, time
import numpy as np
from sigmapath import Instance, Spreading, learn_graph, neighbor_graph
from sigmapath._inputs.arguments import thread_count
def slow():
    X = np.random.default_rng(0).random((1_000_000, 40), dtype=np.float32)
    return X, np.arange(len(X)) % 3 - 1, np.arange(len(X)) % 2
"""


def run(script, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script)],
        env=inherited | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.fixture
def eight_cores(monkeypatch):
    monkeypatch.setattr("sigmapath._inputs.arguments._cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("MALLOC_TRIM_THRESHOLD_", raising=False)


def threads_given(item, threads):
    return threads, threading.get_ident()


@pytest.mark.parametrize(
    ("setting", "count"), [("3", 3), ("1,1", 1), (" 4, 2", 4), ("99", 8), ("", 8), ("many", 8)]
)
def test_openmp_setting(setting, count, eight_cores, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    assert [thread_count(n_jobs) for n_jobs in (None, 5, -1, -3)] == [count, 5, 8, 6]


def test_joblib_setting(eight_cores):
    assert run_tasks(threads_given, [0], None) == [(8, threading.get_ident())]
    with joblib.parallel_config(n_jobs=2):
        assert (thread_count(None), thread_count(3)) == (2, 3)
        both = threading.Barrier(2, timeout=60)
        assert run_tasks(lambda _, threads: (both.wait(), threads)[1], [0, 1], None) == [1, 1]


@pytest.mark.parametrize("config", [{}, {"n_jobs": 2}])
def test_inside_joblibs_workers(config, eight_cores):
    tasks = [joblib.delayed(thread_count)(n_jobs) for n_jobs in (None, 3)]
    with joblib.parallel_config(**config):
        assert joblib.Parallel(2, backend="threading")(tasks) == [1, 3]
    assert joblib.Parallel(1)(tasks) == [8, 3]


def test_a_local_dask_cluster_limits_only_its_workers():
    script = """
        from distributed import Client
        before = thread_count(None)
        with Client(n_workers=1, host="127.0.0.1", dashboard_address=None) as client:
            print(before, thread_count(None), client.submit(thread_count, None).result())
    """
    before, after, in_worker = run(script)
    assert (after, in_worker) == (before, "1")


def test_an_error_stops_the_other_tasks():
    X = np.random.default_rng(0).random((400_000, 40), dtype=np.float32)
    started, outcome = threading.Event(), []

    def task(fails, threads):
        if fails:
            started.wait()
            raise ValueError("bad")
        started.set()
        try:
            neighbor_graph(X, n_jobs=threads)
        except RuntimeError as error:
            outcome.append(str(error))

    with pytest.raises(ValueError, match="bad"):
        run_tasks(task, [False, True], 2)
    assert outcome == ["the task was cancelled"]
    assert len(neighbor_graph(X[:50])) == 50


def test_learning_ends_cleanly():
    script = """
        def report(datasets, error):
            try:
                learn_graph(datasets, bounds=(0.2, 1), n_jobs=2)
            except error:
                used = time.process_time()
                time.sleep(0.5)
                print("idle" if time.process_time() - used < 0.1 else "busy")

        large = slow()
        report([large, ([[np.nan]], [0], [0])], ValueError)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(1, _thread.interrupt_main).start()
        report([large] * 4, KeyboardInterrupt)
    """
    assert run(script) == ["idle", "idle"]


def test_exit_while_daemon_threads_are_in_the_core():
    script = """
        def search(X, n_jobs):
            while True:
                neighbor_graph(X, n_jobs=n_jobs)

        def trace(X, n_jobs):
            truth = np.arange(len(X)) % 2
            y = np.where(np.arange(len(X)) < 10, truth, -1)
            while True:
                Instance(neighbor_graph(X), y, truth, Spreading(), n_jobs=n_jobs).loss_curve()

        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.5)

        X = slow()[0]
        for rows, n_jobs in [(100_000, 1), (100_000, 2), (3000, 1)]:
            threading.Thread(target=search, args=(X[:rows], n_jobs), daemon=True).start()
        for n_jobs in (1, 2):
            threading.Thread(target=trace, args=(X[:2000], n_jobs), daemon=True).start()
        import sys
        sys.modules["slow_exit"] = SlowExit()
        time.sleep(0.7)
        print("done")
    """
    assert run(script) == ["done"]


def test_the_mean_of_losses_outside_0_and_1():
    assert LossCurve.mean([LossCurve([1, 2], [5])]).losses.tolist() == [5]
    curves = [LossCurve([1, 2, 3], [-4, 6]), LossCurve([1, 3], [2])]
    assert LossCurve.mean(curves).losses.tolist() == [-1, 4]
