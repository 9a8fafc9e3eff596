"""From a random sample of checked rows to a promise about the unchecked ones.

The candidates are fixed before any answer is seen: the m surest rows, for m on a grid. Exact tests
take them in a fixed sequence, by Wiens's fallback procedure, so one error rate covers them all.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from sigmapath._storage.stored import Stored
from sigmapath._types import Bools, Floats, Ints

# The first candidate holds this many times the fewest checks that could pass it.
_FIRST_MARGIN = 1.4
# In the logarithm of the candidates' sizes: the step, and the gap between fresh starts.
_STEP, _RESTART = 0.07, 0.85
_MOST_DOUBLINGS = 12


@dataclass(frozen=True, repr=False, eq=False)
class Certificate(Stored):
    """What an audit has shown, from :meth:`GraphClassifier.certify`.

    Attributes
    ----------
    accepted : ndarray of bool, of shape (n,)
        The rows whose entries in ``transduction_`` can be taken unseen. It leaves out the rows with
        given labels, and those that the audit found wrong.
    accuracy_interval : (float, float)
        An exact interval, at ``confidence``, for the accuracy of all the model's answers.
    precision, confidence : float
        As they were asked for.
    share : float
        The accepted share of the model's answers.
    checked, wrong : ndarray of int
        The audit's rows, the surest first, and those of them that the model had wrong.
    more_checks : int
        If nothing is accepted, about how many more checks could change that. Otherwise 0. Where
        the answers look too poor for any sample to help, it is all the rows that are left.
    n_answers : int
        The number of rows that have an answer and no given label.
    """

    accepted: Bools
    accuracy_interval: tuple[float, float]
    precision: float
    confidence: float
    share: float
    checked: Ints
    wrong: Ints
    more_checks: int
    n_answers: int

    def __repr__(self) -> str:
        low, high = self.accuracy_interval
        promise = f"at least {100 * self.precision:g}% right"
        if self.accepted.any():
            verdict = (
                f"{self.accepted.sum():,} rows ({self.share:.0%} of the answers) are {promise}."
            )
        elif len(self.checked) + self.more_checks < self.n_answers:
            verdict = (
                f"No rows are shown to be {promise}. About {self.more_checks:,} more checks could "
                f"help: audit({len(self.checked) + self.more_checks}), with the same random_state."
            )
        else:
            verdict = (
                f"No rows are shown to be {promise}, and more checks are unlikely to help. "
                "Label more rows and refit, or ask for a lower precision."
            )
        return (
            f"{len(self.wrong):,} of {len(self.checked):,} checked answers were wrong. With "
            f"{100 * self.confidence:g}% confidence:\n{verdict}\n"
            f"All {self.n_answers:,} answers together are {low:.1%} to {high:.1%} right."
        )


def read_drawn_rows(rows: Any, draws: list[Ints], n_rows: int) -> Ints:
    """The rows, if they are the whole of one draw, or of several. Either is a uniform sample."""
    rows = np.asarray(rows)
    if rows.ndim != 1 or not rows.size or rows.dtype.kind not in "iu":
        raise ValueError("rows must be the array of positions that audit returned")
    if not draws:
        raise ValueError(
            "this model has drawn no audit since its last fit or refit. Rows that were drawn "
            "before cannot vouch for its new answers: call audit again"
        )
    if rows.min() >= 0 and rows.max() < n_rows:
        given, covered = np.zeros((2, n_rows), dtype=bool)
        given[rows] = True
        for draw in draws:
            if given[draw[0]] and given[draw].all():
                covered[draw] = True
        if covered[rows].all():
            return rows.astype(np.intp)
    raise ValueError(
        "these are not the rows that audit drew since the last fit or refit. The promise needs a "
        "random sample: pass every row that audit returned, and no others"
    )


def certify(
    ranking: Ints, checked: Bools, wrong: Bools, precision: float, confidence: float
) -> Certificate:
    """`ranking` lists the rows that have an answer, the surest first. The masks are of all rows."""
    total, risk = len(ranking), 1 - confidence
    seen, missed = np.flatnonzero(checked[ranking]), np.flatnonzero(wrong[ranking])
    sizes, budgets = _candidates(total, len(seen), precision, risk)
    checks, errors = np.searchsorted(seen, sizes), np.searchsorted(missed, sizes)
    size = _largest_passed(sizes, budgets, _pvalues(sizes, checks, errors, precision))
    accepted = np.zeros(len(checked), dtype=bool)
    accepted[ranking[:size]] = True
    accepted[wrong] = False
    return Certificate(
        accepted,
        exact_interval(total, len(seen), len(missed), risk),
        precision,
        confidence,
        float(accepted.sum() / total),
        ranking[seen],
        ranking[missed],
        0 if size else _checks_needed(total, seen, missed, precision, risk) - len(seen),
        total,
    )


def exact_interval(total: int, checks: int, errors: int, risk: float) -> tuple[float, float]:
    """Clopper and Pearson's, for a sample without replacement."""

    def fewest(count: int) -> int:
        """Of a kind among all rows, of which the sample has `count`."""
        return count + bisect_left(
            range(count, total - checks + count),
            True,
            key=lambda own: 1 - _at_most(count - 1, total, own, checks) > risk / 2,
        )

    return fewest(checks - errors) / total, 1 - fewest(errors) / total


def _at_most(count: int, total: int, marked: int, draws: int) -> float:
    """The hypergeometric distribution function. SciPy's own takes time in `total`."""
    found = np.arange(max(0, draws + marked - total), min(count, marked, draws) + 1)
    ways = _log_choose(marked, found) + _log_choose(total - marked, draws - found)
    return float(np.exp(ways - _log_choose(total, draws)).sum())


def _log_choose(n: int, k: Any) -> Any:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


def _candidates(total: int, checks: int, precision: float, risk: float) -> tuple[Ints, Floats]:
    """Their sizes, and the part of the risk that each starts with."""
    span = max(0, math.log(checks * math.log(precision) / math.log(risk) / _FIRST_MARGIN))
    logs = np.linspace(-span, 0, 1 + math.ceil(span / _STEP))
    starts = np.arange(-span, max(-_STEP, 1e-9 - span), _RESTART)
    budgets = np.bincount(np.searchsorted(logs, starts), minlength=len(logs)) * risk / len(starts)
    return np.ceil(total * np.exp(logs)).astype(np.int64), budgets


def _pvalues(sizes: Ints, checks: Ints, errors: Ints, precision: float) -> Floats:
    """Against too many errors in a candidate, or in the part of it that was not checked."""
    allowed = np.minimum(sizes * (1 - precision), errors + (sizes - checks) * (1 - precision))
    too_many = np.minimum(np.floor(allowed + 1e-9).astype(np.int64) + 1, sizes)
    tests = zip(errors, sizes, too_many, checks, strict=True)
    return np.array([_at_most(*test) if test[0] < test[2] else 1 for test in tests])


def _largest_passed(sizes: Ints, budgets: Floats, pvalues: Floats) -> int:
    """A test that passes hands its level on to the next. One that fails has spent it."""
    largest, level = 0, 0.0
    for size, budget, pvalue in zip(sizes, budgets, pvalues, strict=True):
        level += budget
        if level and pvalue <= level:
            largest = int(size)
        else:
            level = 0
    return largest


def _checks_needed(total: int, seen: Ints, missed: Ints, precision: float, risk: float) -> int:
    """The size of an audit that would pass, if the surest rows stay as good as they have looked."""
    ends = np.append(missed, total)
    checks, errors = np.searchsorted(seen, ends), np.searchsorted(missed, ends)
    # Half an error more allows for having picked the ends that look best.
    rates = (errors + 0.5 * bool(missed.size)) / np.maximum(checks, 1e-9)
    hopeful = (rates < 1 - precision) & (checks > 0)
    ends, rates = ends[hopeful], rates[hopeful]
    for growth in 2 ** np.arange(0.25, _MOST_DOUBLINGS, 0.25) if ends.size else ():
        count = math.ceil(len(seen) * growth)
        if count >= total:
            break
        sizes, budgets = _candidates(total, count, precision, risk)
        sizes, budgets = sizes[budgets > 0], budgets[budgets > 0]
        best = np.append(np.minimum.accumulate(rates[::-1])[::-1], 1)[np.searchsorted(ends, sizes)]
        expected = sizes * count // total
        failures = np.round(expected * best).astype(np.int64)
        if np.any(_pvalues(sizes, expected, failures, precision) <= budgets):
            return count
    return total
