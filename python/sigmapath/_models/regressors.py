"""The members of the regressor's pool that read features."""

from dataclasses import dataclass

import numpy as np

from sigmapath._models.examples import Examples
from sigmapath._models.process import Process, fit_process
from sigmapath._models.space import FeatureSpace
from sigmapath._models.trees import FOLDS, Forest, fit_forest
from sigmapath._types import Floats, Ints

_MOST_EXAMPLES = 2**14
# Folds are held out in turn until they have given this many residuals.
_ENOUGH_JUDGED = 400
_FREEDOM, _SMOOTHED_FREEDOM = 1.5, 0.7


@dataclass(frozen=True)
class Regressor:
    model: Process | Forest
    points: Floats  # what the model reads, for every row
    held_out: Floats  # for the judged labels


def judged_labels(count: int) -> Ints:
    """The places of the labels that get held-out predictions. Label i is in fold i % FOLDS."""
    places = np.arange(min(count, _MOST_EXAMPLES) if count > 1 else 0)
    return places[places % FOLDS < -(-_ENOUGH_JUDGED * FOLDS // count)]


def fit_regressors(
    space: FeatureSpace, rows: Ints, values: Floats, threads: int
) -> dict[str, Regressor]:
    """From distinct rows in random order. All that a member learns is learned again by fold."""
    judged, points = judged_labels(len(rows)), space.points
    rows, values = rows[:_MOST_EXAMPLES], values[:_MOST_EXAMPLES]

    def process(points: Floats, freedom: float) -> Regressor:
        own, held_out, variance = points[rows], np.zeros(len(rows)), space.variance(points)
        for fold in np.unique(judged % FOLDS):
            seen = np.arange(len(rows)) % FOLDS != fold
            model = fit_process(own[seen], values[seen], variance, freedom)
            held_out[~seen] = model.predict(own[~seen], 1)[:, 0]
        return Regressor(fit_process(own, values, variance, freedom), points, held_out[judged])

    examples = Examples(rows, values, np.ones(len(rows)), np.arange(len(rows)), 0)
    forest, held_out, _ = fit_forest(points, examples, threads)
    members = {
        "trees": Regressor(forest, points, held_out[judged, 0]),
        "process": process(points, _FREEDOM),
    }
    if space.smoothed is not None:
        members["smoothed"] = process(space.smoothed, _SMOOTHED_FREEDOM)
    return members
