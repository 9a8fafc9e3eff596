"""A graph with labels: scores, losses and flips as functions of σ."""

import math
from typing import Any

import numpy as np

from sigmapath._curves.piecewise import FeedbackSet, LossCurve
from sigmapath._graph.graph import NeighborGraph
from sigmapath._inputs.arguments import allow_underflow, positive, sigma_bounds, thread_count
from sigmapath._inputs.labels import UNLABELLED, Labels, decode, encode, read_labels
from sigmapath._labelers.base import (
    Harmonic,
    Labeler,
    Mincut,
    check_labeler,
    check_score_count,
    pack_labeler,
    unpack_labeler,
)
from sigmapath._storage.stored import Stored, restore
from sigmapath._types import Bools, Floats, Ints, Values

# The solver's estimate of its error must be this small, for scores that are right to 1e-6.
SCORE_TOLERANCE = 5e-8
_DERIVATIVE_TOLERANCE = 1e-12


class Instance(Stored):
    """One labelling problem, at any σ.

    Parameters
    ----------
    graph : NeighborGraph
    y : array-like of shape (n,)
        Labels. Unlabelled rows hold -1, None, NaN or ``pd.NA``.
    truth : array-like of shape (n,), optional
        The right labels, needed only for losses. The loss is the share of wrong predictions among
        the rows that ``y`` leaves unlabelled and ``truth`` does not.
    labeler : Harmonic, Delalleau or Mincut, default Harmonic()
    unlabeled : default -1
        The marker of unlabelled rows, besides None and NaN. Pass None if -1 is a class.
    n_jobs : int, optional
        Threads, as in :func:`neighbor_graph`.

    Attributes
    ----------
    classes : ndarray
        The classes, in the order of the score columns.
    unreachable : ndarray of bool
        Rows with no path to a label. They score 1/classes, stay unlabelled and count as wrong.

    Examples
    --------
    >>> from sigmapath import neighbor_graph
    >>> graph = neighbor_graph([[0], [2], [3], [4], [7]], 1, scaling=None)
    >>> task = Instance(graph, ["a", None, None, None, "b"], truth=list("aaaab"))
    >>> task.predict(1.0).tolist(), task.loss(10.0)
    (['a', 'a', 'a', 'a', 'b'], 0.3333333333333333)
    """

    def __init__(
        self,
        graph: NeighborGraph,
        y: Any,
        truth: Any = None,
        labeler: Labeler | None = None,
        *,
        unlabeled: Any = -1,
        n_jobs: int | None = None,
    ) -> None:
        if not isinstance(graph, NeighborGraph):
            raise ValueError(
                f"graph must come from neighbor_graph, not be a {type(graph).__name__}"
            )
        self.graph = graph
        self.labeler = Harmonic() if labeler is None else check_labeler(labeler)._frozen()
        self.n_jobs = n_jobs
        self._marker = unlabeled
        self._labels = read_labels(y, len(graph), unlabeled)
        check_score_count(self._labels)
        self._truth = None
        if truth is not None:
            self._truth = encode(truth, len(graph), self.classes, unlabeled, "truth")
            self._truth[self._labels.given] = UNLABELLED
        self._set_up()

    @allow_underflow
    def _set_up(self) -> None:
        self._solver = self.labeler._bind(self.graph, self._labels, self._threads)
        self._open_rows = self._solver.open_rows()

    @property
    def _threads(self) -> int:
        return thread_count(self.n_jobs)

    @property
    def classes(self) -> Values:
        return self._labels.classes

    @property
    def unreachable(self) -> Bools:
        flags = ~self._labels.given
        flags[self._open_rows] = False
        return flags

    def scores(self, sigma: float) -> Floats:
        """The (n, classes) scores, each right to 1e-6. Rows sum to 1."""
        sigma = self.graph._check_sigma(sigma)
        return self._solver.scores(sigma, SCORE_TOLERANCE, False, self._threads)[0]

    @allow_underflow
    def score_derivatives(self, sigma: float) -> Floats:
        """The derivative of :meth:`scores` with respect to σ."""
        if isinstance(self.labeler, Mincut):
            raise ValueError("Mincut's scores jump, and have no derivative")
        sigma = self.graph._check_sigma(sigma)
        slopes = self._solver.scores(sigma, _DERIVATIVE_TOLERANCE, True, self._threads)[1]
        return slopes / sigma

    def predict(self, sigma: float) -> Values:
        """Each row's label. Scores within 1e-11 tie, and the first class wins a tie."""
        return decode(self._codes(sigma), self.classes, self._marker)

    def loss(self, sigma: float) -> float:
        """The share of wrong predictions on the unlabelled rows."""
        truth, scored = self._scored_truth()
        right = np.count_nonzero(self._codes(sigma)[self._open_rows] == truth)
        return (scored - int(right)) / max(1, scored)

    def feedback_set(self, sigma: float, bounds: tuple[float, float] = (1, 7)) -> FeedbackSet:
        """The largest interval around σ, within the bounds, in which no prediction flips."""
        low, high = sigma_bounds(bounds)
        if not low <= positive(sigma, "sigma") <= high:
            raise ValueError(f"sigma={sigma!r} lies outside the bounds {bounds!r}")
        return self._trace(low, high, math.log(sigma)).piece(sigma)

    def loss_curve(self, bounds: tuple[float, float] = (1, 7)) -> LossCurve:
        """The loss at every σ within the bounds, with an edge at each flip."""
        return self._trace(*sigma_bounds(bounds), None)

    def _codes(self, sigma: float) -> Ints:
        codes = self._labels.codes.copy()
        codes[self._open_rows] = self._solver.predict(self.graph._check_sigma(sigma), self._threads)
        return codes

    def _scored_truth(self) -> tuple[Ints, int]:
        """The open rows' true classes, and the number of rows that the loss is a share of."""
        if self._truth is None:
            raise ValueError("losses need the true labels: pass truth= to Instance")
        scored = int(np.count_nonzero(self._truth != UNLABELLED))
        if not scored and not self._labels.given.all():
            raise ValueError("truth has no label for any unlabelled row")
        return self._truth[self._open_rows], scored

    def _trace(self, low: float, high: float, centre: float | None) -> LossCurve:
        truth, scored = self._scored_truth()
        self.graph._check_sigma(low)
        trace = self._solver.trace(math.log(low), math.log(high), centre, self._threads)
        right = truth[trace["point"]]
        gained = (trace["after"] == right).astype(float) - (trace["before"] == right)
        gains = np.bincount(trace["edge"] + 1, gained, len(trace["edges"]) + 1)
        wrong = scored - np.count_nonzero(trace["first"] == truth) - np.cumsum(gains)
        edges = np.concatenate([[low], np.exp(trace["edges"]).clip(low, high), [high]])
        # A flip at a bound leaves a piece of no width.
        wide = edges[:-1] < edges[1:]
        return LossCurve(
            np.append(edges[:-1][wide], high),
            wrong[wide] / max(1, scored),
            trace["solves"],
            trace["edge_error"],
            trace["score_error"],
        )

    def _pack(self) -> dict[str, Any]:
        return {
            "graph": self.graph.__getstate__(),
            "labeler": pack_labeler(self.labeler),
            "n_jobs": self.n_jobs,
            "marker": self._marker,
            "classes": self.classes,
            "codes": self._labels.codes,
            "truth": self._truth,
        }

    def _unpack(self, state: dict[str, Any]) -> None:
        self.graph = restore(NeighborGraph, state["graph"])
        self.labeler = unpack_labeler(state["labeler"])
        self.n_jobs, self._marker, self._truth = state["n_jobs"], state["marker"], state["truth"]
        self._labels = Labels(state["classes"], state["codes"])
        self._set_up()
