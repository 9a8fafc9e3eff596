"""The promise of `audit` and `certify`, against enumeration and simulation."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.stats import hypergeom

from problems import blobs, digits
from sigmapath import GraphClassifier
from sigmapath._review.audit import certify, exact_interval


@pytest.fixture
def fitted():
    X, y, truth = digits(900, range(10), 4)
    return GraphClassifier().fit(X, y), y, truth


@pytest.mark.parametrize(("total", "checks"), [(40, 10), (300, 60), (25, 25), (7, 1)])
def test_the_interval_covers_every_possible_truth(total, checks):
    low, high = np.transpose([exact_interval(total, checks, e, 0.1) for e in range(checks + 1)])
    for wrong in range(total + 1):
        chances, truth = (
            hypergeom.pmf(np.arange(checks + 1), total, wrong, checks),
            1 - wrong / total,
        )
        assert chances[truth < low - 1e-12].sum() <= 0.05 + 1e-9
        assert chances[truth > high + 1e-12].sum() <= 0.05 + 1e-9
    assert np.all(high - low <= 2 / checks**0.5 * (checks < total) + 1e-12)


# Where the errors lie among 3,000 ranked answers. Each is as hard as can be for 90% precision.
ERRORS = {
    "just too many everywhere": np.arange(0, 3000, 9.9).astype(int),
    "rising": np.unique((3000 * np.linspace(0, 1, 600, endpoint=False) ** 0.5).astype(int)),
    "among the surest": np.arange(301),
}


@pytest.mark.parametrize("pattern", ERRORS)
@pytest.mark.parametrize("checks", [40, 400])
def test_the_promise_fails_no_more_often_than_allowed(pattern, checks):
    rng, wrong = np.random.default_rng(0), np.isin(np.arange(3000), ERRORS[pattern])
    failures = np.zeros(2)
    for _ in range(100):
        checked = rng.permutation(3000) < checks
        accepted = certify(np.arange(3000), checked, wrong & checked, 0.9, 0.8).accepted
        failures += [
            wrong[rows].sum() > 0.1 * rows.sum() for rows in (accepted, accepted & ~checked)
        ]
    assert failures.max() <= 26


def test_a_good_model_has_most_answers_accepted(fitted):
    model, y, truth = fitted
    rows = model.audit(250, random_state=0)
    check, right = model.certify(rows, truth[rows], precision=0.9), model.transduction_ == truth
    assert check.share > 0.6
    assert check.more_checks == 0
    assert right[check.accepted].mean() >= 0.9
    assert not check.accepted[y >= 0].any()
    assert sorted(check.wrong) == sorted(rows[~right[rows]])
    assert not check.accepted[check.wrong].any()
    assert f"{check.accepted.sum()} rows" in str(pickle.loads(pickle.dumps(check)))


def test_the_interval_covers_a_real_model_over_many_audits(fitted):
    model, y, truth = fitted
    right = np.mean((model.transduction_ == truth)[y < 0])
    draws = (model.audit(150, seed) for seed in range(60))
    low, high = np.transpose([model.certify(r, truth[r]).accuracy_interval for r in draws])
    assert np.mean((low <= right) & (right <= high)) > 0.8
    assert np.mean(high - low) < 0.1


def test_it_says_how_many_more_checks_could_help():
    X, y, truth = blobs(1000, 2)
    model = GraphClassifier().fit(X, y)
    few = model.audit(20, random_state=1)
    check = model.certify(few, truth[few])
    assert not check.accepted.any()
    assert 25 <= check.more_checks <= 45
    rows = model.audit(20 + check.more_checks, random_state=1)
    assert_array_equal(rows[:20], few)
    assert model.certify(rows, truth[rows]).share == 1
    assert "unlikely to help" in str(model.certify(rows, 1 - truth[rows]))


def test_an_audit_survives_pickling_and_changes_no_answer(fitted):
    model, _, truth = fitted
    before = pickle.dumps(model)
    rows = model.audit(100)
    copy = pickle.loads(pickle.dumps(model))
    shuffled = np.random.default_rng(0).permutation(rows)
    assert_array_equal(
        copy.certify(pd.Series(shuffled), truth[shuffled].tolist(), 0.8).accepted,
        model.certify(rows, truth[rows], 0.8).accepted,
    )
    model.audits_.clear()
    assert pickle.dumps(model) == before


def test_audits_can_be_joined(fitted):
    model, _, truth = fitted
    rows = np.append(model.audit(200, 0), model.audit(200, 1))
    assert len(model.certify(rows, truth[rows]).checked) == len(set(rows)) < 400
    with pytest.raises(ValueError, match="listed twice"):
        model.certify(rows, np.append(model.transduction_[rows[:200]], np.full(200, 77)))


def test_rows_that_were_not_drawn_are_refused(fitted):
    model, y, truth = fitted
    rows = model.audit(100, 0)
    other = np.setdiff1d(np.flatnonzero(y < 0), rows)
    for picked in (rows[1:], np.append(rows, other[0]), other[:100], rows - 900, rows + 900):
        with pytest.raises(ValueError, match="not the rows that audit drew"):
            model.certify(picked, np.zeros(len(picked), int))
    with pytest.raises(ValueError, match="since its last fit or refit"):
        model.refit(y).certify(rows, truth[rows])


def test_bad_answers_and_levels_are_refused(fitted):
    model, _, truth = fitted
    rows = model.audit(50, 0)
    for arguments, message in [
        ((rows, truth), "one label for each of the 50 rows"),
        ((rows, np.r_[-1, truth[rows[1:]]]), rf"blank for rows \[{rows[0]}\]"),
        ((rows, truth[rows], 95), "precision must be above 0 and below 1"),
        ((rows, truth[rows], 0.9, 1), "confidence must be"),
        ((rows * 1.0, truth[rows]), "positions that audit returned"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.certify(*arguments)
    assert len(model.certify(rows, np.full(50, 11)).wrong) == 50
    with pytest.raises(ValueError, match="nothing to audit"):
        model.refit(truth).audit(5)


def test_each_copy_of_a_row_counts():
    X, y, truth = blobs(100, 2)
    row = np.flatnonzero(y < 0)[0]
    model = GraphClassifier().fit(np.vstack([X, X[[row] * 800]]), np.append(y, np.full(800, -1)))
    truth = np.append(truth, np.full(800, 1 - truth[row]))
    rows = model.audit(200, 0)
    check = model.certify(rows, truth[rows])
    assert check.accuracy_interval[0] < 194 / 994 < check.accuracy_interval[1]
    assert not check.accepted[200:].any()
