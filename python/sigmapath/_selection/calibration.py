"""From raw scores to probabilities: balance the classes, then sharpen to fit held-out labels."""

from dataclasses import dataclass

import numpy as np

from sigmapath._graph.rule import RULE
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

_KEPT_BACKGROUND = 0.01
_LEAST_SCORE = 1e-14
_POWERS = 2 ** np.arange(-6, 4.1, 0.25)


@dataclass(frozen=True)
class Calibration(Stored):
    floor: Floats
    gain: Floats
    power: float = 1.0

    def balanced(self, scores: Floats) -> Floats:
        return lifted(scores, self.floor) * self.gain

    def probabilities(self, scores: Floats) -> Floats:
        sharp = _relative(self.balanced(scores)) ** self.power
        return sharp / sharp.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Spread:
    """New rows average `scores` at this σ. The calibration applies to that, and to `own`."""

    sigma: float
    scores: Floats
    calibration: Calibration
    own: Floats  # the training rows' result


def unbalanced(classes: int) -> Calibration:
    return Calibration(np.zeros(classes), np.ones(classes))


def brier_by_power(balanced: Floats, truth: Ints, weights: Floats) -> Floats:
    """The weighted sum of Brier scores at each sharpening power."""
    sharp = _at_each_power(balanced)
    total = sharp.sum(axis=1)
    right = sharp[:, truth, np.arange(len(truth))]
    return ((np.square(sharp).sum(axis=1) / total**2 - 2 * right / total + 1) * weights).sum(axis=1)


def best_power(balanced: Floats, truth: Ints, weights: Floats) -> float:
    penalty = (np.log(_POWERS / RULE.usual_power) / RULE.power_spread) ** 2 / 2
    return float(_POWERS[np.argmin(brier_by_power(balanced, truth, weights) + penalty)])


def power_for_confidence(balanced: Floats, confidence: float) -> float:
    """The power at which the rows' top probabilities have this mean."""
    reached = (1 / _at_each_power(balanced).sum(axis=1)).mean(axis=1)
    # Where the confidence has stopped growing, rounding must not pick the power.
    confidence = min(confidence, reached[-1] - 1e-6)
    return float(np.exp(np.interp(confidence, reached, np.log(_POWERS))))


def _at_each_power(balanced: Floats) -> Floats:
    """Of shape (powers, classes, rows). Each row's top entry is 1."""
    return np.exp(_POWERS[:, None, None] * np.log(_relative(balanced)).T.copy())


def lifted(scores: Floats, floor: Floats) -> Floats:
    return np.maximum(scores - floor, 0) + _KEPT_BACKGROUND * scores


def _relative(scores: Floats) -> Floats:
    """Each row over its largest entry. A row of zeros becomes ones."""
    scores = np.maximum(scores, 1e-300)
    return np.maximum(scores / scores.max(axis=1, keepdims=True), _LEAST_SCORE)
