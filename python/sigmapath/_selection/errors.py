"""How often the answers are wrong, and the calibration that says so.

Held-out labels need not be a random sample. They show only how the chance of an error falls as
the winning margin grows, and that is then averaged over the margins of the unlabelled rows.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import expit, logit, softmax

from sigmapath._types import Bools, Floats

# The logarithms of the powers that are tried, in units of one over the mean margin.
_LOG_POWERS, _FINE_LOG_POWERS = np.linspace(-5, 5, 21), np.linspace(-5, 5, 501)
_LEAST_ERROR = 1e-4
# This part of the errors strikes at any margin: wrong labels, and whole clusters that are wrong.
_BLIND_SHARE = 0.3
# The prior's mean log odds of an error: a constant, and slopes for the logarithm of the share of
# close calls and for one over the root of the label count. Its standard deviation is 1.
_PRIOR = 1.5, 2.0, 2.5
# What the model of the errors misses, as a variance of their angle: in all, and over the labels.
_MISFIT, _MISFIT_A_LABEL = 2e-4, 0.1
# The deviation that comes from labels unlike the rows, over the angle that is corrected for it.
_SHIFT_ERROR = 0.4
# With this many held-out errors, their plain count weighs as much as the model of them.
_ENOUGH_ERRORS = 60


@dataclass(frozen=True)
class Errors:
    """The error rate on rows of known classes, and how it would look at each power."""

    rate: float
    variance: float  # of the rate's angle
    powers: Floats
    doubts: Floats  # the mean chance of an error that each power claims; it falls
    chance: float  # the error rate of a blind guess

    @classmethod
    def fit(
        cls, sample: Floats, held_out: Floats, wrong: Bools, weights: Floats, n_labels: int
    ) -> "Errors":
        """From the log scores of a fair sample of the rows, and those of held-out labels."""
        chance = 1 - 1 / sample.shape[1]
        if not chance:
            return cls(0, 0, np.ones(1), np.zeros(1), 0)
        rivals, widths = _rivals(sample)
        unit = max(-rivals[:, 0].mean(), 1e-12)
        doubts = _doubts(rivals / unit, widths).mean(axis=1).clip(_LEAST_ERROR)
        expected = (1 - _BLIND_SHARE) * _doubts(_rivals(held_out)[0] / unit, widths)
        expected += _BLIND_SHARE * doubts[:, None]
        evidence = (np.log(np.where(wrong, expected, 1 - expected)) * weights).sum(axis=1)
        curves = np.column_stack([logit(doubts), evidence, (expected * weights).sum(axis=1)])
        odds, evidence, count = CubicSpline(_LOG_POWERS, curves)(_FINE_LOG_POWERS).T
        odds = np.minimum.accumulate(odds)

        close_calls = np.exp(4 * rivals[:, 0] / unit).mean()
        usual = _PRIOR[0] + _PRIOR[1] * math.log(close_calls + 0.02) + _PRIOR[2] / n_labels**0.5
        spacing = np.log(1e-9 - np.gradient(odds))
        belief, angles = softmax(evidence - (odds - usual) ** 2 / 2 + spacing), angle(expit(odds))
        mean = (belief * angles).sum()
        variance = (belief * (angles - mean) ** 2).sum() + _MISFIT + _MISFIT_A_LABEL / n_labels
        foreseen = (belief * count).sum()
        if weights.size:
            variance += (_SHIFT_ERROR * (angle(foreseen / weights.sum()) - mean)) ** 2
        surprise = (weights[wrong].sum() + _ENOUGH_ERRORS) / (foreseen + _ENOUGH_ERRORS)
        rate = min(math.sin(mean) ** 2 * surprise, 1)
        return cls(
            float(rate), float(variance), np.exp(_FINE_LOG_POWERS) / unit, expit(odds), chance
        )

    def power_and_floor(self, rate: float) -> tuple[float, float]:
        """Of the calibration whose mean chance of an error is `rate`, or as near as can be."""
        rate = min(rate, self.chance)
        floor = _BLIND_SHARE * rate / (self.chance or 1)
        doubt = (1 - _BLIND_SHARE) * rate / (1 - floor)
        return float(np.interp(doubt, self.doubts[::-1], self.powers[::-1])), floor


def angle(rate: Floats | float) -> Floats:
    """The scale on which a rate's sampling error is the same at any rate."""
    return np.arcsin(np.sqrt(np.clip(rate, 0, 1)))


def _rivals(logs: Floats) -> tuple[Floats, Floats]:
    """The losing log scores, best first. Distant ones are merged, so many classes cost little."""
    rivals = np.sort(logs, axis=1)[:, -2::-1]
    starts = np.unique(np.append(0, 1.3 ** np.arange(50)).astype(np.intp))
    starts = starts[starts < rivals.shape[1]]
    widths = np.diff(starts, append=rivals.shape[1]).astype(np.float64)
    return np.add.reduceat(rivals, starts, axis=1) / widths, widths


def _doubts(rivals: Floats, widths: Floats) -> Floats:
    """Powers by rows."""
    rivals = np.ascontiguousarray(rivals.T)
    odds = np.array(
        [
            np.einsum("cr,c->r", np.exp(np.maximum(power * rivals, -50)), widths)
            for power in np.exp(_LOG_POWERS)
        ]
    )
    return odds / (1 + odds)
