"""Chooses σ from the given labels alone, and reports on the choice."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.rule import RULE
from sigmapath._selection.calibration import Spread, best_power, brier_by_power
from sigmapath._selection.trials import Trial, Trials
from sigmapath._types import Floats, Ints

# Trial j is the usual σ times _RATIO^j. While the best is at an end, the search moves outwards
# from it, two trials at a time so that they can run side by side.
_RATIO = 1.3
_FIRST_TRIALS = [-1, 0]
_LOWEST, _HIGHEST = -5, 8
# Past this many held-out scores, more hardly move the choice.
_ENOUGH_SCORES = 30_000
# A label is suspect if another class is this many times as likely without it.
_SUSPECT_ODDS = 4


@dataclass(frozen=True)
class Tuned:
    spread: Spread
    validation_curve: dict[str, Floats]
    accuracy: float
    suspects: Ints


def tune(graph: NeighborGraph, trials: Trials, sigma: float | None) -> Tuned:
    judge = _Judge(trials)
    if sigma is None:
        chosen, tried = _search(graph, trials, judge)
    else:
        tried = trials.run([graph._check_sigma(sigma)])
        chosen = tried[0]
    scores, calibration = trials.finish(chosen)

    # Weigh each held-out label by its class's share of the rows over its share of the labels.
    classes = scores.shape[1]
    sizes = np.bincount(calibration.balanced(scores).argmax(axis=1), minlength=classes).clip(1)
    weights = (sizes / trials.labels.counts)[trials.truth] * (len(trials.truth) / sizes.sum())
    held = calibration.balanced(chosen.held_out)
    power = best_power(held[judge.rows], trials.truth[judge.rows], weights[judge.rows])
    calibration = replace(calibration, power=power)

    usable = trials.usable
    right = held.argmax(axis=1) == trials.truth
    chances = calibration.probabilities(chosen.held_out)
    odds = chances[np.arange(len(right)), trials.truth] / chances.max(axis=1)
    suspects = np.flatnonzero(usable & (odds * _SUSPECT_ODDS < 1))
    return Tuned(
        Spread(chosen.sigma, scores, calibration, own=scores),
        judge.curve(tried),
        float(np.average(right[usable], weights=weights[usable])) if usable.any() else math.nan,
        trials.rows[suspects[np.argsort(odds[suspects], kind="stable")]],
    )


def _search(graph: NeighborGraph, trials: Trials, judge: "_Judge") -> tuple[Trial, list[Trial]]:
    tried: dict[int, Trial] = {}
    cost: dict[int, float] = {}
    wanted = _FIRST_TRIALS if judge.rows.size else [0]
    usual = (
        RULE.usual_sigma * graph.median_distance / max(1, len(graph) / 3000) ** RULE.sigma_decline
    )
    while True:
        sigmas = [max(usual * _RATIO**j, graph._least_sigma) for j in wanted]
        for j, trial in zip(wanted, trials.run(sigmas), strict=True):
            tried[j] = trial
            cost[j] = judge.brier(trial) + (j * math.log(_RATIO) / RULE.sigma_spread) ** 2 / 2
        best = min(cost, key=cost.__getitem__)
        step = (best == max(tried)) - (best == min(tried))
        wanted = [j for j in (best + step, best + 2 * step) if step and _LOWEST <= j <= _HIGHEST]
        if not wanted:
            return tried[best], [tried[j] for j in sorted(tried)]


class _Judge:
    """Scores trials on the held-out labels. An error count would tie and mislead on so few."""

    def __init__(self, trials: Trials) -> None:
        stride = 1 + len(trials.rows) * len(trials.labels.classes) // _ENOUGH_SCORES
        self.rows = np.flatnonzero(trials.usable & (trials.rank // trials.folds % stride == 0))
        self._truth = trials.truth[self.rows]
        self._briers: dict[float, float] = {}

    def brier(self, trial: Trial) -> float:
        """The sum over the labels, at the trial's own best power."""
        if trial.sigma not in self._briers:
            by_power = brier_by_power(self._balanced(trial), self._truth, np.ones(len(self.rows)))
            self._briers[trial.sigma] = float(by_power.min())
        return self._briers[trial.sigma]

    def curve(self, tried: list[Trial]) -> dict[str, Floats]:
        count = len(self.rows) or math.nan
        wrong = [np.sum(self._balanced(trial).argmax(axis=1) != self._truth) for trial in tried]
        return {
            "sigma": np.array([trial.sigma for trial in tried]),
            "brier": np.array([self.brier(trial) / count for trial in tried]),
            "error": np.array([int(errors) / count for errors in wrong]),
        }

    def _balanced(self, trial: Trial) -> Floats:
        return trial.calibration.balanced(trial.held_out[self.rows])
