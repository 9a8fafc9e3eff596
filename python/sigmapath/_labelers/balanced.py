"""Weighs the classes against each other. Label counts say little about class sizes.

With few labels, a harmonic column is mostly a constant, set by where its labels lie. So take off
each column's background, give the columns equal mass, and then lean towards the classes' sizes.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sigmapath import _core
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import TIE_TOLERANCE
from sigmapath._inputs.progress import step_done
from sigmapath._labelers.base import HeldOut, Labeler, Scorer, Solution, normalized, squashed
from sigmapath._labelers.extension import Balance, NeighborMean
from sigmapath._labelers.harmonic import Harmonic
from sigmapath._selection.bandwidth import ValidationCurve
from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Floats, Ints, Values

_TOLERANCE = 1e-5  # relative to each class's mean score
_LEANING_ROUNDS = 4
_TUNED_CLASSES, _MANY_SCORES = 10, 500_000
_CUT_SIGMA = 1.5  # over the usual σ
_NEGLIGIBLE_CUT = 1e-9  # cuts this small are all clean


@dataclass(repr=False)
class Balanced(Labeler):
    """Another labeler's scores, with the classes balanced. It is the default rule's graph part.

    Parameters
    ----------
    labeler : Labeler, default Harmonic()
        The rule that gives the scores.
    background : float
        The quantile of a class's scores that is taken off them.
    size_trust : float
        The labels a class at which the estimated class sizes get half their weight.
    fade : float
        The labels a class at which balancing has faded by half. With many, plain scores are good.
    rival_handicap : float
        Another balance replaces the usual one if its labels cut the graph less by this factor.
    """

    labeler: Labeler = field(default_factory=Harmonic)
    background: float = 0.05
    size_trust: float = 2.0
    fade: float = 60.0
    rival_handicap: float = 1.1

    robust_graph = True

    def check(self, classes: Values) -> None:
        self.labeler.check(classes)

    def bind(self, graph: NeighborGraph, labels: KnownLabels, threads: int) -> Scorer:
        return _BalancedScorer(self, self.labeler.bind(graph, labels, threads))


class _BalancedScorer(Scorer):
    def __init__(self, settings: Balanced, inner: Scorer) -> None:
        super().__init__(settings, inner.graph, inner.labels, inner.threads)
        self.settings, self.inner = settings, inner
        self._per_class = float(inner.labels.counts.mean())
        self.strength = 1 / (1 + (self._per_class / settings.fade) ** 2)

    @cached_property
    def open_rows(self) -> Ints:
        return self.inner.open_rows

    def scores(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        plain = self.inner.shares(sigma, tolerance)
        return normalized(self.cleanest(plain)(plain))

    def prepare(self, sigmas: list[float]) -> None:
        self.inner.prepare(sigmas)

    def held_out(self, sigma: float) -> HeldOut:
        held = self.inner.held_out(sigma)
        sample = self.inner.shares(sigma)[self.inner.sample] if held.sample is None else held.sample
        balance = next(iter(self._balances(sample, 1)))
        return HeldOut(normalized(balance(held.levelled())), normalized(balance(sample)))

    def choose_sigma(self) -> tuple[float, ValidationCurve | None]:
        classes = len(self.labels.classes)
        many = classes > 2 * _TUNED_CLASSES and len(self.graph) * classes > _MANY_SCORES
        # A prior names the classes, so they cannot be merged.
        if many and getattr(self.settings.labeler, "class_prior", None) is None:
            # The best σ follows the graph more than the classes, whose number sets the cost.
            fewer = self.labels.merged(_TUNED_CLASSES)
            return self.labeler.bind(self.graph, fewer, self.threads).choose_sigma()
        return super().choose_sigma()

    def solve(self, sigma: float) -> Solution:
        self.prepare([sigma])
        step_done()
        held, plain = self.inner.held_out(sigma).levelled(), self.inner.shares(sigma, _TOLERANCE)
        self.prepare([])
        step_done()
        balance = self.cleanest(plain)
        step_done()
        extension = NeighborMean(sigma, plain, balance)
        return Solution(normalized(balance(plain)), normalized(balance(held)), extension)

    def smooth(self) -> Scorer:
        return _FrozenBalance(self)

    def cleanest(self, plain: Floats) -> Balance:
        """Of balances from equal masses to none, the one whose labels cut the graph least.

        A wrong balance gives a rare class a slice of a common one, and that cuts many edges.
        """
        graph, classes = self.graph, plain.shape[1]
        options = self._balances(plain[self.inner.sample], _LEANING_ROUNDS)
        options.append(Balance(np.zeros(classes), np.ones(classes)))
        lifted = Balance(options[0].offset, np.ones(classes))(plain)
        labellings = np.empty((len(graph), len(options)), dtype=np.int32)
        for column, option in enumerate(options[:-1]):
            labellings[:, column] = (lifted * option.class_weight).argmax(axis=1)
        labellings[:, -1] = plain.argmax(axis=1)
        labellings[self.labels.rows] = self.labels.by_row()[self.labels.rows, None]
        labellings[~self.reached] = -1
        weights = graph.weights(_CUT_SIGMA * graph.usual_sigma)
        cuts = _core.normalized_cuts(weights, labellings, classes, self.threads) + _NEGLIGIBLE_CUT
        cuts[1:] *= self.settings.rival_handicap
        return options[int(cuts.argmin())]

    def _balances(self, sample: Floats, rounds: int) -> list[Balance]:
        """The usual balance, which leans further with more labels, and then its rivals."""
        classes = sample.shape[1]
        rank = int(self.settings.background * (len(sample) - 1))
        offset = np.partition(sample, rank, axis=0)[rank]
        lifted = Balance(offset, np.ones(classes))(sample)
        weights = [1 / lifted.mean(axis=0).clip(1e-100)]
        for _ in range(rounds):
            sizes = np.bincount((lifted * weights[-1]).argmax(axis=1), minlength=classes)
            weights.append(weights[0] * sizes.clip(1))
        trust = self._per_class / (self._per_class + self.settings.size_trust)
        usual = weights[0] * (weights[1] / weights[0]) ** trust
        return [
            Balance(offset * self.strength, (weight / weight.max()) ** self.strength)
            for weight in (usual, *weights, np.ones(classes))
        ]


class _FrozenBalance(Scorer):
    """The balance chosen at the usual σ, carried to other σ by statistics that are analytic."""

    def __init__(self, free: _BalancedScorer) -> None:
        super().__init__(free.labeler, free.graph, free.labels, free.threads)
        inner = free.inner.smooth()
        plain, sample = inner.shares(free.graph.usual_sigma), inner.sample
        balance = free.cleanest(plain)
        count = 1 + int(2 * free.settings.background * (len(sample) - 1))
        source, self.threads = inner.in_core()
        self._core = _core.Balanced(
            source,
            plain,
            sample,
            sample[np.argsort(plain[sample], axis=0, kind="stable")[:count]],
            balance.offset.tolist(),
            balance.class_weight.tolist(),
            free.strength if np.ptp(balance.class_weight) else 0,
        )

    @cached_property
    def open_rows(self) -> Ints:
        return self._core.open_rows()

    def scores(self, sigma: float, tolerance: float = TIE_TOLERANCE) -> Floats:
        return squashed(self._core.signed_scores(sigma, tolerance, self.threads), self.open_rows)

    def in_core(self) -> tuple[_core.Labeler, int]:
        return self._core, self.threads
