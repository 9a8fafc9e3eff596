"""A Gaussian process for real values: a linear trend and a kernel, with a scale for each column."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from sigmapath._models.examples import MOST_EXAMPLES
from sigmapath._models.kernel import KernelModel, fit_kernel
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats

# The priors of the logs of the kernel's reach, and of the variances of the kernel, the noise and
# the trend; then of the power to which the columns are standardised.
_PRIOR_MEAN = np.append(np.log([0.25, 1.0, 0.1, 0.3]), 0.5)
_PRIOR_SPREAD = np.array([1.5, 1.5, 2.0, 2.0, 0.4])
_TUNING_EXAMPLES = 256
_STEPS, _RATE = 16, 0.8
_LEAST_NOISE = 1e-6  # for each example, which keeps the kernel's equations solvable
_LEAST_VARIANCE = 1e-3  # over the columns' mean


@dataclass(frozen=True)
class Process(Stored):
    """A linear function, and perhaps a kernel model of what it leaves over."""

    intercept: float
    slope: Floats
    kernel: KernelModel | None = None

    def predict(self, points: Floats, threads: int) -> Floats:
        result = self.intercept + np.einsum("ij,j->i", points, self.slope)[:, None]
        return result + self.kernel.predict(points, threads) if self.kernel else result


def log_variances(variance: Floats) -> Floats:
    """Relative to their mean. A column that hardly varies must not be stretched without end."""
    return np.log(variance / (variance.mean() or 1) + _LEAST_VARIANCE)


def fit_process(points: Floats, values: Floats, variance: Floats, freedom: float) -> Process:
    """With its likeliest settings. `freedom` is the prior spread of a column's log weight.

    The search takes a fixed number of Adam's steps, so its result moves smoothly with the data.
    """
    points, values = points[:MOST_EXAMPLES].astype(np.float64), values[:MOST_EXAMPLES]
    centre, unit = values.mean(), values.std() or 1
    targets = (values - centre) / unit
    evidence = Evidence(points[:_TUNING_EXAMPLES], targets[:_TUNING_EXAMPLES], variance)
    mean = np.append(_PRIOR_MEAN, np.zeros(len(variance)))
    spread = np.append(_PRIOR_SPREAD, np.full(len(variance), freedom))
    settings, velocity, squares = mean.copy(), 0 * mean, 0 * mean
    for step in range(_STEPS):
        gradient = evidence.gradient(settings)[0] + (settings - mean) / spread**2
        velocity = (velocity + gradient) / 2
        squares += (gradient**2 - squares) / min(step + 1, 5)
        rate = _RATE * (1 - step / _STEPS) * np.minimum(spread / _PRIOR_SPREAD[0], 1)
        settings -= rate * velocity / np.sqrt(squares + 0.1)

    slope = evidence.gradient(settings)[1]
    reach, amplitude, noise = np.exp(settings[:3])
    kernel, _ = fit_kernel(
        points,
        unit * (targets - points @ slope)[:, None],
        np.ones(len(points)),
        evidence.column_scale(settings) * np.sqrt(reach),
        max(noise / amplitude, _LEAST_NOISE * len(points)),
    )
    return Process(float(centre), unit * slope, kernel)


class Evidence:
    """The marginal likelihood of some examples."""

    def __init__(self, points: Floats, targets: Floats, variance: Floats) -> None:
        self._points, self._targets = points, targets
        self._variance, self._logs = variance, log_variances(variance)

    def column_scale(self, settings: Floats) -> Floats:
        """It leaves the rows a mean squared length of 1."""
        weights = np.exp(settings[5:] - settings[4] * self._logs)
        return np.sqrt(weights / (weights @ self._variance or 1))

    def gradient(self, settings: Floats) -> tuple[Floats, Floats]:
        """Of the negative log likelihood. Also the trend's posterior slope."""
        reach, amplitude, noise, trend = np.exp(settings[:4])
        scale = self.column_scale(settings)
        points = self._points * scale
        products = points @ points.T
        exponents = reach * (products.diagonal()[:, None] + products.diagonal() - 2 * products)
        kernel = amplitude * np.exp(-exponents.clip(0, 100))
        covariance = kernel + amplitude + trend * products + noise * np.eye(len(points))
        factor = linalg.cholesky(covariance, lower=True, check_finite=False)
        inverse = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        inverse += np.tril(inverse, -1).T
        solved = inverse @ self._targets

        by_covariance = (inverse - np.outer(solved, solved)) / 2
        by_kernel = by_covariance * kernel
        by_products = 2 * reach * (by_kernel - np.diag(by_kernel.sum(axis=1)))
        by_products += trend * by_covariance
        by_column = ((by_products @ points) * points).sum(axis=0)
        by_column -= by_column.sum() * scale**2 * self._variance
        overall = (
            -np.vdot(by_kernel, exponents),
            by_kernel.sum() + amplitude * by_covariance.sum(),
            noise * by_covariance.trace(),
            trend * np.vdot(by_covariance, products),
            -by_column @ self._logs,
        )
        return np.append(overall, by_column), trend * scale * (solved @ points)
