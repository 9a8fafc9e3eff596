"""One Gaussian a class, fitted by EM to labelled and unlabelled rows together."""

from dataclasses import dataclass

import numpy as np

from sigmapath import _core
from sigmapath._models.examples import Examples
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

# With more classes, a sample has too few rows of each.
MOST_CLASSES = 100
_COMPONENTS, _FOLDS, _ROUNDS = 32, 3, 10
# The labels' weight together, as a share of the unlabelled rows'.
_LABEL_SHARE = 0.12
# Of the covariance, towards a sphere. At first it is all rows', which hides the classes' gaps.
_FIRST_SHRINKAGE, _SHRINKAGE = 0.7, 0.05
# The mean lead of a row's likeliest class, in logits. Gaussians' own leads are far too sure.
_USUAL_LEAD = 3.0
_LEAST_VARIANCE = 1e-6


@dataclass(frozen=True)
class Mixture(Stored):
    """Class c's log density is slope[c]·x + offset[c] + curvature[c]·|x|², with x = axes·point."""

    axes: Floats
    slope: Floats
    offset: Floats
    curvature: Floats

    def predict(self, points: Floats, threads: int) -> Floats:
        """Log probabilities, with a floor."""
        forms = self.slope, self.offset, self.curvature
        return _core.log_posteriors(points, self.axes, *forms, 0.1 / len(self.slope), threads)


def principal_axes(sample: Floats) -> Floats:
    """The leading ones, as rows, of points that are centred already."""
    sample = sample.astype(np.float64)
    spreads, axes = np.linalg.eigh(sample.T @ sample)
    count = min(_COMPONENTS, int(np.count_nonzero(spreads >= 1e-5 * spreads[-1])))
    return axes.T[-count:]


def fit_mixture(
    points: Floats, sample: Ints, axes: Floats, examples: Examples, own_spread: bool
) -> tuple[Mixture, Floats]:
    """The mixture, and the examples' predictions from runs of EM that never saw their labels.

    With `own_spread`, each class has its own multiple of the shared covariance.
    """
    unlabelled, own = points[sample] @ axes.T, points[examples.rows]
    labelled, targets, folds = own @ axes.T, examples.columns(), examples.folds(_FOLDS)
    held_out = np.zeros_like(targets)
    for fold in range(folds.max() + 1):
        seen = folds != fold
        model = _run_em(unlabelled, labelled[seen], targets[seen], axes, own_spread)
        held_out[~seen] = model.predict(own[~seen], 1)
    return _run_em(unlabelled, labelled, targets, axes, own_spread), held_out


def _run_em(
    sample: Floats, labelled: Floats, targets: Floats, axes: Floats, own_spread: bool
) -> Mixture:
    n, d = sample.shape
    counts = targets.sum(axis=0)
    pull = (targets / counts).T * ((_LABEL_SHARE * n + len(targets)) / len(counts))
    rows, scatter = np.vstack([sample, labelled]), sample.T @ sample
    columns = np.ascontiguousarray(rows.T)
    belonging = np.hstack([np.zeros((len(counts), n)), pull])
    covariance, shrinkage = scatter / n, _FIRST_SHRINKAGE
    scatter = scatter + (labelled.T * pull.sum(axis=0)) @ labelled
    spread: Floats = np.ones(len(counts))
    for turn in range(_ROUNDS + 1):
        mass = belonging.sum(axis=1)
        means = belonging @ rows / mass[:, None]
        if turn:
            covariance = (scatter - (means.T * mass) @ means) / mass.sum()
            shrinkage = _SHRINKAGE
        sphere = (shrinkage * covariance.trace() + _LEAST_VARIANCE) / d * np.eye(d)
        whiten = np.linalg.inv(np.linalg.cholesky((1 - shrinkage) * covariance + sphere))
        centres = means @ whiten.T
        squares = np.square(centres).sum(axis=1)
        distances = squares[:, None] - (2 * centres @ whiten) @ columns
        if own_spread:
            lengths = np.square(whiten @ columns).sum(axis=0)
            distances += lengths
        if own_spread and turn:
            spread = _shrunk((belonging * distances).sum(axis=1) / mass / d, mass, 5)
        elif own_spread:
            # A label is too close to a mean that it helped to make, so the centre counts too.
            both = (targets.T * (distances[:, n:] + lengths[n:])).sum(axis=1)
            spread = _shrunk(both / (2 * counts - 1) / d, counts, 2)
            spread /= spread.mean()
        offset = (np.log(mass) - d * np.log(spread)) / 2
        logs = distances[:, :n] * (-0.5 / spread)[:, None] + offset[:, None]
        logs -= logs.max(axis=0)
        chances = np.exp(np.maximum(logs, -60))
        belonging[:, :n] = chances / chances.sum(axis=0)

    lead = -np.partition(logs, -2, axis=0)[-2].mean()
    sharpness = _USUAL_LEAD / max(lead, 1e-3)
    return Mixture(
        whiten @ axes,
        centres * (sharpness / spread)[:, None],
        (offset - squares / spread / 2) * sharpness,
        -sharpness / spread / 2,
    )


def _shrunk(values: Floats, counts: Floats, doubt: float) -> Floats:
    usual = np.average(values, weights=counts)
    return (values * counts + usual * doubt) / (counts + doubt) + _LEAST_VARIANCE
