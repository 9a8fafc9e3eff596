"""The harmonic labeler on real values."""

from dataclasses import dataclass

import numpy as np

from sigmapath._graph.graph import NeighborGraph
from sigmapath._labelers.bridged import Bridged
from sigmapath._labelers.harmonic import Harmonic
from sigmapath._models.trees import FOLDS
from sigmapath._selection.folds import KnownLabels
from sigmapath._selection.values import KnownValues
from sigmapath._types import Bools, Floats, Ints

# The values of log σ to try around the usual one, and the spread of the prior on them.
_OFFSETS, _PRIOR_SPREAD = np.array([0, -0.4, 0.4]), 0.3
_TOLERANCE = 1e-7
_SWING = 0.4  # of the two classes' shares, around a half


@dataclass(frozen=True)
class HarmonicValues:
    sigma: float
    values: Floats  # for every row
    reached: Bools
    held_out: Floats  # for the judged labels, each at the σ that the other folds chose


def harmonic_values(
    graph: NeighborGraph, known: KnownValues, judged: Ints, sigma: float | None, threads: int
) -> HarmonicValues:
    """The labeler is linear, so a value can stand as its row's split between two classes."""
    folds = np.arange(len(known.rows)) % FOLDS
    labels = KnownLabels(
        len(graph),
        np.arange(2),
        np.repeat(known.rows, 2),
        np.tile([0, 1], len(folds)),
        0.5 + _SWING * np.outer(known.values, [1, -1]).ravel(),
        np.repeat(folds, 2),
    )
    scorer = Bridged(Harmonic()).bind(graph, labels, threads)
    sigmas = np.maximum(graph.usual_sigma * np.exp(_OFFSETS), graph.least_sigma).tolist()
    sigmas = [graph.check_sigma(sigma)] if sigma else sigmas if judged.size else sigmas[:1]
    best, held_out = 0, np.empty(len(judged))
    if judged.size:
        scorer.prepare(sigmas)
        shares = np.array([scorer.held_out(each).scores[2 * judged] for each in sigmas])
        # A label that no other reaches can only be given their mean.
        others = (known.values.sum() - known.values[judged]) / (len(folds) - 1)
        predicted = np.where(shares.any(axis=2), _as_values(shares), others)
        errors = predicted - known.values[judged]
        best = _likeliest(errors)
        for fold in range(FOLDS):
            own = folds[judged] == fold
            held_out[own] = predicted[_likeliest(errors[:, ~own]), own]
    scorer.prepare([sigmas[best]])
    values = _as_values(scorer.shares(sigmas[best], _TOLERANCE))
    return HarmonicValues(sigmas[best], values, scorer.reached, held_out)


def _as_values(shares: Floats) -> Floats:
    return (shares[..., 0] - shares[..., 1]) / (2 * _SWING)


def _likeliest(errors: Floats) -> int:
    """From each σ's errors, taken as Gaussian with an unknown variance."""
    misfit = errors.shape[1] * np.log(np.square(errors).sum(axis=1) + 1e-12)
    return int(np.argmin(misfit + (_OFFSETS[: len(errors)] / _PRIOR_SPREAD) ** 2))
