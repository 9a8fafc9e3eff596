"""Fits a metric by stochastic gradient descent on the harmonic labeler's loss."""

import math
from functools import reduce

import numpy as np
from scipy import sparse

from sigmapath._inputs.blas import one_blas_thread
from sigmapath._inputs.projection import project
from sigmapath._online.adjoint import loss_and_gradient
from sigmapath._online.episodes import Sample
from sigmapath._types import Floats, Matrix

# One factor a column; a projection from no change; a projection from within-class whitening.
KINDS = ("columns", "projection", "whitened")
_STEPS, _MOMENTUM = 64, 0.7
# The first step's length over the cube root of the number of columns, and its limit.
_RATE, _LONGEST_STEP = 0.06, 0.4
_RIDGE = 0.1


def fit_metric(samples: list[Sample], kind: str) -> Floats:
    """A factor for each column, or a symmetric matrix, whose columns stay near the user's."""
    width, rng = samples[0].points.shape[1], np.random.default_rng(0)
    rate = min(_RATE * width ** (1 / 3), _LONGEST_STEP)
    with one_blas_thread():
        if kind == "whitened":
            metric = power(_within_scatter(samples) + _RIDGE * np.eye(width), -0.5)
        else:
            metric = np.ones(width) if kind == "columns" else np.eye(width)
        velocity, squares = np.zeros_like(metric), 0.0
        for step in range(_STEPS):
            gradient = _gradient(samples[rng.integers(len(samples))], metric, rng)
            velocity = _MOMENTUM * velocity + (1 - _MOMENTUM) * gradient
            squares += float(np.square(gradient).sum())
            # The small constant stills the descent where the labels are right already.
            move = velocity * (rate * (1 - step / _STEPS) / math.sqrt(squares / (step + 1) + 1e-6))
            metric = metric * np.exp(-move) if metric.ndim == 1 else metric - metric @ move
        metric = metric if metric.ndim == 1 else power(metric @ metric.T, 0.5)
    return metric / np.sqrt(np.square(metric).sum() / width)


def power(metric: Floats, exponent: float) -> Floats:
    """An exponent under 1 shrinks a metric towards no change."""
    if metric.ndim == 1:
        return metric**exponent
    with one_blas_thread():
        values, axes = np.linalg.eigh(metric)
        return (axes * values.clip(1e-12 * values[-1]) ** exponent) @ axes.T


def _gradient(sample: Sample, metric: Floats, rng: np.random.Generator) -> Floats:
    """With respect to a further map of the projected rows, at the identity."""
    rows, truth, labelled = sample.episode(rng)
    if not sparse.issparse(rows):
        rows = rows - rows.mean(axis=0)
    points: Matrix = project(rows, metric) if metric.ndim == 1 else rows @ metric
    moves = loss_and_gradient(points, truth, labelled)[1] @ points
    return (points * moves).sum(axis=0) if metric.ndim == 1 else points.T @ moves


def _within_scatter(samples: list[Sample]) -> Floats:
    """With a mean eigenvalue of 1."""
    residuals = (sample.points - sample.class_means()[sample.codes] for sample in samples)
    scatter = reduce(np.add, (part.T @ part for part in residuals))
    return scatter * (len(scatter) / scatter.trace())
