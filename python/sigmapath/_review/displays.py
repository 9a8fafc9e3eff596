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

_Self = TypeVar("_Self", bound="_Display")


class _Display(ABC):
    @abstractmethod
    def _draw(self, ax: Any, **style: Any) -> None: ...

    def plot(self: _Self, ax: Any = None, **style: Any) -> _Self:
        """Draw on `ax`, or on a new figure, and set ``ax_`` and ``figure_``."""
        if ax is None:
            try:
                import matplotlib.pyplot as plt
            except ImportError as error:
                raise ImportError("plots need matplotlib: install the 'plot' extra") from error
            ax = plt.subplots(layout="constrained")[1]
        self._draw(ax, **style)
        self.ax_, self.figure_ = ax, ax.figure
        return self


class LossCurveDisplay(_Display):
    """A loss curve, with a tick at each flip and its best interval shaded."""

    def __init__(self, curve: LossCurve) -> None:
        self.curve = curve

    @classmethod
    def from_instance(
        cls, task: Instance, bounds: tuple[float, float] = (1, 7), *, ax: Any = None, **style: Any
    ) -> "LossCurveDisplay":
        return cls(task.loss_curve(bounds)).plot(ax, **style)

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
        wide = curve.bounds[1] > 10 * curve.bounds[0] > 0
        ax.set(
            xlabel="σ",
            ylabel="share of wrong predictions",
            xscale="log" if wide else "linear",
            xlim=curve.bounds,
        )
        ax.legend()


class SigmaValidationDisplay(_Display):
    """The held-out Brier score and error of each σ that a ``GraphClassifier`` tried."""

    def __init__(self, validation_curve: dict[str, Floats], sigma: float) -> None:
        self.validation_curve, self.sigma = validation_curve, sigma

    @classmethod
    def from_estimator(
        cls, model: Any, *, ax: Any = None, **style: Any
    ) -> "SigmaValidationDisplay":
        check_is_fitted(model)
        return cls(model.validation_curve_, model.sigma_).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        sigmas = self.validation_curve["sigma"]
        (self.line_,) = ax.plot(
            sigmas,
            self.validation_curve["brier"],
            **{"marker": "o", "label": "Brier score", **style},
        )
        ax.plot(sigmas, self.validation_curve["error"], "s--", label="error rate")
        ax.axvline(self.sigma, color="C2", label=f"chosen σ = {self.sigma:.3g}")
        ax.set(xlabel="σ", ylabel="on held-out labels", ylim=(0, None))
        ax.legend()


class DensityDisplay(_Display):
    """The density that an ``Exp3Set`` on an interval draws from, with a line for each k."""

    def __init__(self, densities: dict[int | None, tuple[Floats, Floats]]) -> None:
        self.densities = densities

    @classmethod
    def from_learner(cls, learner: Exp3Set, *, ax: Any = None, **style: Any) -> "DensityDisplay":
        return cls({k: learner.density_pieces(k) for k in learner._weights}).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        self.lines_ = [
            ax.stairs(heights, edges, **{"label": None if k is None else f"k = {k}", **style})
            for k, (edges, heights) in self.densities.items()
        ]
        ax.set(xlabel="σ", ylabel="density")
        if None not in self.densities:
            ax.legend()


class RegretDisplay(_Display):
    """Regret against the best fixed graph, as the rounds go by."""

    def __init__(self, regret: Floats) -> None:
        self.regret = regret

    @classmethod
    def from_history(
        cls, history: OnlineHistory, *, ax: Any = None, **style: Any
    ) -> "RegretDisplay":
        if history.regret is None:
            raise ValueError("this history has no regret: run learn_online with regret=True")
        return cls(history.regret).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        (self.line_,) = ax.plot(np.arange(1, len(self.regret) + 1), self.regret, **style)
        ax.set(xlabel="round", ylabel="total regret")
