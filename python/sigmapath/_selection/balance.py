"""Weighs the classes against each other. Label counts say little about class sizes.

With few labels, a harmonic column is mostly a constant, set by where its labels lie. So take off
each column's floor, give the columns equal mass, and then lean towards the classes' sizes.
"""

import numpy as np

from sigmapath import _core
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.rule import RULE
from sigmapath._inputs.labels import UNLABELLED, Labels
from sigmapath._selection.calibration import Calibration, lifted, unbalanced
from sigmapath._types import Floats, Ints

_MATCHING_ROUNDS = 30
_LEANING_ROUNDS = 4
_CUT_SIGMA = 0.5  # in median edges
# Cuts this small are all clean.
_NEGLIGIBLE_CUT = 1e-9


class Balances:
    """The ways to balance the scores of the `reached` rows, which have a path to a label."""

    def __init__(self, scores: Floats, reached: Ints | slice, labels: Labels) -> None:
        self._scores, self._reached, self._labels = scores[reached], reached, labels
        self._per_class = float(labels.counts.mean())
        rank = int(RULE.floor_quantile * (len(self._scores) - 1))
        columns = np.array(self._scores.T, order="C")
        columns.partition(rank, axis=1)
        self._floor = columns[:, rank].copy()
        self._lifted = lifted(self._scores, self._floor)
        self._equal_mass = 1 / self._lifted.mean(axis=0)

    def matching(self, prior: Floats) -> Calibration:
        """The classes get these shares of the rows."""
        gain = self._equal_mass
        for turn in range(_MATCHING_ROUNDS):
            gain = gain * (len(self._scores) * prior / self._sizes(gain)) ** (1 / (2 + turn))
        return Calibration(self._floor, gain / gain.max())

    def usual(self) -> Calibration:
        """Leans towards the sizes that equal masses imply, and further with more labels."""
        trust = self._per_class / (self._per_class + RULE.size_trust)
        return self._faded(self._equal_mass * self._sizes(self._equal_mass) ** trust)

    def cleanest(self, graph: NeighborGraph) -> Calibration:
        """Of balances from equal masses to none, the one whose labels cut the graph least.

        A wrong balance gives a rare class a slice of a common one, and that cuts many edges.
        """
        classes = len(self._floor)
        gains = [self._equal_mass]
        for _ in range(_LEANING_ROUNDS):
            gains.append(self._equal_mass * self._sizes(gains[-1]))
        faded = [self.usual(), *map(self._faded, [*gains, np.ones(classes)])]
        options = [*faded, unbalanced(classes)]
        labellings = np.full((len(graph), len(options)), UNLABELLED, dtype=np.int32)
        shared = lifted(self._scores, faded[0].floor)
        for column, option in enumerate(faded):
            labellings[self._reached, column] = (shared * option.gain).argmax(axis=1)
        labellings[self._reached, -1] = self._scores.argmax(axis=1)
        given = self._labels.given
        labellings[given] = self._labels.codes[given, None]
        sigma = _CUT_SIGMA * graph.median_distance
        cuts = _core.normalized_cuts(graph._edges, sigma, labellings, classes) + _NEGLIGIBLE_CUT
        cuts[1:] *= RULE.rival_handicap
        return options[int(cuts.argmin())]

    def _sizes(self, gain: Floats) -> Ints:
        return np.bincount((self._lifted * gain).argmax(axis=1), minlength=len(gain)).clip(1)

    def _faded(self, gain: Floats) -> Calibration:
        strength = 1 / (1 + self._per_class / RULE.balance_fade)
        return Calibration(self._floor * strength, (gain / gain.max()) ** strength)
