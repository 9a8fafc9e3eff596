"""Scores at trial values of σ, each with scores for labels that were held out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from sigmapath import _core
from sigmapath._curves.instance import SCORE_TOLERANCE
from sigmapath._graph.graph import NeighborGraph
from sigmapath._inputs.labels import UNLABELLED, Labels
from sigmapath._labelers import base as _labelers
from sigmapath._labelers.base import Labeler, Mincut
from sigmapath._selection.balance import Balances
from sigmapath._selection.calibration import Calibration, unbalanced
from sigmapath._types import Bools, Floats, Ints

_TRIAL_TOLERANCE = 1e-2
# Small problems can afford more folds, which come closer to leaving out one label.
_FEWEST_FOLDS, _MOST_FOLDS, _AFFORDABLE_SCORES = 3, 8, 200_000
_REFITTED_FOLDS = 5


@dataclass(frozen=True)
class Trial:
    sigma: float
    held_out: Floats  # a row for each labelled point
    calibration: Calibration
    scores: Floats | None  # for every point, if the trial already has them to full accuracy


class Trials(ABC):
    def __init__(self, graph: NeighborGraph, labels: Labels, folds: int, threads: int) -> None:
        self._graph, self.labels, self.threads = graph, labels, threads
        self.rows = np.flatnonzero(labels.given)
        self.truth = labels.codes[self.rows]
        self.folds = min(folds, int(labels.counts.max()))
        # Folds follow the graph, not the order of the rows, so shuffling rows changes nothing.
        own = graph._edges[self.rows]
        order = np.lexsort((own.sum(axis=1), self.truth))
        self.rank = np.empty(len(order), dtype=np.intp)
        self.rank[order] = np.arange(len(order)) - np.searchsorted(
            self.truth[order], self.truth[order]
        )
        # A class's only label cannot be predicted from the others.
        self.usable: Bools = labels.counts[self.truth] > 1

    @abstractmethod
    def run(self, sigmas: list[float]) -> list[Trial]: ...

    @abstractmethod
    def finish(self, trial: Trial) -> tuple[Floats, Calibration]:
        """The final scores, and their calibration before sharpening."""

    @abstractmethod
    def open_rows(self) -> Ints: ...


class BalancedTrials(Trials):
    """The default labeler. One solve gives the scores and every fold."""

    def __init__(
        self, graph: NeighborGraph, labels: Labels, prior: Floats | None, threads: int
    ) -> None:
        classes = len(labels.classes)
        affordable = _AFFORDABLE_SCORES // (len(graph) * classes)
        super().__init__(graph, labels, min(max(affordable, _FEWEST_FOLDS), _MOST_FOLDS), threads)
        column = labels.codes.copy()
        column[self.rows] = self.truth * self.folds + self.rank % self.folds
        self._prior = prior
        self._solver = _core.FoldedHarmonic(
            graph._edges, column, classes, self.folds, _labelers.ALLOW_EXACT_ELIMINATION
        )
        self._reached = (
            np.union1d(self.rows, self.open_rows())
            if len(self.rows) + len(self.open_rows()) < len(graph)
            else slice(None)
        )

    def run(self, sigmas: list[float]) -> list[Trial]:
        solved = self._solver.solve(sigmas, _TRIAL_TOLERANCE, True, self.threads)
        return [
            Trial(
                sigma,
                held / held.sum(axis=1, keepdims=True).clip(1e-300),
                self._balance(scores),
                scores if exact else None,
            )
            for sigma, (scores, held, exact) in zip(sigmas, solved, strict=True)
        ]

    def finish(self, trial: Trial) -> tuple[Floats, Calibration]:
        scores = trial.scores
        if scores is None:
            scores = self._solver.solve([trial.sigma], SCORE_TOLERANCE, False, self.threads)[0][0]
        if self._prior is not None:
            return scores, self._balance(scores)
        return scores, Balances(scores, self._reached, self.labels).cleanest(self._graph)

    def open_rows(self) -> Ints:
        return self._solver.open_rows()

    def _balance(self, scores: Floats) -> Calibration:
        balances = Balances(scores, self._reached, self.labels)
        return balances.usual() if self._prior is None else balances.matching(self._prior)


class RefittedTrials(Trials):
    """Any labeler, solved again with each fold hidden."""

    def __init__(
        self, graph: NeighborGraph, labels: Labels, labeler: Labeler, threads: int
    ) -> None:
        super().__init__(graph, labels, _REFITTED_FOLDS, threads)
        self._labeler = labeler._frozen()
        self._solver = self._labeler._bind(graph, labels, threads)
        self._calibration = unbalanced(len(labels.classes))

    def run(self, sigmas: list[float]) -> list[Trial]:
        held = np.zeros((len(sigmas), len(self.rows), len(self.labels.classes)))
        for fold in np.unique(self.rank[self.usable] % self.folds):
            hidden = self.usable & (self.rank % self.folds == fold)
            codes = self.labels.codes.copy()
            codes[self.rows[hidden]] = UNLABELLED
            solver = self._labeler._bind(
                self._graph, replace(self.labels, codes=codes), self.threads
            )
            for i, sigma in enumerate(sigmas):
                held[i, hidden] = self._scores(solver, sigma)[self.rows[hidden]]
        return [
            Trial(sigma, rows, self._calibration, None)
            for sigma, rows in zip(sigmas, held, strict=True)
        ]

    def finish(self, trial: Trial) -> tuple[Floats, Calibration]:
        return self._scores(self._solver, trial.sigma), self._calibration

    def open_rows(self) -> Ints:
        return self._solver.open_rows()

    def _scores(self, solver: _core.Labeler, sigma: float) -> Floats:
        scores = solver.scores(sigma, SCORE_TOLERANCE, False, self.threads)[0]
        # No power softens ones and zeros.
        return scores + 0.25 if isinstance(self._labeler, Mincut) else scores
