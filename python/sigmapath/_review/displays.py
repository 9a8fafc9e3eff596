"""Plots in scikit-learn's Display style. They need the 'plot' extra."""

from abc import ABC, abstractmethod
from typing import Any, TypeVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sigmapath._curves.instance import Instance
from sigmapath._curves.piecewise import LossCurve
from sigmapath._online.exp3set import Exp3Set
from sigmapath._online.stream import OnlineHistory
from sigmapath._types import Floats

_Self = TypeVar("_Self", bound="Display")


class Display(ABC):
    @abstractmethod
    def _draw(self, ax: Any, **style: Any) -> None: ...

    def plot(self: _Self, ax: Any = None, **style: Any) -> _Self:
        """Draw the plot, and set ``ax_`` and ``figure_``.

        Parameters
        ----------
        ax : matplotlib Axes, optional
            The default is a new figure.
        **style
            Passed to matplotlib for the main line.
        """
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError("plots need matplotlib: install the 'plot' extra") from error
            ax = plt.subplots(layout="constrained")[1]
        self._draw(ax, **style)
        self.ax_, self.figure_ = ax, ax.figure
        return self


class LossCurveDisplay(Display):
    """A loss curve, with a tick at each flip and its best interval shaded.

    Parameters
    ----------
    curve : LossCurve
        The curve to draw.
    """

    def __init__(self, curve: LossCurve) -> None:
        self.curve = curve

    @classmethod
    def from_instance(
        cls,
        task: Instance,
        bounds: tuple[float, float] | None = None,
        *,
        ax: Any = None,
        **style: Any,
    ) -> "LossCurveDisplay":
        """Compute an instance's loss curve, and draw it.

        Parameters
        ----------
        task : Instance
            The problem whose curve is drawn.
        bounds : (low, high), optional
            The range of σ. The default is the instance's own.
        ax : matplotlib Axes, optional
            The default is a new figure.
        **style
            Passed to matplotlib for the main line.
        """
        return cls(task.loss_curve() if bounds is None else task.loss_curve(bounds)).plot(
            ax, **style
        )

    def _draw(self, ax: Any, **style: Any) -> None:
        curve, best = self.curve, self.curve.best()
        self.line_ = ax.stairs(curve.losses, curve.edges, **{"baseline": None, "lw": 1.5, **style})
        flips = curve.edges[1:-1]
        ax.vlines(
            flips,
            0,
            0.03,
            transform=ax.get_xaxis_transform(),
            color="0.3",
            lw=0.6,
            label=f"{len(flips)} flips",
        )
        ax.axvspan(
            best.low,
            best.high,
            color="C2",
            alpha=0.3,
            label=f"best: σ in [{best.low:.4g}, {best.high:.4g}]",
        )
        ax.margins(y=0.08)
        _sigma_axis(ax, *curve.bounds)
        ax.set(ylabel="share of wrong predictions", xlim=curve.bounds)
        ax.legend()


class SigmaValidationDisplay(Display):
    """How held-out labels score each σ, and the prior that is added before the best is chosen.

    Parameters
    ----------
    validation_curve : dict of ndarray
        A fitted model's ``validation_curve_``.
    sigma : float
        The σ to mark.
    """

    def __init__(self, validation_curve: dict[str, Floats], sigma: float) -> None:
        self.validation_curve, self.sigma = validation_curve, sigma

    @classmethod
    def from_estimator(
        cls, model: Any, *, ax: Any = None, **style: Any
    ) -> "SigmaValidationDisplay":
        """Draw how a fitted model chose its σ.

        Parameters
        ----------
        model : GraphClassifier
            A fitted model.
        ax : matplotlib Axes, optional
            The default is a new figure.
        **style
            Passed to matplotlib for the main line.
        """
        check_is_fitted(model)
        return cls(model.validation_curve_, model.sigma_).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        curve = self.validation_curve
        sigmas, brier = curve["sigma"], curve["brier"]
        # Models stored by version 0.1.0 did not keep the prior.
        objective = curve.get("objective", brier)
        dots = {"marker": "o"} if len(sigmas) < 15 else {}
        (self.line_,) = ax.plot(sigmas, brier, **{**dots, "label": "Brier score", **style})
        ax.plot(sigmas, curve["error"], "--", color="C1", label="error rate", **dots)
        if np.any(objective > brier):
            ax.fill_between(sigmas, brier, objective, color="0.9", label="the prior's penalty")
            ax.plot(sigmas, objective, color="k", label="Brier score + penalty")
        ax.axvline(self.sigma, color="C2", label=f"chosen σ = {self.sigma:.3g}")
        if len(sigmas):
            ax.plot(self.sigma, np.interp(self.sigma, sigmas, objective), "o", color="C2")
            _sigma_axis(ax, sigmas.min(), sigmas.max())
        ax.set(xlabel="σ", ylabel="on held-out labels", ylim=(0, None))
        if len(sigmas) == 1:
            ax.set_xticks(sigmas)
        ax.legend()


class DensityDisplay(Display):
    """The density that an ``Exp3Set`` draws from: a line for each k, or a map of a flat box.

    Parameters
    ----------
    densities : dict
        For each k, or for None, the result of :meth:`Exp3Set.density_pieces` or of
        :meth:`Exp3Set.density_grid`. A map shows the sum over k.
    """

    def __init__(self, densities: dict[int | None, tuple[Floats, Floats]]) -> None:
        self.densities = densities

    @classmethod
    def from_learner(cls, learner: Exp3Set, *, ax: Any = None, **style: Any) -> "DensityDisplay":
        """Draw a learner's density as it is now.

        Parameters
        ----------
        learner : Exp3Set
            On an interval, or on a box in two dimensions.
        ax : matplotlib Axes, optional
            The default is a new figure.
        **style
            Passed to matplotlib for the lines or the map.
        """
        dimension = learner.bounds.size // 2
        if dimension > 2:
            raise ValueError(
                f"a density can be drawn in one or two dimensions, and this box has {dimension}. "
                "Plot a histogram of learner.sample() instead"
            )
        read = learner.density_pieces if dimension == 1 else learner.density_grid
        counts: list[Any] = learner.n_neighbors or [None]
        return cls({k: read(k) for k in counts}).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        edges, heights = next(iter(self.densities.values()))
        if heights.ndim == 2:
            total = np.sum([heights for _, heights in self.densities.values()], axis=0)
            self.mesh_ = ax.pcolormesh(*edges, total.T, **style)
            ax.figure.colorbar(self.mesh_, ax=ax, label="density")
            ax.set(xlabel="first parameter", ylabel="second parameter")
            return
        self.lines_ = [
            ax.stairs(heights, edges, **{"label": None if k is None else f"k = {k}", **style})
            for k, (edges, heights) in self.densities.items()
        ]
        ax.set(xlabel="σ", ylabel="density")
        if None not in self.densities:
            ax.legend()


class RegretDisplay(Display):
    """Regret against the best fixed graph, as the rounds go by.

    Parameters
    ----------
    regret : ndarray of shape (T,)
        The total after each round.
    """

    def __init__(self, regret: Floats) -> None:
        self.regret = regret

    @classmethod
    def from_history(
        cls, history: OnlineHistory, *, ax: Any = None, **style: Any
    ) -> "RegretDisplay":
        """Draw the regret of a run.

        Parameters
        ----------
        history : OnlineHistory
            From :func:`learn_online`, with ``regret=True``.
        ax : matplotlib Axes, optional
            The default is a new figure.
        **style
            Passed to matplotlib for the main line.
        """
        if history.regret is None:
            raise ValueError("this history has no regret: run learn_online with regret=True")
        return cls(history.regret).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        (self.line_,) = ax.plot(np.arange(1, len(self.regret) + 1), self.regret, **style)
        ax.set(xlabel="round", ylabel="total regret")
        ax.locator_params(axis="x", integer=True)


def _sigma_axis(ax: Any, low: float, high: float) -> None:
    """Logarithmic over a wide range, with few enough labels that none touch."""
    from matplotlib import ticker

    ax.set_xlabel("σ")
    if high > 10 * low > 0:
        ax.set_xscale("log")
        ax.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 200 * low else (1,)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.xaxis.set_minor_formatter(ticker.NullFormatter())
