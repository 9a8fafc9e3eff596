"""The pool's members. Each scores any row, and scores each labelled row without its own label."""

from dataclasses import dataclass

import numpy as np

from sigmapath._models import trees
from sigmapath._models.examples import Examples
from sigmapath._models.kernel import KernelModel, column_scale, fit_kernel, fit_weighted_kernel
from sigmapath._models.mixture import MOST_CLASSES, Mixture, fit_mixture
from sigmapath._models.space import FeatureSpace
from sigmapath._models.trees import Forest, fit_forest
from sigmapath._types import Floats, Ints

Model = KernelModel | Forest | Mixture

# The rows' mean squared length in a kernel's units, and the noise variance of its targets.
_SMOOTHED_REACH, _SMOOTHED_NOISE = 0.25, 0.1
_WEIGHTED_REACH, _WEIGHTED_NOISE = 0.6, 0.05
_MIXTURE_ROWS = 2048


@dataclass(frozen=True)
class Member:
    model: Model
    points: Floats  # what the model reads, for every row
    held_out: Floats  # the examples' logits

    def logits(self, rows: Ints | slice, threads: int) -> Floats:
        return logits(self.model, self.points[rows], threads)


def logits(model: Model, points: Floats, threads: int) -> Floats:
    scores = model.predict(points, threads)
    return _log_votes(scores) if isinstance(model, Forest) else scores


def fit_members(space: FeatureSpace, examples: Examples, threads: int) -> dict[str, Member]:
    points, members = space.points, {}
    targets = examples.columns() - 1 / examples.classes
    if space.smoothed is not None:
        scale = column_scale(
            np.ones(points.shape[1]), space.variance(space.smoothed), _SMOOTHED_REACH
        )
        own = space.smoothed[examples.rows]
        kernel, held_out = fit_kernel(own, targets, examples.weights, scale, _SMOOTHED_NOISE)
        members["smoothed_kernel"] = Member(kernel, space.smoothed, held_out)

    forest, votes, importances = fit_forest(points, examples, threads)
    members["trees"] = Member(forest, points, _log_votes(votes))

    variance = space.variance(points)
    scales = [
        column_scale(importance, variance, _WEIGHTED_REACH)
        for importance in (*importances, importances.sum(axis=0))
    ]
    folds = examples.folds(trees.FOLDS)
    kernel, held_out = fit_weighted_kernel(
        points, examples, targets, folds, scales, _WEIGHTED_NOISE
    )
    members["weighted_kernel"] = Member(kernel, points, held_out)

    if examples.classes <= MOST_CLASSES:
        sample = space.sample[:_MIXTURE_ROWS]
        for name, own_spread in (("mixture", False), ("spread_mixture", True)):
            mixture, held_out = fit_mixture(points, sample, space.axes, examples, own_spread)
            members[name] = Member(mixture, points, held_out)
    return members


def _log_votes(votes: Floats) -> Floats:
    return np.log(votes + 0.5 / votes.shape[1])
