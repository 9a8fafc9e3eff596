"""Exact piecewise-constant weights exp(−step · loss), held as losses so that none underflows."""

import math
from typing import Any

import numpy as np

from sigmapath import _core
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

_Steps = tuple[Floats, Floats]  # M + 1 edges and M values


def _sum(base: _Steps, other: _Steps) -> _Steps:
    """Two step functions on one interval, added. Fast when `other` has few pieces."""
    (edges, values), (other_edges, other_values) = base, other
    at = np.searchsorted(edges, other_edges)
    new = edges[at] != other_edges
    values = np.insert(values, at[new], values[at[new] - 1])
    at_after = at + np.cumsum(new) - new
    return np.insert(edges, at[new], other_edges[new]), values + np.repeat(
        other_values, np.diff(at_after)
    )


def draw_index(cumulative: Floats, rng: np.random.Generator) -> int:
    return int(np.searchsorted(cumulative, rng.random() * cumulative[-1], "right"))


class Line(Stored):
    """Weights on an interval.

    Every curve brings dozens of edges, so recent curves wait in a small function of their own, and
    the large one is rebuilt only now and then. A round then costs about the root of its size.
    """

    def __init__(self, low: float, high: float) -> None:
        self.base: _Steps = np.array([low, high]), np.zeros(1)
        self.recent: _Steps = np.array([low, high]), np.zeros(1)
        self.step = math.nan
        self._mass: Floats | None = None

    def pieces(self) -> _Steps:
        return _sum(self.base, self.recent)

    def add_curve(self, edges: Floats, losses: Floats) -> None:
        self.recent = _sum(self.recent, (edges, losses))
        self._mass = None
        if len(self.recent[0]) ** 2 > 16 * len(edges) * len(self.base[0]):
            self._rebuild(self.recent)

    def add_set(self, low: Floats, high: Floats, loss: float) -> None:
        ends = self.base[0][[0, -1]]
        edges = np.unique([ends[0], low[0], high[0], ends[1]])
        self.base = _sum(self.base, (edges, loss * (edges[:-1] == low[0])))
        self.step = math.nan

    def log_total(self, step: float) -> float:
        self._weigh(step)
        return self._log_total

    def probability(self, step: float, low: Floats, high: Floats) -> float:
        """Summed directly, to full relative precision."""
        if self.recent[1].any():
            self._rebuild(self.recent)
        self._weigh(step)
        edges = self.base[0]
        first, last = np.searchsorted(edges, low[0], "right") - 1, np.searchsorted(edges, high[0])
        widths = np.diff(edges[first : last + 1].clip(low[0], high[0]))
        return float((widths * self._height[first:last]).sum() / self._cumulative[-1])

    def probabilities(self, step: float, edges: Floats) -> Floats:
        """Of each piece of a partition, to about 1e-12."""
        mass, starts = self._weigh(step), self.recent[0]
        piece = np.searchsorted(starts[1:-1], edges, "right")
        inside = self._below(edges) - self._below(starts[piece])
        return np.diff(mass[piece] + inside * self._factor[piece]).clip(0) / mass[-1]

    def log_weight(self, step: float, point: Floats) -> float:
        return -step * sum(
            float(values[np.searchsorted(edges[1:-1], point[0], "right")])
            for edges, values in (self.base, self.recent)
        )

    def draw(self, step: float, rng: np.random.Generator) -> Floats:
        piece = draw_index(self._weigh(step)[1:], rng)
        ends = self.recent[0][piece : piece + 2]
        below, above = self._below(ends)
        target = min(below + rng.random() * (above - below), np.nextafter(above, 0))
        i = int(np.searchsorted(self._cumulative, target, "right")) - 1
        low, high = self.base[0][i : i + 2].clip(*ends)
        return np.array([min(rng.uniform(low, high), max(low, np.nextafter(high, -np.inf)))])

    def _rebuild(self, recent: _Steps) -> None:
        self.base = _sum(self.base, recent)
        self.recent = recent[0][[0, -1]], np.zeros(1)
        self.step = math.nan

    def _below(self, points: Floats) -> Floats:
        """The base's weight to the left of each point."""
        i: Ints = np.searchsorted(self.base[0][1:-1], points, "right")
        return self._cumulative[i] + (points - self.base[0][i]) * self._height[i]

    def _weigh(self, step: float) -> Floats:
        """The weight to the left of each recent edge, up to a common factor."""
        if step != self.step:
            edges, losses = self.base
            self.step, self._least, self._mass = step, losses.min(), None
            self._height = np.exp(step * (self._least - losses))
            self._cumulative = np.zeros(len(edges))
            np.cumsum(np.diff(edges) * self._height, out=self._cumulative[1:])
        if self._mass is None:
            edges, losses = self.recent
            self._factor = np.exp(step * (losses.min() - losses))
            mass = np.append(0, np.cumsum(np.diff(self._below(edges)).clip(0) * self._factor))
            if mass[-1] < 1e-4 * self._cumulative[-1]:
                # The weight has moved to where the base's running sum is mostly rounding.
                self._rebuild(self.recent)
                return self._weigh(step)
            self._mass = mass
            self._log_total = math.log(mass[-1]) - step * float(self._least + losses.min())
        return self._mass

    def _pack(self) -> dict[str, Any]:
        return {"base": self.base, "recent": self.recent}

    def _unpack(self, state: dict[str, Any]) -> None:
        self.base, self.recent, self.step = state["base"], state["recent"], math.nan


class Boxes(Stored):
    """Weights on a box: cells that partition it, and the sets whose losses were added to theirs.

    The core's tree over them can have as many as T^d leaves, so it is built again and not stored.
    """

    def __init__(self, low: Floats, high: Floats) -> None:
        sets = np.empty((0, 2 * len(low) + 1))
        self._unpack({"low": low[None], "high": high[None], "losses": np.zeros(1), "sets": sets})

    def add_set(self, low: Floats, high: Floats, loss: float) -> None:
        box = np.r_[low, high]
        self._tree.add(box[None], np.array([loss]))
        self._sets.append(np.append(box, loss))

    def log_total(self, step: float) -> float:
        return float(self._tree.log_masses(step, self._whole[None])[0])

    def probability(self, step: float, low: Floats, high: Floats) -> float:
        return float(self.probabilities(step, np.r_[low, high][None])[0])

    def probabilities(self, step: float, boxes: Floats) -> Floats:
        """Of each row of `boxes`, which holds the lower bounds and then the upper ones."""
        return np.exp(np.minimum(self._tree.log_masses(step, boxes) - self.log_total(step), 0))

    def log_weight(self, step: float, point: Floats) -> float:
        inside = np.minimum(point, np.nextafter(self._whole[len(point) :], -np.inf))
        return -step * self._tree.loss_at(inside)

    def draw(self, step: float, rng: np.random.Generator) -> Floats:
        low, high = self._tree.leaf_at(step, rng.random()).reshape(2, -1)
        return rng.uniform(low, high)

    def _pack(self) -> dict[str, Any]:
        sets = np.reshape(self._sets, (-1, len(self._whole) + 1))
        return {"low": self.low, "high": self.high, "losses": self.losses, "sets": sets}

    def _unpack(self, state: dict[str, Any]) -> None:
        self.low, self.high, self.losses = state["low"], state["high"], state["losses"]
        self._whole = np.r_[self.low.min(axis=0), self.high.max(axis=0)]
        sets = state["sets"]
        self._sets = list(sets)
        self._tree = _core.BoxWeights(np.hstack([self.low, self.high]), self.losses)
        self._tree.add(sets[:, :-1], sets[:, -1])
