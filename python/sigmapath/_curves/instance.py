"""A graph with labels: scores, losses and flips as functions of σ."""

import math
from typing import Any

import numpy as np

from sigmapath._curves.piecewise import FeedbackSet, LossCurve
from sigmapath._graph.graph import NeighborGraph
from sigmapath._inputs.arguments import allow_underflow, positive, sigma_bounds, thread_count
from sigmapath._inputs.labels import UNLABELLED, Labels, decode, encode, read_labels
from sigmapath._labelers.base import SCORE_TOLERANCE, Labeler, check_labeler
from sigmapath._labelers.harmonic import Harmonic
from sigmapath._selection.folds import KnownLabels, check_score_count
from sigmapath._storage.stored import Stored
from sigmapath._types import Bools, Floats, Ints, Values


class Instance(Stored):
    """One labelling problem, at any σ.

    Parameters
    ----------
    graph : NeighborGraph
        The edges and their lengths.
    y : array-like of shape (n,)
        Labels. Unlabelled rows hold -1, None, NaN or ``pd.NA``.
    truth : array-like of shape (n,), optional
        The right labels, needed only for losses. The loss is the share of wrong predictions among
        the rows that ``y`` leaves unlabelled and ``truth`` does not.
    labeler : Labeler, default Harmonic()
        The rule that gives the scores.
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
        self.labeler = Harmonic() if labeler is None else check_labeler(labeler).frozen()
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
        self.labeler.check(self.classes)
        known = KnownLabels.on(self.graph, self._labels)
        self._scorer = self.labeler.bind(self.graph, known, thread_count(self.n_jobs)).smooth()
        self._open_rows = self._scorer.open_rows

    @property
    def classes(self) -> Values:
        return self._labels.classes

    @property
    def unreachable(self) -> Bools:
        return ~self._scorer.reached

    @allow_underflow
    def scores(self, sigma: float) -> Floats:
        """The (n, classes) scores, each right to 1e-6. Rows sum to 1, but Poisson's are signed.

        Parameters
        ----------
        sigma : float
            The bandwidth.
        """
        return self._scorer.scores(self.graph.check_sigma(sigma), SCORE_TOLERANCE)

    @allow_underflow
    def score_derivatives(self, sigma: float) -> Floats:
        """The derivative of :meth:`scores` with respect to σ.

        It takes a second solve for Harmonic and Delalleau, and central differences otherwise.

        Parameters
        ----------
        sigma : float
            The bandwidth.
        """
        sigma = self.graph.check_sigma(sigma)
        return self._scorer.derivatives(sigma) / sigma

    def predict(self, sigma: float) -> Values:
        """Each row's label. Scores within 1e-11 tie, and the first class wins a tie.

        Parameters
        ----------
        sigma : float
            The bandwidth.
        """
        return decode(self._codes(sigma), self.classes, self._marker)

    def loss(self, sigma: float) -> float:
        """The share of wrong predictions on the unlabelled rows.

        Parameters
        ----------
        sigma : float
            The bandwidth.
        """
        truth, scored = self._scored_truth()
        right = np.count_nonzero(self._codes(sigma)[self._open_rows] == truth)
        return (scored - int(right)) / max(1, scored)

    def feedback_set(self, sigma: float, bounds: tuple[float, float] | None = None) -> FeedbackSet:
        """The largest interval around σ, within the bounds, in which no prediction flips.

        Parameters
        ----------
        sigma : float
            The bandwidth.
        bounds : (low, high), optional
            The default is ``graph.bounds``, widened to hold σ.
        """
        if bounds is None:
            low, high = self.graph.bounds
            bounds = min(low, positive(sigma, "sigma")), max(high, sigma)
        low, high = sigma_bounds(bounds)
        if not low <= positive(sigma, "sigma") <= high:
            raise ValueError(f"sigma={sigma!r} lies outside the bounds {bounds!r}")
        return self._trace(low, high, math.log(sigma)).piece(sigma)

    def loss_curve(self, bounds: tuple[float, float] | None = None) -> LossCurve:
        """The loss at every σ within the bounds, with an edge at each flip.

        Parameters
        ----------
        bounds : (low, high), optional
            The default is ``graph.bounds``: 0.1 to 3 median edges.
        """
        return self._trace(*sigma_bounds(self.graph.bounds if bounds is None else bounds), None)

    @allow_underflow
    def _codes(self, sigma: float) -> Ints:
        codes = self._labels.codes.copy()
        codes[self._open_rows] = self._scorer.predict(self.graph.check_sigma(sigma))
        return codes

    def _scored_truth(self) -> tuple[Ints, int]:
        """The open rows' true classes, and the number of rows that the loss is a share of."""
        if self._truth is None:
            raise ValueError("losses need the true labels: pass truth= to Instance")
        scored = int(np.count_nonzero(self._truth != UNLABELLED))
        if not scored and not self._labels.given.all():
            raise ValueError("truth has no label for any unlabelled row")
        return self._truth[self._open_rows], scored

    @allow_underflow
    def _trace(self, low: float, high: float, centre: float | None) -> LossCurve:
        truth, scored = self._scored_truth()
        self.graph.check_sigma(low)
        trace = self._scorer.trace(math.log(low), math.log(high), centre)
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
            "graph": self.graph,
            "labeler": self.labeler,
            "n_jobs": self.n_jobs,
            "marker": self._marker,
            "classes": self.classes,
            "codes": self._labels.codes,
            "truth": self._truth,
        }

    def _unpack(self, state: dict[str, Any]) -> None:
        self.graph, self.labeler = state["graph"], state["labeler"]
        self.n_jobs, self._marker, self._truth = state["n_jobs"], state["marker"], state["truth"]
        self._labels = Labels(state["classes"], state["codes"])
        self._set_up()
