"""The labeler interface: scores at σ, and held-out scores."""

import math
from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from joblib import parallel_config
from sklearn.base import BaseEstimator

from sigmapath import _core
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import TIE_TOLERANCE
from sigmapath._inputs.arguments import thread_count
from sigmapath._labelers.extension import Extension, NeighborMean
from sigmapath._selection.bandwidth import ValidationCurve, choose_sigma
from sigmapath._selection.folds import KnownLabels
from sigmapath._storage.stored import Stored
from sigmapath._types import Bools, Floats, Ints, Values

# The solver's estimate of its error must be this small, for scores that are right to 1e-6.
SCORE_TOLERANCE = 5e-8
_TIE = 1e-11
_DERIVATIVE_STEP = 1e-3  # in log σ
_SIGNED_CONTRAST = 4
_SAMPLED_ROWS, _SAMPLED_A_CLASS = 3000, 10


class Labeler(Stored, BaseEstimator):
    """The base of every labeler. A subclass needs only :meth:`scores`.

    If its scores are smooth in σ, it gets exact loss curves and feedback sets, and works in
    :func:`learn_graph` and :class:`GraphClassifier`.

    Attributes
    ----------
    signed : bool
        Set it to True in a subclass whose scores may be negative.
    robust_graph : bool
        Whether estimators and learners build the default rule's graph for it, with copies merged
        and hubs taken out. Otherwise they build :func:`neighbor_graph`'s.
    """

    signed: ClassVar[bool] = False
    robust_graph: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # New scores must be called, even where the parent had a quicker way to its own.
        if "scores" in vars(cls) and "bind" not in vars(cls):
            cls.bind = Labeler.bind  # type: ignore[method-assign]

    def scores(self, graph: NeighborGraph, labels: KnownLabels, sigma: float) -> Floats:
        """Every row's score for every class. The highest wins.

        Parameters
        ----------
        graph : NeighborGraph
            The edges and their lengths.
        labels : KnownLabels
            The labelled rows and their classes.
        sigma : float
            The bandwidth.

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        binds = (vars(kind).get("bind", Labeler.bind) for kind in type(self).__mro__)
        own = next((bind for bind in binds if bind is not Labeler.bind), None)
        if own is None:
            raise NotImplementedError(f"{type(self).__name__} must define scores or bind")
        return own(self, graph, labels, thread_count(None)).scores(graph.check_sigma(sigma))

    def bind(self, graph: NeighborGraph, labels: KnownLabels, threads: int) -> "Scorer":
        """Set up on one problem. Override it to share work between values of σ, or between folds.

        Parameters
        ----------
        graph : NeighborGraph
            The edges and their lengths.
        labels : KnownLabels
            The labelled rows and their classes.
        threads : int
            How many the work may use.
        """
        return _CallingScorer(self, graph, labels, threads)

    def check(self, classes: Values) -> None:
        """Raise ``ValueError`` for bad settings. Estimators call it before any long work.

        Parameters
        ----------
        classes : ndarray
            The problem's classes, in the order of the score columns.
        """

    def frozen(self) -> "Labeler":
        """A copy that sets up the same way every time."""
        return deepcopy(self)


@dataclass(frozen=True)
class HeldOut:
    scores: Floats  # for each label, without its own fold: shares that sum to 1, or zeros
    sample: Floats | None = None  # if it came for free: the shares at the scorer's `sample`
    kept: Floats | None = None  # for each label: the part of each class's mass outside its fold

    def levelled(self) -> Floats:
        """With the classes' masses as they are under all the labels, so that one balance fits."""
        return self.scores if self.kept is None else normalized(self.scores / self.kept.clip(0.3))


@dataclass(frozen=True)
class Solution:
    """What an estimator needs at its chosen σ. All scores are shares that sum to 1."""

    scores: Floats
    held_out: Floats
    extension: Extension
    graph_share: float = 1.0  # of the answer; the rest comes from models of the features
    column_weights: Floats | None = None  # of a learned metric


class Scorer(ABC):
    """A labeler on one graph with one set of labels."""

    def __init__(
        self, labeler: Labeler, graph: NeighborGraph, labels: KnownLabels, threads: int
    ) -> None:
        self.labeler, self.graph, self.labels, self.threads = labeler, graph, labels, threads

    @abstractmethod
    def scores(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        """The labeler's own scores, for every row."""

    @cached_property
    def open_rows(self) -> Ints:
        """The unlabelled rows that get a prediction."""
        component = _core.Components(self.graph.edges).groups()
        reached = np.isin(component, component[self.labels.rows])
        reached[self.labels.rows] = False
        return np.flatnonzero(reached)

    @cached_property
    def reached(self) -> Bools:
        flags = np.zeros(len(self.graph), dtype=bool)
        flags[self.open_rows] = flags[self.labels.rows] = True
        return flags

    @cached_property
    def sample(self) -> Ints:
        """A fair sample of the rows whose component has a label of its own."""
        order, component = self.graph.random_order, self.graph.component
        fair = self.reached & np.isin(component, component[self.labels.rows])
        return order[fair[order]][: max(_SAMPLED_ROWS, _SAMPLED_A_CLASS * len(self.labels.classes))]

    def shares(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        """Scores in the same order that are not negative, sum to 1, and are as smooth in σ."""
        scores = self.scores(sigma, tolerance)
        return squashed(scores, self.open_rows) if self.labeler.signed else normalized(scores)

    def prepare(self, sigmas: list[float]) -> None:  # noqa: B027
        """A chance to start on these values side by side, before they are asked for."""

    def held_out(self, sigma: float) -> HeldOut:
        labels = self.labels
        scores = np.zeros((len(labels.rows), len(labels.classes)))
        for hidden, scorer in self._folds:
            rows = labels.rows[hidden]
            scores[hidden] = scorer.shares(sigma, SCORE_TOLERANCE)[rows]
            scores[hidden] *= scorer.reached[rows, None]
        return HeldOut(scores)

    def choose_sigma(self) -> tuple[float, ValidationCurve | None]:
        def held_out(sigmas: list[float]) -> list[Floats]:
            self.prepare(sigmas)
            return [self.held_out(sigma).scores for sigma in sigmas]

        return choose_sigma(self.graph, self.labels, held_out)

    def solve(self, sigma: float) -> Solution:
        self.prepare([sigma])
        scores = self.shares(sigma)
        # Exact ties survive calibration, after which the first class wins them.
        top = scores.max(axis=1, keepdims=True)
        np.copyto(scores, top, where=scores >= top - _TIE)
        return Solution(scores, self.held_out(sigma).scores, NeighborMean(sigma, scores))

    def smooth(self) -> "Scorer":
        """A scorer that is analytic in σ. One that makes choices at each σ freezes them here."""
        return self

    def derivatives(self, sigma: float) -> Floats:
        """Of the scores, with respect to log σ."""
        near, far = (
            self.scores(sigma * math.exp(step)) - self.scores(sigma * math.exp(-step))
            for step in (_DERIVATIVE_STEP, 2 * _DERIVATIVE_STEP)
        )
        return (8 * near - far) / (12 * _DERIVATIVE_STEP)

    def predict(self, sigma: float) -> Ints:
        """The open rows' classes."""
        core, threads = self.in_core()
        return core.predict(sigma, threads)

    def trace(self, low: float, high: float, centre: float | None) -> "_core.Trace":
        """The flips of the open rows between two values of log σ."""
        core, threads = self.in_core()
        return core.trace(low, high, centre, threads)

    def in_core(self) -> tuple[_core.Labeler, int]:
        """What gives the core this scorer's predictions, and how many threads may share it."""
        # One thread calls back, so a labeler need not be safe to share.
        return _core.CallbackLabeler(self.shares, self.open_rows, len(self.labels.classes)), 1

    @cached_property
    def _folds(self) -> list[tuple[Bools, "Scorer"]]:
        labels = self.labels
        folds = [labels.predictable & (labels.folds == fold) for fold in range(labels.n_folds)]
        return [(hidden, self._without(hidden)) for hidden in folds if hidden.any()]

    def _without(self, hidden: Bools) -> "Scorer":
        return self.labeler.bind(self.graph, self.labels.without(hidden), self.threads)

    def _with_unreached(self, scores: Floats) -> Floats:
        """In place: rows that no label reaches favour no class."""
        scores[~self.reached] = 0 if self.labeler.signed else 1 / scores.shape[1]
        return scores


class CoreScorer(Scorer):
    """A scorer whose scores come from the core, which then needs no calls back."""

    core: _core.Labeler

    @cached_property
    def open_rows(self) -> Ints:
        return self.core.open_rows()

    def scores(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        return self.core.scores(sigma, tolerance, False, self.threads)[0]

    def shares(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        return self.scores(sigma, tolerance)

    def derivatives(self, sigma: float) -> Floats:
        return self.core.scores(sigma, 1e-12, True, self.threads)[1]

    def in_core(self) -> tuple[_core.Labeler, int]:
        return self.core, self.threads


class _CallingScorer(Scorer):
    def scores(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        with parallel_config(n_jobs=self.threads):
            scores = np.array(self.labeler.scores(self.graph, self.labels, sigma), dtype=np.float64)
        name, shape = type(self.labeler).__name__, (len(self.graph), len(self.labels.classes))
        if scores.shape != shape or not np.isfinite(scores[self.reached]).all():
            raise ValueError(
                f"{name}.scores must be finite and of shape {shape}, at sigma={sigma:g}"
            )
        self._with_unreached(scores)
        if not self.labeler.signed and scores.min() < -1e-6 * scores.max():
            raise ValueError(f"{name} gave negative scores: set signed = True in its class")
        return scores


def check_labeler(labeler: Any) -> Labeler:
    if not isinstance(labeler, Labeler):
        raise ValueError(f"labeler must be a Labeler, such as Harmonic(), not {labeler!r}")
    return labeler


def normalized(scores: Floats) -> Floats:
    """In place: rows that sum to 1, or zeros."""
    np.maximum(scores, 0, out=scores)
    scores /= scores.sum(axis=1, keepdims=True).clip(1e-300)
    return scores


def squashed(scores: Floats, typical: Ints) -> Floats:
    """A softmax of signed scores, on the scale of the `typical` rows and of each row itself."""
    scores = scores / (np.abs(scores).max() or 1)
    squares = np.square(scores).sum(axis=1, keepdims=True)
    usual = squares[typical].mean() if typical.size else 0
    return normalized(np.exp(_SIGNED_CONTRAST * scores / np.sqrt(squares + usual + 1e-300)))
