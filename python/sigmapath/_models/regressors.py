"""The members of the regressor's pool that read features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.linear_model import RidgeCV

from sigmapath._models.examples import Examples
from sigmapath._models.process import Process, fit_process, log_variances
from sigmapath._models.space import FeatureSpace
from sigmapath._models.trees import FOLDS, Forest, fit_forest
from sigmapath._types import Floats, Ints

_MOST_EXAMPLES = 2**14
# Folds are held out in turn until they have given this many residuals.
_ENOUGH_JUDGED = 400
_FREEDOM, _SMOOTHED_FREEDOM = 1.5, 0.7
_PENALTIES = np.logspace(-6, 2, 13)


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

    def by_fold(fit: Callable[[Floats, Floats, Floats], Process], points: Floats) -> Regressor:
        own, held_out, variance = points[rows], np.zeros(len(rows)), space.variance(points)
        for fold in np.unique(judged % FOLDS):
            seen = np.arange(len(rows)) % FOLDS != fold
            held_out[~seen] = fit(own[seen], values[seen], variance).predict(own[~seen], 1)[:, 0]
        return Regressor(fit(own, values, variance), points, held_out[judged])

    examples = Examples(rows, values, np.ones(len(rows)), np.arange(len(rows)), 0)
    forest, held_out, _ = fit_forest(points, examples, threads)
    members = {
        "trees": Regressor(forest, points, held_out[judged, 0]),
        "ridge": by_fold(_fit_ridge, points),
        "process": by_fold(partial(fit_process, freedom=_FREEDOM), points),
    }
    if space.smoothed is not None:
        fit = partial(fit_process, freedom=_SMOOTHED_FREEDOM)
        members["smoothed"] = by_fold(fit, space.smoothed)
    return members


def _fit_ridge(points: Floats, values: Floats, variance: Floats) -> Process:
    """On the columns as they are or standardised, whichever predicts left-out labels better."""
    if len(values) < 3:
        return Process(float(values.mean()), np.zeros(len(variance)))
    scales = np.ones(len(variance)), np.exp(-log_variances(variance) / 2)
    fits = [(RidgeCV(_PENALTIES).fit(points * scale, values), scale) for scale in scales]
    ridge, scale = max(fits, key=lambda fit: fit[0].best_score_)
    return Process(float(ridge.intercept_), ridge.coef_ * scale)
