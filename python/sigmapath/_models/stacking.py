"""Weights for the regressor's members, from their held-out errors."""

import numpy as np
from scipy.optimize import nnls

from sigmapath._types import Floats, Ints

# A member's prior weight falls with its mean squared error, to this power times √labels.
_SHARPNESS = 0.45
_PRIOR_STRENGTH = 20.0  # in labels


def stacking_weights(errors: Floats) -> Floats:
    """They sum to 1, and minimise the squared error and a prior. `errors` is labels by members."""
    count, members = errors.shape
    squares = np.square(errors).sum(axis=0) + 1e-24
    prior = (squares.min() / squares) ** (_SHARPNESS * np.sqrt(count))
    prior /= prior.sum()
    unit = np.sqrt(np.square(errors @ prior).sum() / max(1, count)) + 1e-6
    # Both terms are homogeneous in the weights, so any sum will do, and is scaled to 1 afterwards.
    pull = np.sqrt(_PRIOR_STRENGTH) * (np.eye(members) - prior[:, None])
    system = np.vstack([errors / unit, pull]) / np.sqrt(1 + count)
    lengths = np.sqrt(1 + np.square(system).sum(axis=0))
    system = np.vstack([system, np.ones(members)]) / lengths
    weights = nnls(system, np.arange(len(system)) == len(system) - 1)[0] / lengths
    return weights / weights.sum()


def stacked_errors(errors: Floats, folds: Ints) -> Floats:
    """The pool's error at each label, under weights that were fitted to other labels."""
    pooled = np.empty(len(errors))
    for fold in np.unique(folds):
        pooled[folds == fold] = errors[folds == fold] @ stacking_weights(errors[folds != fold])
    return pooled
