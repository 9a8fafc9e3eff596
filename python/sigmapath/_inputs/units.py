"""Decides, without labels, whether numeric columns are in different units.

Unequal spreads alone do not show it. Pixels, counts and principal components have them too, and
there the spread says how much a column matters. So columns are in different units if a few of them
would drown the rest, and the matrix has none of the marks of those three, nor of a scaler.
"""

import numpy as np

from sigmapath._types import Floats

_GLANCED_ROWS = 400
_STEPS = 16
# This share of the rows at each end of a column may be wild, and is not heeded.
_WILD = 0.03
_LEVELS = np.r_[0, _WILD, (np.arange(_STEPS) + 0.5) / _STEPS, 1 - _WILD, 1]
# A column this many times narrower than another adds under 1% to squared distances.
_DROWNED = 10
# Columns whose levels lie this many spreads apart hardly measure one thing.
_APART = 6
_FEW_COLUMNS, _MANY_COLUMNS = 6, 32


def in_different_units(X: Floats) -> bool:
    """A sample settles the clear cases. All rows settle the rest, so their order cannot matter."""
    if len(X) > 2 * _GLANCED_ROWS:
        rows = np.random.default_rng(0).choice(len(X), _GLANCED_ROWS, replace=False)
        if not _differ(X[np.sort(rows)], strictness=0.7):
            return False
    return _differ(X, strictness=1)


def _differ(X: Floats, strictness: float) -> bool:
    quantiles, spread = _summarize(X)
    varies = spread > 0
    if varies.sum() < 2 or len(X) < _STEPS // 2:
        return False
    quantiles, spread = quantiles[:, varies] / spread.max(), spread[varies] / spread.max()
    steps = np.diff(quantiles[2:-2], axis=0)
    # Clusters far apart widen a column without changing its unit. They widen only a few steps.
    usual_step = np.ma.median(np.ma.masked_equal(steps, 0), axis=0).filled(np.inf)
    ratio = min(_ratio(spread), _ratio(np.minimum(spread, usual_step * _STEPS / 2.5)))
    apart = np.ptp(np.median(quantiles, axis=0)) > _APART * strictness
    if ratio <= (2 if apart else _DROWNED) * strictness:
        return False
    sharing = np.sum(spread**2) ** 2 / np.sum(spread**4)  # how many columns make up a distance
    if sharing * strictness >= max(10, len(spread) / 4):
        return False
    return not (
        _were_scaled(X[:, np.flatnonzero(varies)[np.argsort(spread)[-2:]]])
        or _are_counts(quantiles, spread, X)
        or _are_components(quantiles, spread, X)
    )


def _summarize(X: Floats) -> tuple[Floats, Floats]:
    """Each column's quantiles, and its standard deviation without its wildest values."""
    places = np.round(_LEVELS * (len(X) - 1)).astype(int)
    places[[1, -2]] = np.clip(places[[1, -2]], min(1, len(X) - 1), max(len(X) - 2, 0))
    quantiles, spreads = [], []
    width = 1 + 2**22 // len(X)
    for begin in range(0, X.shape[1], width):
        block = np.array(X[:, begin : begin + width].T, np.float64, order="C")
        block.sort()
        quantiles.append(block[:, places].T)
        low, high = block[:, places[[1]]], block[:, places[[-2]]]
        span = np.where(high > low, high - low, 1)
        spreads.append(span[:, 0] * np.std((np.clip(block, low, high) - low) / span, axis=1))
    return np.hstack(quantiles), np.concatenate(spreads)


def _ratio(spread: Floats) -> float:
    return float(spread.max() / np.quantile(spread, 0.1, method="lower"))


def _were_scaled(widest: Floats) -> bool:
    """Two columns of mean zero and equal variance show that someone has weighed the columns."""
    unit = widest.astype(np.float64) / np.abs(widest).max()
    first, second = unit.std(axis=0)
    return bool(max(abs(first - second), *np.abs(unit.mean(axis=0))) < 1e-4 * first)


def _are_counts(quantiles: Floats, spread: Floats, X: Floats) -> bool:
    """Counts and intensities start from a common zero, and their spreads form an unbroken range."""
    from_zero = max(np.mean(lowest == lowest.min()) for lowest in quantiles[:2])
    wider_half = np.sort(spread)[(len(spread) - 1) // 2 :]
    if np.any(wider_half[1:] > 8 * wider_half[:-1]):
        return False
    if len(spread) >= _MANY_COLUMNS:
        return bool(from_zero >= 0.5)
    if from_zero < 0.9:
        return False
    # A few columns from zero are counts only if they all move in steps of one size.
    ticks = np.array([np.diff(np.unique(column)).min(initial=np.inf) for column in X.T])
    ticks = ticks[np.isfinite(ticks)]
    return bool(ticks.max() < 1.001 * ticks.min())


def _are_components(quantiles: Floats, spread: Floats, X: Floats) -> bool:
    """Principal components come widest first, and all but perhaps the first lie around zero."""
    if X.shape[1] < _FEW_COLUMNS:
        # A few columns may be in that order by chance, but are not uncorrelated by chance.
        varied = X[:, np.ptp(X, axis=0) > 0]
        correlations = np.corrcoef(varied / np.ptp(varied, axis=0), rowvar=False)
        return bool(np.abs(np.triu(correlations, 1)).max() < 1e-4)
    centred = (quantiles[1, 1:] < 0) & (quantiles[-2, 1:] > 0)
    # Those beyond the data's rank hold only rounding.
    real = spread > 1e-6
    widest_yet = np.maximum.accumulate(spread[::-1])[::-1]
    # Components fitted to other rows are only roughly in order, but far more so than by chance.
    trend = np.corrcoef(np.argsort(-spread, kind="stable"), np.arange(len(spread)))[0, 1]
    in_order = np.all((widest_yet <= 1.5 * spread)[real]) or trend * np.sqrt(len(spread)) > 3.5
    return bool(in_order and centred[real[1:]].sum() >= 0.9 * max(1, real[1:].sum()))
