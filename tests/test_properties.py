"""What must not change a result."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import soak
from problems import digits, hard
from sigmapath import (
    Delalleau,
    GraphClassifier,
    Harmonic,
    Instance,
    Mincut,
    _cpu,
    neighbor_graph,
)


@st.composite
def problems(draw):
    """Families without tied distances, which a change of units would break by rounding."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    family = draw(st.sampled_from(["clusters", "chain", "hubs", "outliers", "cloud"]))
    return *hard(family, draw(st.integers(15, 150)), draw(st.integers(2, 4)), rng), rng


def assert_same_fit(a, b, rows=slice(None), columns=slice(None)):
    assert a.sigma_ == pytest.approx(b.sigma_)
    assert_allclose(a.label_distributions_[rows][:, columns], b.label_distributions_, atol=1e-5)


@given(problems())
def test_permuting_rows(problem):
    X, y, rng = problem
    order = rng.permutation(len(X))
    assert_same_fit(GraphClassifier().fit(X, y), GraphClassifier().fit(X[order], y[order]), order)


@given(problems())
def test_renaming_classes(problem):
    X, y, rng = problem
    names = rng.permutation(y.max() + 1)
    renamed = GraphClassifier().fit(X, np.where(y < 0, -1, 10 * names[y]))
    assert_same_fit(renamed, GraphClassifier().fit(X, y), columns=names)


@given(problems(), st.floats(-100, 100))
def test_rescaling(problem, decades):
    X, y, _ = problem
    assert_same_fit(GraphClassifier().fit(X, y), GraphClassifier().fit(X * 10**decades, y))


@given(
    problems(),
    st.sampled_from([Harmonic(), Harmonic(0.5), Delalleau(subset_size=9), Mincut()]),
    st.integers(2, 7),
)
def test_thread_count_on_curves(problem, labeler, threads):
    X, y, rng = problem
    truth = rng.integers(2, size=len(y))
    one, many = (
        Instance(neighbor_graph(X, 5, n_jobs=n), y, truth, labeler, n_jobs=n).loss_curve((0.3, 1))
        for n in (1, threads)
    )
    assert_array_equal(one.edges, many.edges)
    assert_array_equal(one.losses, many.losses)


def large_results(n_jobs=None):
    """Large enough for every threaded path, and for conjugate gradients."""
    rng = np.random.default_rng(0)
    X = rng.integers(-9, 10, (6000, 40)) * 0.85 ** np.arange(40)
    y = np.where(np.arange(6000) < 60, (X[:, 0] > 0) + 2 * (X[:, 1] > 0), -1)
    model = GraphClassifier(n_jobs=n_jobs).fit(X, y)
    graphs = [
        neighbor_graph(data, 3, mode="mutual", n_jobs=n_jobs).distances
        for data in (X, rng.integers(2, size=(3000, 50)))
    ]
    small, labels, truth = digits(200, (3, 8, 9))
    curve = Instance(neighbor_graph(small), labels, truth, n_jobs=n_jobs).loss_curve((0.2, 1))
    wide = rng.integers(-9, 10, (20_000, 6)) @ rng.integers(-9, 10, (6, 50))
    graphs.append(neighbor_graph(wide, 3, search="approximate", n_jobs=n_jobs).distances)
    exact = [part for graph in graphs for part in (graph.indices, graph.data)]
    return exact, [model.label_distributions_, model.predict_proba(X[:99] + 0.5), curve.edges]


@pytest.mark.parametrize("threads", [2, 5])
def test_thread_count_changes_no_bit(threads):
    for one, many in zip(*(sum(large_results(n), []) for n in (1, threads)), strict=True):  # noqa: RUF017
        assert_array_equal(one, many)


@pytest.mark.parametrize("instruction_set", _cpu.usable)
def test_instruction_sets_agree(instruction_set):
    if not list(Path(_cpu.__file__).parent.glob(f"_core_{instruction_set}.*")):
        pytest.skip("this build leaves that instruction set out")
    code = (
        "import pickle, sys, sigmapath, test_properties as t;"
        "pickle.dump((sigmapath._core.instruction_set, *t.large_results()), sys.stdout.buffer)"
    )
    environment = {**os.environ, "SIGMAPATH_ISA": instruction_set}
    output = subprocess.check_output(
        [sys.executable, "-c", code], env=environment, cwd=Path(__file__).parent
    )
    used, exact, close = pickle.loads(output)
    our_exact, our_close = large_results()
    assert used == instruction_set
    for ours, theirs in zip(our_exact, exact, strict=True):
        assert_array_equal(ours, theirs)
    for ours, theirs in zip(our_close, close, strict=True):
        assert_allclose(ours, theirs, atol=1e-5)


@pytest.mark.skipif(np.finfo(np.longdouble).maxexp <= 1024, reason="no extended precision")
@pytest.mark.parametrize("seed", range(60))
def test_generated_problems(seed):
    assert soak.check_problem(seed) < 1e-6
