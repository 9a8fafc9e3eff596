"""How a fitted labeler scores new rows."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sigmapath._graph.geometry import Links
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats

_KEPT_BACKGROUND = 0.01


class Extension(Protocol):
    def __call__(self, links: Links, threads: int) -> Floats:
        """Scores like the training rows', for the same calibration."""


@dataclass(frozen=True)
class Balance(Stored):
    """Takes each class's background off its scores, and weighs the classes against each other."""

    offset: Floats
    class_weight: Floats

    def __call__(self, scores: Floats) -> Floats:
        balanced = scores * (1 + _KEPT_BACKGROUND)
        balanced -= np.minimum(scores, self.offset)
        balanced *= self.class_weight
        return balanced


@dataclass(frozen=True)
class NeighborMean(Stored):
    """A new row takes the weighted mean of its neighbours' scores."""

    sigma: float
    scores: Floats
    balance: Balance | None = None

    def __call__(self, links: Links, threads: int) -> Floats:
        mean = links.average(self.scores, self.sigma, threads)
        return self.balance(mean) if self.balance else mean
