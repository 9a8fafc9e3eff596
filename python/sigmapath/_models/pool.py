"""Joins the graph's scores with the feature models', as a weighted sum of their logits."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from sigmapath._inputs.blas import one_blas_thread
from sigmapath._inputs.progress import step_done
from sigmapath._models.constants import CONSTANTS, MEMBERS
from sigmapath._models.cut import EdgeSample
from sigmapath._models.embedding import Embedding
from sigmapath._models.examples import Examples
from sigmapath._models.kernel import KernelModel
from sigmapath._models.members import Member, Model, fit_members, logits
from sigmapath._models.space import FeatureSpace
from sigmapath._models.weighting import Evidence, count_logits, fit_weights, rival_margins
from sigmapath._storage.stored import Stored
from sigmapath._types import Bools, Floats, Ints, Matrix

_MOST_JUDGED = 2000
# A member with less of the weight is not worth its time.
_LEAST_SHARE = 0.02
_MANY_SCORES = 2**19
_BLOCK_SCORES = 2**21


@dataclass(frozen=True)
class Given:
    """The labels, in random order, with what the graph makes of them."""

    rows: Ints
    codes: Ints
    shares: Floats  # of the row's vote
    folds: Ints
    judged: Bools  # whether a label can be predicted from the other folds
    graph_scores: Floats  # for every row; they sum to 1
    graph_held_out: Floats
    partial: bool = False  # whether some rows need an answer that the graph cannot give


@dataclass(frozen=True)
class FeaturePool(Stored):
    """The members that read a row's own features, and so can score a new one."""

    embedding: Embedding
    models: tuple[Model, ...]
    weights: tuple[float, ...]

    def add_logits(self, total: Floats, matrix: Matrix, threads: int) -> None:
        points = self.embedding.transform(matrix, threads)
        for model, weight in zip(self.models, self.weights, strict=True):
            total += weight * logits(model, points, threads)


class Pool:
    """Fits every member, and weighs them on a sample of the rows.

    Attributes
    ----------
    shares : dict
        Each member's share of the weight.
    offset : ndarray of shape (classes,)
        The label counts' term of the sum.
    held_out : ndarray of shape (labels, classes)
        Pooled logits, from members and weights that were fitted without the label's fold.
    """

    def __init__(
        self, space: FeatureSpace | None, edges: EdgeSample, given: Given, threads: int
    ) -> None:
        self._space, self._threads = space, threads
        classes = given.graph_scores.shape[1]
        examples = Examples.of_classes(given.rows, given.codes, given.shares, classes)
        with one_blas_thread():
            self.members = fit_members(space, examples, threads) if space else {}
            self.evidence, held_out, self.units = self._assess(edges, examples, given)
            weights = fit_weights(self.evidence, CONSTANTS)
            kept = np.append(weights[:-1] >= _LEAST_SHARE * weights[:-1].sum(), True)
            if given.partial:
                kept[1 + weights[1:-1].argmax()] = True
            by_label = np.tile(weights, (len(given.rows), 1))
            folds = given.folds[given.judged][:_MOST_JUDGED]
            for fold in np.unique(folds):
                without = self.evidence.without(folds == fold)
                by_label[given.folds == fold] = fit_weights(without, CONSTANTS, weights)
        self.held_out: Floats = np.zeros_like(given.graph_held_out)
        for own, column in zip(held_out, (by_label * kept).T, strict=True):
            self.held_out += own * column[:, None]
        names, weights = ["graph", *self.members], weights * kept
        self.shares = dict(zip(names, (weights[:-1] / weights[:-1].sum()).tolist(), strict=True))
        self._weights = dict(zip(names, (weights[:-1] / self.units).tolist(), strict=True))
        self.offset = weights[-1] * count_logits(np.bincount(given.codes, given.shares))

    def graph_logits(self, scores: Floats) -> Floats:
        """The graph's term of the sum. It is analytic in the scores."""
        result = log_shares(scores)
        result *= self._weights["graph"]
        return result

    def add_logits(self, total: Floats, smoothed: bool) -> None:
        """Adds the terms of the members that read smoothed features, or those of the others."""
        step = 1 + _BLOCK_SCORES // total.shape[1]
        for member, weight in self._chosen(smoothed):
            for start in range(0, len(total), step):
                block = member.logits(slice(start, start + step), self._threads)
                block *= weight
                total[start : start + step] += block
            step_done()

    def features(self) -> FeaturePool | None:
        chosen = self._chosen(smoothed=False)
        if not (self._space and chosen):
            return None
        members, weights = zip(*chosen, strict=True)
        return FeaturePool(self._space.embedding, tuple(m.model for m in members), weights)

    def column_weights(self) -> Floats | None:
        """Each column's share of the squared distances in the metric that the labels gave."""
        if not self._space:
            return None
        kernel = cast(KernelModel, self.members["weighted_kernel"].model)
        shares = np.square(kernel.scale) * self._space.variance(self._space.points)
        return self._space.embedding.by_column(shares / (shares.sum() or 1))

    def _chosen(self, smoothed: bool) -> list[tuple[Member, float]]:
        return [
            (member, self._weights[name])
            for name, member in self.members.items()
            if self._weights[name] and (name == "smoothed_kernel") == smoothed
        ]

    def _assess(
        self, edges: EdgeSample, examples: Examples, given: Given
    ) -> tuple[Evidence, list[Floats], Floats]:
        """Also the held-out logits, in units of each member's mean top logit, and those units."""
        labelled, label = _find(given.rows, edges.rows)
        fair = given.judged[label]
        counts = np.bincount(given.codes, given.shares)
        by_counts, known = _from_labels(given, counts, label)
        regions = [np.ones(edges.weights.shape[0], dtype=bool)]
        if self._space:
            regions = edges.regions(self._space.points, given.rows)
        cuts, units, held_out = [], [], []
        for sample, held in self._logits(edges.rows, examples, given):
            # A member is surest of the labels that it fitted, and they must not set its unit.
            sample[np.flatnonzero(labelled)[fair]] = held[label[fair]]
            units.append(max(float((sample.max(axis=1) - sample.mean(axis=1)).mean()), 1e-6))
            held_out.append(_compact(held / units[-1]))
            sample[labelled] = known
            cuts.append(edges.cut(sample, regions))

        held_out.append(by_counts)
        judged = np.flatnonzero(given.judged)[:_MOST_JUDGED]
        truth = given.codes[judged]
        evidence = Evidence(
            np.array([MEMBERS.index(name) for name in ("graph", *self.members)]),
            np.array(cuts),
            float(counts.mean()),
            *rival_margins(held_out, judged, truth),
            balance=given.shares[judged] / np.sqrt(counts[truth]),
        )
        return evidence, held_out, np.array(units)

    def _logits(
        self, rows: Ints, examples: Examples, given: Given
    ) -> Iterator[tuple[Floats, Floats]]:
        """Each member's, at these rows and at the labels. It never learned from some labels."""
        yield log_shares(given.graph_scores[rows]), log_shares(given.graph_held_out)
        learned, example = _find(examples.rows, given.rows)
        for name, member in self.members.items():
            held = np.empty_like(given.graph_held_out)
            held[learned] = member.held_out[example]
            self.members[name] = member = replace(member, held_out=held[:0].copy())
            held[~learned] = member.logits(given.rows[~learned], self._threads)
            yield member.logits(rows, self._threads), held


def _from_labels(given: Given, counts: Floats | Ints, wanted: Ints) -> tuple[Floats, Floats]:
    """The counts' logits without each label, and the class shares at the wanted labels' rows."""
    own = given.shares[:, None] * (given.codes[:, None] == np.arange(len(counts)))
    known = np.zeros_like(own)
    np.add.at(known, _find(given.rows, given.rows)[1], own)
    return _compact(count_logits(counts - own)), known[wanted]


def _compact(held_out: Floats) -> Floats:
    """With many labels and classes, a table for each member is most of a fit's memory."""
    return held_out.astype(np.float32) if held_out.size > _MANY_SCORES else held_out


def log_shares(scores: Floats) -> Floats:
    result = scores + 0.1 / scores.shape[1]
    return np.log(result, out=result)


def _find(rows: Ints, wanted: Ints) -> tuple[Bools, Ints]:
    """Which of `wanted` are among `rows`, and where."""
    distinct, first = np.unique(rows, return_index=True)
    found = np.isin(wanted, distinct)
    return found, first[np.searchsorted(distinct, wanted[found])]
