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
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Seed

# The adaptive step is _COMPLEXITY / (_FIRST_GAP + the mixability gaps so far).
_COMPLEXITY = 5.0
_FIRST_GAP = 0.25
# It falls only in notches, because each change reweighs every piece.
_NOTCH = 0.95
# The baseline is at most this over the root of the round, which keeps its total bias O(√T).
_BASELINE_CAP = 10.0
# And it lies a share of this over the root below the mean. Otherwise a set that is merely better
# than the early draws would cost nothing, and the learner would never look further.
_OPTIMISM = 2.0
_LEAST_PROBABILITY = 1e-200
_LOCALLY_SCALED = 0.1, 3


class Exp3Set(Stored):
    """Learns a parameter online from piecewise-constant losses, with exact weights and no grid.

    Parameters
    ----------
    bounds : (low, high), or a sequence of such pairs for a box, optional
        By default, :func:`learn_online` takes them from the first data set's graph, and
        :meth:`update` from the first curve. Until then they are (0.1, 3), which suits a locally
        scaled graph. Feedback is cut or stretched to default bounds, but must fit given ones.
    n_neighbors : iterable of int, optional
        Learn k together with the parameter. :meth:`sample` then returns ``(k, sigma)``.
    step_size : "auto" or float
        A number is the paper's λ. "auto" is the AdaHedge rule of de Rooij, van Erven, Grünwald and
        Koolen (2014), which needs no horizon, and it judges a set's loss against the mean so far.
        The manual's page on learning a graph states its guarantee.
    random_state : int, optional
        Seeds the draws.

    Attributes
    ----------
    step : float
        The step size now in use.
    n_rounds : int
    bounds : ndarray of shape (2,) or (d, 2)
        The interval to learn on.

    Examples
    --------
    >>> learner = Exp3Set(bounds=(0, 2), step_size=0.5)
    >>> learner.update(FeedbackSet(0, 1, loss=1))   # weight exp(-0.5 · 1 / 0.5) on [0, 1)
    >>> round(learner.density(1.5) / learner.density(0.5), 5)
    2.71828
    """

    def __init__(
        self,
        bounds: Any = None,
        *,
        n_neighbors: Iterable[int] | None = None,
        step_size: float | str = "auto",
        random_state: Seed = None,
    ) -> None:
        self.bounds_given = bounds is not None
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
        self._start(_LOCALLY_SCALED if bounds is None else bounds)

    @property
    def awaits_bounds(self) -> bool:
        """Whether no bounds were given, and no round has been played."""
        return not self.bounds_given and not self.n_rounds

    def set_bounds(self, bounds: tuple[float, float]) -> None:
        """Choose the default bounds, while :attr:`awaits_bounds` holds.

        Parameters
        ----------
        bounds : (low, high)
            The interval to learn on.
        """
        if not self.awaits_bounds or np.shape(bounds) != (2,):
            raise ValueError("only a new learner without bounds can be given one interval")
        self._start(bounds)

    def _start(self, bounds: Any) -> None:
        limits = np.array(bounds, dtype=np.float64)
        if limits.ndim not in (1, 2) or limits.shape[-1] != 2 or not limits.size:
            raise ValueError(f"bounds must be (low, high) or a sequence of such, not {bounds!r}")
        low, high = limits.reshape(-1, 2).T
        if not np.all((low < high) & (np.abs(limits).max() < 1e150)):
            raise ValueError(f"bounds must be finite, with low < high, not {bounds!r}")
        self.bounds: Floats = limits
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
        """The density that :meth:`sample` draws from, at one parameter.

        Parameters
        ----------
        parameter : float, or sequence of d floats for a box
            A point within the bounds.
        n_neighbors : int, optional
            Which k, if the learner has several.
        """
        weights = self._weights[self._check_k(n_neighbors)]
        point = self._check_point(parameter, "the parameter")
        log_total = np.logaddexp.reduce([w.log_total(self.step) for w in self._weights.values()])
        return math.exp(weights.log_weight(self.step, point) - log_total)

    @allow_underflow
    def density_pieces(self, n_neighbors: int | None = None) -> tuple[Floats, Floats]:
        """On an interval, the density's M + 1 edges and M values.

        Parameters
        ----------
        n_neighbors : int, optional
            Which k, if the learner has several.
        """
        k = self._check_k(n_neighbors)
        edges, losses = self._line(k).pieces()
        heights = np.exp(self.step * (losses.min() - losses))
        return edges, heights * (self._shares()[k] / (heights * np.diff(edges)).sum())

    @allow_underflow
    def density_grid(
        self, n_neighbors: int | None = None, *, resolution: int = 100
    ) -> tuple[Floats, Floats]:
        """On a box in two dimensions, the edges along each, and the mean density of each square.

        Parameters
        ----------
        n_neighbors : int, optional
            Which k, if the learner has several.
        resolution : int
            The number of squares along each side.
        """
        if self.bounds.shape != (2, 2):
            raise ValueError(f"a grid needs a box in two dimensions, not {self.bounds.size // 2}")
        k, side = self._check_k(n_neighbors), whole_number(resolution, "resolution")
        edges = np.linspace(self.bounds[:, 0], self.bounds[:, 1], side + 1, axis=1)
        corners = np.stack(np.meshgrid(*edges, indexing="ij"), axis=-1)
        squares = np.concatenate([corners[:-1, :-1], corners[1:, 1:]], axis=-1).reshape(-1, 4)
        chances = self._weights[k].probabilities(self.step, squares) * self._shares()[k]
        return edges, chances.reshape(side, side) / np.outer(*np.diff(edges))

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
        ends = [piece.low, piece.high]
        if not self.bounds_given:
            ends = [np.clip(end, *self.bounds) for end in ends]
        low, high = (self._check_point(end, "a feedback set") for end in ends)
        if not np.all(low < high):
            raise ValueError(
                f"a feedback set must have low < high within {self.bounds.tolist()}, not {piece}"
            )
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
        root = math.sqrt(self.n_rounds)
        mean = min(self._set_losses / self.n_rounds, _BASELINE_CAP / root)
        return mean * max(0.0, 1 - _OPTIMISM / root)

    def _add_curves(self, curves: Mapping[Any, LossCurve]) -> tuple[Floats, Floats]:
        for k, curve in curves.items():
            self._check_curve(curve, k)
        if self.awaits_bounds:
            self.set_bounds(next(iter(curves.values())).bounds)
        curves = {k: _fitted_to(self.bounds.ravel(), curve) for k, curve in curves.items()}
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
            raise ValueError("curves and pieces need an interval: a box takes FeedbackSets")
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
        curve.check()
        if self.bounds_given and list(curve.bounds) != self.bounds.ravel().tolist():
            raise ValueError(f"the curve's bounds {curve.bounds} must be {self.bounds.tolist()}")
        if not np.all((curve.losses >= 0) & (curve.losses <= 1)):
            raise ValueError("every loss of the curve must lie in [0, 1]")

    def _pack(self) -> dict[str, Any]:
        state = {name.removeprefix("_"): value for name, value in vars(self).items()}
        generator = state.pop("rng").bit_generator.state
        return state | {"weights": list(self._weights.values()), "generator": generator}

    def _unpack(self, state: dict[str, Any]) -> None:
        self._gap, self._set_losses = state.pop("gap"), state.pop("set_losses")
        self._last_k, weights = state.pop("last_k"), state.pop("weights")
        self._rng = np.random.default_rng()
        self._rng.bit_generator.state = state.pop("generator")
        vars(self).update(state)
        self._weights = dict(zip(self._keys, weights, strict=True))


def _fitted_to(bounds: Floats, curve: LossCurve) -> LossCurve:
    """The curve cut to the bounds, or with its end pieces stretched to them."""
    low, high = bounds
    if curve.bounds == (low, high):
        return curve
    flips = curve.edges[1:-1]
    edges = np.r_[low, flips[(low < flips) & (flips < high)], high]
    return LossCurve(edges, curve(edges[:-1].clip(*curve.bounds)))


def epsilon_for_horizon(
    horizon: int, *, beta: float = 0.5, beta_prime: float = 0.5, dimension: int = 1
) -> float:
    """The largest ε under which the regret bound Õ(√(dMT) + T^(1 − min(β, β′))) holds.

    It is the volume of a ball of radius T^(−β), times T^(−β′). The bound also needs γ ≤ T^(−β′).

    Parameters
    ----------
    horizon : int
        T, the number of rounds.
    beta : float
        β, how dispersed the jumps of the losses are.
    beta_prime : float
        β′, how fast the error of the feedback falls with T.
    dimension : int
        d, the number of parameters.

    Examples
    --------
    >>> round(epsilon_for_horizon(10_000), 12)
    0.0002
    """
    rounds, d = whole_number(horizon, "horizon"), whole_number(dimension, "dimension")
    log_ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
    exponent = d * positive(beta, "beta") + positive(beta_prime, "beta_prime")
    return math.exp(log_ball - exponent * math.log(rounds))
