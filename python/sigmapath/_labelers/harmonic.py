"""The harmonic labeler, whose held-out scores all come from one factor."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from sigmapath import _core
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import Dirichlet
from sigmapath._inputs.arguments import one_of
from sigmapath._labelers.base import CoreScorer, HeldOut, Labeler, Scorer, normalized
from sigmapath._selection.folds import KnownLabels, boundary_values
from sigmapath._selection.prior import read_prior
from sigmapath._types import Values

_HELD_OUT_TOLERANCE = 1e-2  # relative; the scores only rank the classes
_MOST_KEPT_EDGES = 2**27  # in factors that are built side by side
_MOST_SOLVED = 2**23  # scores; more are solved fold by fold, which bounds the memory


@dataclass(repr=False)
class Harmonic(Labeler):
    """The harmonic labeler of Zhu, Ghahramani and Lafferty (2003).

    Each unlabelled point's scores are the weighted mean of its neighbours' scores.

    Parameters
    ----------
    class_mass : float in [0, 1]
        α. Class c's scores are multiplied by (prior_c / their mean over the unlabelled points)^α,
        and each row is then scaled to sum to 1. The default leaves the scores alone.
    class_prior : "uniform", mapping or sequence, optional
        The classes' shares. The default is in proportion to the label counts plus one.
    solver : {"auto", "cg"}
        As in :class:`Laplacian`.
    """

    class_mass: float = 0.0
    class_prior: Any = None
    solver: str = "auto"

    def check(self, classes: Values) -> None:
        if not (isinstance(self.class_mass, Real) and 0 <= self.class_mass <= 1):
            raise ValueError(f"class_mass must be a number from 0 to 1, not {self.class_mass!r}")
        one_of(self.solver, "solver", ("auto", "cg"))
        if self.class_prior is not None:
            if not self.class_mass:
                raise ValueError("class_prior has no effect unless class_mass is above 0")
            read_prior(self.class_prior, classes)

    def bind(self, graph: NeighborGraph, labels: KnownLabels, threads: int) -> Scorer:
        return _HarmonicScorer(self, graph, labels, threads)


class _HarmonicScorer(CoreScorer):
    def __init__(
        self, labeler: Harmonic, graph: NeighborGraph, labels: KnownLabels, threads: int
    ) -> None:
        super().__init__(labeler, graph, labels, threads)
        classes, self._weighs_classes = len(labels.classes), bool(labeler.class_mass)
        prior = (
            (labels.counts + 1) / (labels.counts + 1).sum()
            if labeler.class_prior is None
            else read_prior(labeler.class_prior, labels.classes)
        )
        rows, targets = boundary_values(labels, labels.codes, classes)
        self._system = system = Dirichlet(graph.edges, rows, solver=labeler.solver, threads=threads)
        self.core = _core.Harmonic(
            system.core, system.place, targets, classes, float(labeler.class_mass), prior.tolist()
        )

    def prepare(self, sigmas: list[float]) -> None:
        affordable = len(sigmas) == 1 or len(sigmas) * self.graph.edges.nnz < _MOST_KEPT_EDGES
        self._system.core.keep(sigmas if affordable else [], _HELD_OUT_TOLERANCE, self.threads)

    def held_out(self, sigma: float) -> HeldOut:
        """Each label's current into the other folds' labels, summed by class.

        That is its row of the graph's Schur complement onto the labels. A column for each class and
        fold gives it for all labels at once, so the cost does not grow with their number.
        """
        labels = self.labels
        classes, folds = len(labels.classes), labels.n_folds
        if self._weighs_classes or folds == 1:
            return super().held_out(sigma)
        held, sample = np.zeros((len(labels.rows), classes)), np.zeros((len(self.sample), classes))
        masses = np.zeros((folds, classes))
        fold_of = np.full(len(self.graph), -1)
        fold_of[labels.rows] = labels.folds
        own = self.graph.edges[labels.rows]
        label = np.repeat(np.arange(len(labels.rows)), np.diff(own.indptr))
        _, by_fold = boundary_values(labels, labels.folds * classes + labels.codes, folds * classes)
        rows, place = np.unique(np.append(own.indices, self.sample), return_inverse=True)
        step = folds if len(rows) * folds * classes <= _MOST_SOLVED else 1
        ends, sampled = place[: own.nnz], place[own.nnz :]
        # A label's own fold must not set the scale of its weights either.
        ends[fold_of[own.indices] == labels.folds[label]] = -1
        for first in range(0, folds, step):
            values = by_fold[:, first * classes : (first + step) * classes]
            solved = self._system.solve(
                sigma, values, _HELD_OUT_TOLERANCE, self.threads, rows=rows, relative=True
            )[0]
            np.maximum(solved, 0, out=solved)
            parts = solved[sampled].reshape(len(sampled), step, classes)
            sample += parts.sum(axis=1)
            masses[first : first + step] = parts.mean(axis=0)
            current = _core.extend(own.indptr, ends, own.data, sigma, solved, self.threads)
            others = labels.folds[:, None] != np.arange(first, first + step)
            held += np.einsum("lfc,lf->lc", current.reshape(-1, step, classes), others)
        held[np.bincount(label, ends >= 0, len(held)) == 0] = 0
        total = masses.sum(axis=0)
        kept = (total - masses) / total.clip(1e-300)
        return HeldOut(normalized(held), sample, kept[labels.folds])
