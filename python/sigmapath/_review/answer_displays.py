"""Plots of a classifier's answers. They need the 'plot' extra."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from sigmapath._inputs.arguments import allow_underflow, thread_count, whole_number
from sigmapath._labelers.default import feature_space
from sigmapath._review.audit import Certificate
from sigmapath._review.displays import Display
from sigmapath._review.ranking import ranked_answers
from sigmapath._review.report import short_name
from sigmapath._review.start import walk_coordinates
from sigmapath._types import Bools, Floats, Ints, Values

_NAMED_CLASSES = 12
_COLORS = (
    *("#1f77b4", "#ff7f0e", "#2ca02c", "#d62728", "#9467bd", "#8c564b"),
    *("#e377c2", "#bcbd22", "#17becf", "#1b2a6b", "#f2c500", "#00695c"),
)
_OTHER_COLOR = "0.6"
_CURVE_POINTS = 500


class LabelMapDisplay(Display):
    """The rows in two dimensions, coloured by label. The less sure an answer, the larger its ring.

    Parameters
    ----------
    points : ndarray of shape (rows, 2)
        Where each row is drawn.
    classes : ndarray
        The classes' names.
    codes : ndarray of int
        Each row's place in ``classes``, or -1 if it has no answer.
    doubt : ndarray
        The chance that each row's answer is wrong.
    labelled : ndarray of bool
        The rows whose labels were given.
    """

    def __init__(
        self, points: Floats, classes: Values, codes: Ints, doubt: Floats, labelled: Bools
    ) -> None:
        self.points, self.classes, self.codes = points, classes, codes
        self.doubt, self.labelled = doubt, labelled

    @classmethod
    @allow_underflow
    def from_estimator(
        cls,
        model: Any,
        embedding: Any = None,
        *,
        max_rows: int = 1500,
        ax: Any = None,
        **style: Any,
    ) -> "LabelMapDisplay":
        """Map a fitted model's rows. The display's ``rows_`` holds the positions of those drawn.

        Parameters
        ----------
        model : GraphClassifier
            A fitted model.
        embedding : array-like of shape (n, 2), optional
            Your own coordinates, such as UMAP's. The default is t-SNE, which takes a few seconds.
        max_rows : int
            Draw a sample of at most this many distinct rows. Given labels fill up to a quarter.
        ax : matplotlib Axes, optional
            The default is a new figure.
        **style
            Passed to matplotlib for the dots.
        """
        check_is_fitted(model)
        nodes, size = model.nodes_, whole_number(max_rows, "max_rows")
        order = nodes.graph.random_order
        first = np.flatnonzero(np.isin(order, model.posterior_.labelled))[: size // 4]
        sample = np.append(order[first], np.delete(order, first))[:size]
        shown = nodes.first_row.copy()
        shown[nodes.node_of[model.labelled_]] = np.flatnonzero(model.labelled_)
        rows = shown[sample]
        if embedding is None:
            points = _layout(nodes.graph, sample, thread_count(model.n_jobs))
        elif np.shape(embedding) != (len(nodes.node_of), 2):
            raise ValueError(f"embedding must have shape ({len(nodes.node_of)}, 2)")
        else:
            points = np.asarray(embedding, dtype=np.float64)[rows]
        chances = model.label_distributions_[rows]
        codes = np.where(model.unreachable_[rows], -1, chances.argmax(axis=1))
        display = cls(points, model.classes_, codes, 1 - chances.max(axis=1), model.labelled_[rows])
        display.rows_ = rows
        return display.plot(ax, **style)

    rows_: Ints

    def _draw(self, ax: Any, **style: Any) -> None:
        from matplotlib.colors import to_rgba_array
        from matplotlib.lines import Line2D

        sizes = np.bincount(self.codes + 1, minlength=len(self.classes) + 1)[1:]
        named = np.sort(np.argsort(-sizes, kind="stable")[:_NAMED_CLASSES])
        shade = np.full(len(self.classes) + 1, -1)
        shade[named] = np.arange(len(named))
        colors = to_rgba_array([*_COLORS, _OTHER_COLOR])[shade[self.codes]]
        x, y, given = *self.points.T, self.labelled
        rings = {"facecolors": "none", "edgecolors": "0.15", "linewidths": 0.6, "alpha": 0.6}
        ringed = self.doubt > 0.1
        self.rings_ = ax.scatter(x[ringed], y[ringed], _ring_area(self.doubt[ringed]), **rings)
        self.scatter_ = ax.scatter(x, y, **{"s": 10, "c": colors, "linewidths": 0, **style})
        ax.scatter(
            x[given], y[given], 30, colors[given], marker="D", edgecolors="k", linewidths=0.8
        )

        def key(color: str, area: float = 36, marker: str = "o", **more: Any) -> Any:
            return Line2D([], [], ls="", marker=marker, ms=area**0.5, color=color, **more)

        keys = [(key(_COLORS[shade[at]]), short_name(self.classes[at])) for at in named]
        if np.any(shade[self.codes] < 0):
            keys.append((key(_OTHER_COLOR), "others"))
        keys.append((key("k", 30, "D", mfc="w"), "given label"))
        for doubt in (0.15, 0.5):
            keys.append((key("0.3", _ring_area(doubt), mfc="none", mew=0.6), f"{doubt:.0%} doubt"))
        legend = ax.legend(
            [handle for handle, _ in keys],
            ["key"] * len(keys),
            loc="upper left",
            bbox_to_anchor=(1, 1),
            frameon=False,
        )
        # Names are set afterwards, since matplotlib reads meaning into "_" and "$".
        for text, (_, name) in zip(legend.get_texts(), keys, strict=True):
            text.set(text=name, parse_math=False)
        ax.set(xticks=[], yticks=[])


class PrecisionDisplay(Display):
    """How often the surest answers are right, against the share of the answers that is accepted.

    Parameters
    ----------
    shares, expected : ndarray
        Shares of the answers, and the precision that the model's probabilities expect of each.
    audited : (ndarray, ndarray), optional
        The same, as an audit found it.
    certificate : Certificate, optional
        Its precision and its accepted share are marked.
    """

    def __init__(
        self,
        shares: Floats,
        expected: Floats,
        audited: tuple[Floats, Floats] | None = None,
        certificate: Certificate | None = None,
    ) -> None:
        self.shares, self.expected = shares, expected
        self.audited, self.certificate = audited, certificate

    @classmethod
    def from_estimator(
        cls, model: Any, certificate: Certificate | None = None, *, ax: Any = None, **style: Any
    ) -> "PrecisionDisplay":
        """Draw what a fitted model expects, and what an audit has shown.

        Parameters
        ----------
        model : GraphClassifier
            A fitted model.
        certificate : Certificate, optional
            From this model's :meth:`~GraphClassifier.certify`.
        ax : matplotlib Axes, optional
            The default is a new figure.
        **style
            Passed to matplotlib for the main line.
        """
        check_is_fitted(model)
        rows, sureness = ranked_answers(model)
        if not rows.size:
            raise ValueError("there are no answers to draw: every row is labelled or unreachable")
        sizes = np.unique(np.linspace(1, len(rows), _CURVE_POINTS).round().astype(np.intp))
        audited = None
        if certificate is not None:
            places = np.flatnonzero(np.isin(rows, certificate.checked))
            if not np.array_equal(rows[places], certificate.checked):
                raise ValueError("this certificate is from another model, or from before a refit")
            right = np.cumsum(~np.isin(certificate.checked, certificate.wrong))
            audited = (places + 1) / len(rows), right / np.arange(1, len(right) + 1)
        expected = np.cumsum(sureness)[sizes - 1] / sizes
        return cls(sizes / len(rows), expected, audited, certificate).plot(ax, **style)

    def _draw(self, ax: Any, **style: Any) -> None:
        from matplotlib.ticker import PercentFormatter

        (self.line_,) = ax.plot(self.shares, self.expected, **{"label": "expected", **style})
        if self.audited is not None:
            label = f"among {len(self.audited[0]):,} checked rows"
            ax.step(*self.audited, where="post", color="C1", label=label)
        if check := self.certificate:
            asked = f"asked for: {100 * check.precision:g}%"
            ax.axhline(check.precision, color="0.3", ls="--", lw=1, label=asked)
            shown = f"accepted: {check.share:.0%}, with {100 * check.confidence:g}% confidence"
            ax.axvspan(0, check.share, color="C2", alpha=0.15, lw=0, label=shown)
        low = ax.get_ylim()[0]
        ax.set(
            xlabel="share of the answers accepted, the surest first",
            ylabel="share of those that are right",
            xlim=(0, 1),
            ylim=(min(low, 0.9), 1 + 0.02 * (1 - min(low, 0.9))),
        )
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        ax.legend(loc="lower left")


def _ring_area(doubt: Any) -> Any:
    return 10 + 110 * doubt


def _layout(graph: Any, sample: Ints, threads: int) -> Floats:
    from sklearn.manifold import TSNE

    space = feature_space(graph, threads)
    points = (space.points if space else walk_coordinates(graph, threads))[sample]
    if points.shape[1] <= 2 or len(points) <= 3:
        return np.pad(points, ((0, 0), (0, 1)))[:, :2]
    perplexity = min(30, (len(points) - 1) / 3)
    layout = TSNE(perplexity=perplexity, max_iter=400, angle=0.8, random_state=0, n_jobs=threads)
    return layout.fit_transform(points)
