"""Chooses σ from a continuous curve: the Chebyshev interpolant of the held-out scores in log σ."""

import math
from collections.abc import Callable

import numpy as np

from sigmapath import _core
from sigmapath._graph.graph import NeighborGraph
from sigmapath._selection.calibration import brier_score, enough_labels, lowest_point
from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Floats, Ints

# The standard deviation of the prior on log σ, which is centred on the graph's usual σ.
_PRIOR_SPREAD = 0.3
# Panels lie side by side in log σ, the first around the usual σ. While the best σ is at an end,
# the next panel is added, for as many more solves as the degree.
_DEGREE, _PANEL_WIDTH, _LOWEST_PANEL, _HIGHEST_PANEL = 2, 0.8, -1, 2
# On a large graph, so few labels hardly move σ from its prior, and the search is most of the work.
_MANY_ROWS, _MOST_ROWS_A_LABEL = 200_000, 2000
_READINGS = 8  # of each panel's interpolant

ValidationCurve = dict[str, Floats]


def choose_sigma(
    graph: NeighborGraph, labels: KnownLabels, held_out: Callable[[list[float]], list[Floats]]
) -> tuple[float, ValidationCurve | None]:
    """Minimises the Brier score plus the prior's penalty. An error count would tie on few labels.

    There is no curve if too few labels can be held out, or if σ changes no weight against another.
    """
    judged, usual, lengths = _judged(labels), graph.usual_sigma, graph.edges.data
    too_few = not judged.size or len(graph) > max(_MANY_ROWS, _MOST_ROWS_A_LABEL * len(labels.rows))
    if too_few or not lengths.size or lengths.min() == lengths.max():
        return usual, None
    roots: dict[float, Floats] = {}  # square roots interpolate well, and square to no negatives

    def sigma_at(offset: float) -> float:
        return max(usual * math.exp(offset), graph.least_sigma)

    def read(panel: int, offsets: Floats) -> ValidationCurve:
        points = (_PANEL_WIDTH * (panel + _core.chebyshev_points(_DEGREE) / 2)).round(12).tolist()
        if new := [point for point in points if point not in roots]:
            for point, scores in zip(new, held_out([*map(sigma_at, new)]), strict=True):
                roots[point] = np.sqrt(scores[judged])
        weights = _core.chebyshev_weights(_DEGREE, 2 * (offsets / _PANEL_WIDTH - panel))
        scores = np.einsum("sp,plc->slc", weights, [roots[point] for point in points]).clip(0) ** 2
        sigmas = np.array([*map(sigma_at, offsets)])
        return _assess(scores, labels.codes[judged], sigmas, usual)

    def grid(panel: int) -> Floats:
        return _PANEL_WIDTH * (panel + np.linspace(-0.5, 0.5, _READINGS + 1))

    low = high = 0
    curve = read(0, grid(0))
    while True:
        best = int(curve["objective"].argmin())
        if best == 0 and low > _LOWEST_PANEL:
            low -= 1
            curve = _inserted(curve, 0, read(low, grid(low)[:-1]))
        elif best == len(curve["sigma"]) - 1 and high < _HIGHEST_PANEL:
            high += 1
            curve = _inserted(curve, best + 1, read(high, grid(high)[1:]))
        else:
            break
    offsets = np.linspace(grid(low)[0], grid(high)[-1], len(curve["sigma"]))
    offset = lowest_point(offsets, curve["objective"])[0]
    between = read(min(max(round(offset / _PANEL_WIDTH), low), high), np.array([offset]))
    if between["objective"][0] < curve["objective"][best] - 1e-12:
        curve = _inserted(curve, int(np.searchsorted(offsets, offset)), between)
    return float(curve["sigma"][curve["objective"].argmin()]), curve


def single_point(
    graph: NeighborGraph, labels: KnownLabels, sigma: float, held_out: Floats
) -> ValidationCurve:
    """The curve of a σ that was not searched for."""
    judged = _judged(labels)
    truth = labels.codes[judged]
    return _assess(held_out[None, judged], truth, np.array([sigma]), graph.usual_sigma)


def _judged(labels: KnownLabels) -> Ints:
    return np.flatnonzero(labels.predictable)[: enough_labels(len(labels.classes))]


def _assess(scores: Floats, truth: Ints, sigmas: Floats, usual: float) -> ValidationCurve:
    count = len(truth) or math.nan
    brier = brier_score(scores, truth)
    penalty = ((np.log(sigmas) - math.log(usual)) / _PRIOR_SPREAD) ** 2 / 2
    return {
        "sigma": sigmas,
        "brier": brier / count,
        "error": (scores.argmax(axis=2) != truth).sum(axis=1) / count,
        "objective": (brier + penalty) / count,
    }


def _inserted(curve: ValidationCurve, at: int, part: ValidationCurve) -> ValidationCurve:
    return {name: np.insert(values, at, part[name]) for name, values in curve.items()}
