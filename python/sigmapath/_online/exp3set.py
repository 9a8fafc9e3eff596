"""The approximate continuous Exp3-Set learner. It knows only sets and their losses."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from sigmapath._curves.piecewise import FeedbackSet, LossCurve
from sigmapath._inputs.arguments import (
    allow_underflow,
    generator,
    neighbor_counts,
    positive,
    whole_number,
)
from sigmapath._online.weights import Boxes, Line, draw_index
from sigmapath._storage.stored import Stored, restore
from sigmapath._types import Floats, Seed

# The adaptive step is _COMPLEXITY / (_FIRST_GAP + the mixability gaps so far).
_COMPLEXITY = 5.0
_FIRST_GAP = 0.25
# It falls only in notches, because each change reweighs every piece.
_NOTCH = 0.95
# The baseline is at most this over the root of the round, which keeps its total bias O(√T).
_BASELINE_CAP = 10.0
_LEAST_PROBABILITY = 1e-200


class Exp3Set(Stored):
    """Learns a parameter online from piecewise-constant losses, with exact weights and no grid.

    Parameters
    ----------
    bounds : (low, high), or a sequence of such pairs for a box
    n_neighbors : iterable of int, optional
        Learn k together with the parameter. :meth:`sample` then returns ``(k, sigma)``.
    step_size : "auto" or float
        A number is the paper's λ. "auto" is the AdaHedge rule of de Rooij, van Erven, Grünwald and
        Koolen (2014), which needs no horizon, and it judges a set's loss against the mean so far.
        docs/online.md states its guarantee.
    random_state : int, optional

    Attributes
    ----------
    step : float
        The step size now in use.
    n_rounds : int

    Examples
    --------
    >>> learner = Exp3Set(bounds=(0, 2), step_size=0.5)
    >>> learner.update(FeedbackSet(0, 1, loss=1))   # weight exp(-0.5 · 1 / 0.5) on [0, 1)
    >>> round(learner.density(1.5) / learner.density(0.5), 5)
    2.71828
    """

    def __init__(
        self,
        bounds: Any = (1, 7),
        *,
        n_neighbors: Iterable[int] | None = None,
        step_size: float | str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.bounds: Floats = np.array(bounds, dtype=np.float64)
        if self.bounds.ndim not in (1, 2) or self.bounds.shape[-1] != 2 or not self.bounds.size:
            raise ValueError(f"bounds must be (low, high) or a sequence of such, not {bounds!r}")
        low, high = self._corners
        if not np.all((low < high) & (np.abs(self.bounds).max() < 1e150)):
            raise ValueError(f"bounds must be finite, with low < high, not {bounds!r}")
        self.n_neighbors = None if n_neighbors is None else neighbor_counts(n_neighbors)
        self.step_size = step_size
        self.step = (
            _COMPLEXITY / _FIRST_GAP if step_size == "auto" else positive(step_size, "step_size")
        )
        self.n_rounds = 0
        self._gap = _FIRST_GAP
        self._set_losses = 0.0
        self._rng = generator(random_state)
        self._last_k: int | None = None
        self._weights: dict[int | None, Any] = {
            k: Line(low[0], high[0]) if len(low) == 1 else Boxes(low, high) for k in self._keys
        }

    @property
    def _keys(self) -> list[Any]:
        return self.n_neighbors if self.n_neighbors else [None]

    @property
    def _corners(self) -> Floats:
        return self.bounds.reshape(-1, 2).T

    @allow_underflow
    def sample(self) -> Any:
        """Draw a parameter: a float, an array for a box, or ``(k, parameter)``."""
        if self.n_neighbors:
            self._last_k = self.n_neighbors[
                draw_index(np.cumsum(list(self._shares().values())), self._rng)
            ]
        point = self._weights[self._last_k].draw(self.step, self._rng)
        parameter = float(point[0]) if self.bounds.ndim == 1 else point
        return (self._last_k, parameter) if self.n_neighbors else parameter

    @allow_underflow
    def density(self, parameter: Any, n_neighbors: int | None = None) -> float:
        """The density that :meth:`sample` draws from, at one parameter."""
        weights = self._weights[self._check_k(n_neighbors)]
        point = self._check_point(parameter, "the parameter")
        log_total = np.logaddexp.reduce([w.log_total(self.step) for w in self._weights.values()])
        return math.exp(weights.log_weight(self.step, point) - log_total)

    @allow_underflow
    def density_pieces(self, n_neighbors: int | None = None) -> tuple[Floats, Floats]:
        """On an interval, the density's M + 1 edges and M values."""
        k = self._check_k(n_neighbors)
        edges, losses = self._line(k).pieces()
        heights = np.exp(self.step * (losses.min() - losses))
        return edges, heights * (self._shares()[k] / (heights * np.diff(edges)).sum())

    @allow_underflow
    def update(
        self,
        feedback: FeedbackSet | LossCurve | Mapping[int, LossCurve],
        n_neighbors: int | None = None,
    ) -> None:
        """Learn from one round. Bad feedback raises ``ValueError`` and changes nothing.

        Parameters
        ----------
        feedback : FeedbackSet, LossCurve or mapping from every k to its LossCurve
            A set is the paper's semi-bandit round. A curve for each k is full information.
        n_neighbors : int, optional
            The k that a single set or curve belongs to. The default is the k last sampled.
        """
        if isinstance(feedback, Mapping):
            if set(feedback) != set(self._weights):
                raise ValueError(f"feedback must hold a curve for each k in {self.n_neighbors}")
            chances, losses = self._add_curves(feedback)
        else:
            k = self._check_k(self._last_k if n_neighbors is None else n_neighbors)
            if isinstance(feedback, FeedbackSet):
                chances, losses = self._add_set(feedback, k)
            else:
                chances, losses = self._add_curves({k: feedback})
        self.n_rounds += 1
        if self.step_size == "auto":
            self._adapt(chances, losses)

    def _add_set(self, piece: FeedbackSet, k: int | None) -> tuple[Floats, Floats]:
        low, high = (self._check_point(end, "a feedback set") for end in (piece.low, piece.high))
        if not np.all(low < high):
            raise ValueError(f"a feedback set must have low < high, not {piece}")
        if not (isinstance(piece.loss, Real) and 0 <= piece.loss <= 1):
            raise ValueError(f"a loss must lie in [0, 1], not {piece.loss!r}")
        chance = self._weights[k].probability(self.step, low, high) * self._shares()[k]
        estimate = (piece.loss - self._baseline()) / max(chance, _LEAST_PROBABILITY)
        if estimate < 0:
            # Damped, or one lucky draw of a tiny set would hand it all the weight.
            estimate = -math.log1p(-self.step * estimate) / self.step
        self._set_losses += float(piece.loss)
        if estimate:
            self._weights[k].add_set(low, high, estimate)
        return np.array([chance]), np.array([estimate])

    def _baseline(self) -> float:
        """Judging a set against the mean loss, not against 0, removes most of the variance."""
        if self.step_size != "auto" or not self.n_rounds:
            return 0.0
        return min(self._set_losses / self.n_rounds, _BASELINE_CAP / math.sqrt(self.n_rounds))

    def _add_curves(self, curves: Mapping[Any, LossCurve]) -> tuple[Floats, Floats]:
        for k, curve in curves.items():
            self._check_curve(curve, k)
        shares = self._shares()
        seen = (
            1
            if len(curves) == len(shares)
            else max(sum(shares[k] for k in curves), _LEAST_PROBABILITY)
        )
        chances = [
            shares[k] * self._line(k).probabilities(self.step, c.edges) for k, c in curves.items()
        ]
        for k, curve in curves.items():
            self._line(k).add_curve(curve.edges, curve.losses / seen)
        return np.concatenate(chances), np.concatenate([c.losses for c in curves.values()]) / seen

    def _adapt(self, chances: Floats, losses: Floats) -> None:
        """Adds the mixability gap: the expected loss less the mix loss. Unseen sets lost 0."""
        unseen = 1 - chances.sum()
        if unseen > 1e-12:
            chances, losses = np.append(chances, unseen), np.append(losses, 0)
        if chances.any():
            chances, losses = chances[chances > 0], losses[chances > 0]
            excess = losses - losses.min()
            mix = -math.log(chances @ np.exp(-self.step * excess)) / self.step
            self._gap += max(0.0, float(chances @ excess) - mix)
        if _COMPLEXITY / self._gap < _NOTCH * self.step:
            self.step = _COMPLEXITY / self._gap

    def _shares(self) -> dict[int | None, float]:
        """The probability of each k."""
        if not self.n_neighbors:
            return {None: 1.0}
        totals = np.array([weights.log_total(self.step) for weights in self._weights.values()])
        shares = np.exp(totals - totals.max())
        return dict(zip(self._weights, shares / shares.sum(), strict=True))

    def _line(self, k: int | None) -> Line:
        if not isinstance(line := self._weights[k], Line):
            raise ValueError("curves need an interval: a box takes FeedbackSets")
        return line

    def _check_k(self, k: int | None) -> int | None:
        if k not in self._weights:
            raise ValueError(f"n_neighbors={k!r} is not among this learner's: {self.n_neighbors}")
        return k

    def _check_point(self, value: Any, what: str) -> Floats:
        point, (low, high) = np.array(value, dtype=np.float64, ndmin=1), self._corners
        if point.shape != low.shape or not np.all((low <= point) & (point <= high)):
            raise ValueError(f"{what} must lie within the bounds {self.bounds.tolist()}: {value!r}")
        return point

    def _check_curve(self, curve: Any, k: int | None) -> None:
        if not isinstance(curve, LossCurve):
            raise ValueError(f"feedback must be a FeedbackSet or a LossCurve, not {curve!r}")
        self._line(k)
        curve._check()
        if list(curve.bounds) != self.bounds.ravel().tolist():
            raise ValueError(f"the curve's bounds {curve.bounds} must be {self.bounds.tolist()}")
        if not np.all((curve.losses >= 0) & (curve.losses <= 1)):
            raise ValueError("every loss of the curve must lie in [0, 1]")

    def _pack(self) -> dict[str, Any]:
        weights = [weights.__getstate__() for weights in self._weights.values()]
        return {**vars(self), "_weights": weights, "_rng": self._rng.bit_generator.state}

    def _unpack(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._rng = np.random.default_rng()
        self._rng.bit_generator.state = state["_rng"]
        kind = Line if self.bounds.size == 2 else Boxes
        self._weights = {
            k: restore(kind, part) for k, part in zip(self._keys, state["_weights"], strict=True)
        }


def epsilon_for_horizon(
    horizon: int, *, beta: float = 0.5, beta_prime: float = 0.5, dimension: int = 1
) -> float:
    """The largest ε under which the regret bound Õ(√(dMT) + T^(1 − min(β, β′))) holds.

    It is the volume of a ball of radius T^(−β), times T^(−β′). The bound also needs γ ≤ T^(−β′).

    Examples
    --------
    >>> round(epsilon_for_horizon(10_000), 12)
    0.0002
    """
    rounds, d = whole_number(horizon, "horizon"), whole_number(dimension, "dimension")
    log_ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
    exponent = d * positive(beta, "beta") + positive(beta_prime, "beta_prime")
    return math.exp(log_ball - exponent * math.log(rounds))
