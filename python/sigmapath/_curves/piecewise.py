"""Piecewise-constant losses: one piece, and a whole curve."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints


@dataclass(frozen=True)
class FeedbackSet(Stored):
    """A set of parameters that share one loss.

    Parameters
    ----------
    low, high : float, or sequences of d floats for a box
        The set's ends.
    loss : float
        The loss throughout it.
    """

    low: Any
    high: Any
    loss: float


class LossCurve(Stored):
    """A loss that is constant on each piece ``[edges[i], edges[i + 1])``.

    Call it with values of σ to read their losses.

    Parameters
    ----------
    edges : ndarray of shape (M + 1,)
        The bounds, and every σ between them where a prediction flips.
    losses : ndarray of shape (M,)
        The loss on each piece.
    n_solves : int
        The linear solves or minimum cuts that the curve took.
    edge_error : float
        An estimate of the largest relative error of an edge.
    score_error : float
        The largest error of an interpolated score, measured against further solves.
    """

    def __init__(
        self,
        edges: Any,
        losses: Any,
        n_solves: int = 0,
        edge_error: float = 0.0,
        score_error: float = 0.0,
    ) -> None:
        self.edges: Floats = np.array(edges, dtype=np.float64)
        self.losses: Floats = np.array(losses, dtype=np.float64)
        self.n_solves = n_solves
        self.edge_error = edge_error
        self.score_error = score_error
        self.check()

    def check(self) -> None:
        """Raise ``ValueError`` unless the edges and losses make a curve."""
        if (
            self.losses.ndim != 1
            or self.edges.shape != (self.losses.size + 1,)
            or not self.losses.size
        ):
            raise ValueError("a curve needs M ≥ 1 losses and M + 1 edges")
        if not (np.all(self.edges[:-1] < self.edges[1:]) and np.isfinite(self.edges).all()):
            raise ValueError("a curve's edges must be finite and increasing")
        if not np.isfinite(self.losses).all():
            raise ValueError("a curve's losses must be finite")

    def __repr__(self) -> str:
        return f"<LossCurve: {len(self.losses)} pieces on {self.bounds}, best {self.best()}>"

    def __call__(self, sigma: Any) -> Any:
        """The losses at these values.

        Parameters
        ----------
        sigma : float or array-like
            Within the bounds.
        """
        return self.losses[self._find(sigma)]

    @property
    def bounds(self) -> tuple[float, float]:
        return float(self.edges[0]), float(self.edges[-1])

    def piece(self, sigma: float) -> FeedbackSet:
        """The piece that holds σ.

        Parameters
        ----------
        sigma : float
            A value within the curve's bounds.
        """
        return self._piece(int(self._find(sigma)))

    def best(self) -> FeedbackSet:
        """The piece of least loss, and the widest of those that tie."""
        tied = self.losses <= self.losses.min() + 1e-12
        return self._piece(int(np.argmax(np.diff(self.edges) * tied)))

    @staticmethod
    def mean(curves: "Sequence[LossCurve]") -> "LossCurve":
        """The exact mean of curves that share their bounds.

        Parameters
        ----------
        curves : sequence of LossCurve
            One or more.
        """
        if len({curve.bounds for curve in curves}) != 1:
            raise ValueError("the mean needs one or more curves with the same bounds")
        starts, at = np.unique(
            np.concatenate([curve.edges[:-1] for curve in curves]), return_inverse=True
        )
        jumps = np.concatenate([np.diff(curve.losses, prepend=0) for curve in curves])
        # The running sum rounds, and must not leave the range of the losses.
        losses = np.concatenate([curve.losses for curve in curves])
        return LossCurve(
            np.append(starts, curves[0].edges[-1]),
            np.clip(np.cumsum(np.bincount(at, jumps / len(curves))), losses.min(), losses.max()),
            sum(curve.n_solves for curve in curves),
            max(curve.edge_error for curve in curves),
            max(curve.score_error for curve in curves),
        )

    def _piece(self, i: int) -> FeedbackSet:
        return FeedbackSet(float(self.edges[i]), float(self.edges[i + 1]), float(self.losses[i]))

    def _find(self, sigma: Any) -> Ints:
        sigma = np.asarray(sigma)
        if not np.all((self.edges[0] <= sigma) & (sigma <= self.edges[-1])):
            raise ValueError(f"sigma must lie within the curve's bounds {self.bounds}")
        return np.searchsorted(self.edges[1:-1], sigma, "right")
