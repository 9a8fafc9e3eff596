"""From scores to probabilities: a power sharpens them, and a floor keeps them modest."""

from dataclasses import dataclass

import numpy as np

from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

_LEAST_SCORE = 1e-14
_STEPS_AN_OCTAVE = 2
_LOG_POWERS = np.log(2) * np.arange(-6, 4.9, 1 / _STEPS_AN_OCTAVE)
# Past this many held-out scores, or at least this many labels, more hardly move a choice.
_ENOUGH_SCORES, _ENOUGH_LABELS = 20_000, 300


@dataclass(frozen=True)
class Calibration(Stored):
    inverse_temperature: float  # the power that scores are raised to
    class_weight: Floats
    floor: float = 0.0  # the share that is spread evenly over the classes

    def __call__(self, scores: Floats) -> Floats:
        sharp = _relative(scores)
        sharp **= self.inverse_temperature
        sharp *= self.class_weight
        sharp *= (1 - self.floor) / sharp.sum(axis=1, keepdims=True)
        sharp += self.floor / sharp.shape[1]
        return sharp


def log_scores(scores: Floats) -> Floats:
    """What a calibration multiplies by its power. Each row's largest is 0."""
    return np.log(_relative(scores))


def enough_labels(classes: int) -> int:
    return max(_ENOUGH_LABELS, _ENOUGH_SCORES // classes)


def brier_score(held_out: Floats, truth: Ints) -> Floats:
    """The sum over the labels, at the best power, for each table along the leading axis."""
    by_power = brier_by_power(held_out, truth, np.ones(len(truth)))
    return np.array([lowest_point(_LOG_POWERS, scores)[1] for scores in by_power.T])


def brier_by_power(held_out: Floats, truth: Ints, weights: Floats) -> Floats:
    """The weighted sum of Brier scores at each power. Squaring steps from one power to the next."""
    relative = np.swapaxes(_relative(held_out), -1, -2).copy()
    result = np.empty((len(_LOG_POWERS), *held_out.shape[:-2]))
    labels = np.arange(len(truth))
    for start in range(_STEPS_AN_OCTAVE):
        sharp = relative ** np.exp(_LOG_POWERS[start])
        total = sharp.sum(axis=-2)
        for step in range(start, len(_LOG_POWERS), _STEPS_AN_OCTAVE):
            right = sharp[..., truth, labels] / total
            np.maximum(sharp, 1e-100, out=sharp)  # subnormal numbers are slow
            sharp *= sharp
            before, total = total, sharp.sum(axis=-2)
            result[step] = ((total / before**2 - 2 * right + 1) * weights).sum(axis=-1)
    return result


def lowest_point(grid: Floats, values: Floats) -> tuple[float, float]:
    """The place and value of the minimum, from a parabola through an even grid's lowest points."""
    i = int(values.argmin())
    if 0 < i < len(grid) - 1:
        left, middle, right = values[i - 1 : i + 2]
        if (bend := left + right - 2 * middle) > 1e-9:
            step = (left - right) / (2 * bend)
            return float(grid[i] + step * (grid[1] - grid[0])), float(middle - bend * step**2 / 2)
    return float(grid[i]), float(values[i])


def _relative(scores: Floats) -> Floats:
    """Each row over its largest entry. A row of zeros becomes ones."""
    scores = np.maximum(scores, 1e-300)
    scores /= scores.max(axis=-1, keepdims=True)
    return np.maximum(scores, _LEAST_SCORE, out=scores)
