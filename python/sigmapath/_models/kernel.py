"""Gaussian-process regression with a Gaussian kernel, on one-hot classes or on real values."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from sigmapath import _core
from sigmapath._models.examples import Examples
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

# With more examples, the first are the kernel's centres and all are fitted (subset of regressors).
_MOST_CENTRES = 400
_JITTER = 1e-6
# Every column keeps this much of an equal share, whatever its importance.
_LEAST_IMPORTANCE = 0.05


@dataclass(frozen=True)
class KernelModel(Stored):
    """A sum of exp(slope·x + offset + curvature·|x|²) over the centres, where x = scale·point."""

    scale: Floats
    slope: Floats
    offset: Floats
    curvature: Floats
    coefficients: Floats  # outputs by centres

    def predict(self, points: Floats, threads: int) -> Floats:
        forms = self.slope, self.offset, self.curvature
        return _core.kernel_sums(points, self.scale, *forms, self.coefficients, threads)


def fit_kernel(
    points: Floats, targets: Floats, weights: Floats, scale: Floats, noise: float
) -> tuple[KernelModel, Floats]:
    """The model, and each point's prediction from the others.

    The kernel is 1 + exp(−|scale·(x − x′)|²), and a target's noise variance is `noise` over its
    weight. The prior mean is 0, so centre real targets.
    """
    scaled = points * scale
    centres, squares = scaled[:_MOST_CENTRES], np.square(scaled).sum(axis=1)
    count = len(centres)
    kernel = np.exp(2 * scaled @ centres.T - squares[:, None] - squares[:count]) + 1
    if count == len(points):
        inverse = _inverse_factor(kernel + np.diag(noise / weights))
        solved = inverse.T @ (inverse @ targets)
        held_out = targets - solved / np.square(inverse).sum(axis=0)[:, None]
    else:
        weighted = kernel * np.sqrt(weights)[:, None]
        prior = kernel[:count] + _JITTER * np.eye(count)
        inverse = _inverse_factor(weighted.T @ weighted + noise * prior)
        whitened = weighted @ inverse.T
        solved = inverse.T @ (whitened.T @ (targets * np.sqrt(weights)[:, None]))
        leverage = np.square(whitened).sum(axis=1, keepdims=True)
        held_out = targets - (targets - kernel @ solved) / (1 - leverage)
    # The constant is one more centre, with no slope and no curvature.
    model = KernelModel(
        scale,
        np.vstack([2 * centres, np.zeros_like(scale)]),
        np.append(-squares[:count], 0),
        np.append(np.full(count, -1.0), 0),
        np.column_stack([solved.T, solved.sum(axis=0)]).copy(order="C"),
    )
    return model, held_out


def column_scale(importance: Floats, variance: Floats, reach: float) -> Floats:
    """Stretches the columns that matter, so that the rows' mean squared length is `reach`."""
    weights = importance + _LEAST_IMPORTANCE * (importance.mean() or 1)
    return np.sqrt(weights * (reach / ((weights * variance).sum() or 1)))


def fit_weighted_kernel(
    points: Floats,
    examples: Examples,
    targets: Floats,
    folds: Ints,
    scales: list[Floats],
    noise: float,
) -> tuple[KernelModel, Floats]:
    """As `fit_kernel`, for scales that were learned from the labels.

    ``scales[f]`` was learned without fold f and predicts that fold. The last is the model's own.
    """
    own, held_out = points[examples.rows], np.zeros_like(targets)
    for fold in range(folds.max() + 1):
        seen = folds != fold
        model, _ = fit_kernel(own[seen], targets[seen], examples.weights[seen], scales[fold], noise)
        held_out[~seen] = model.predict(own[~seen], 1)
    return fit_kernel(own, targets, examples.weights, scales[-1], noise)[0], held_out


def _inverse_factor(matrix: Floats) -> Floats:
    """The inverse of the Cholesky factor."""
    factor = linalg.cholesky(matrix, lower=True, check_finite=False)
    return linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
