"""What the held-out labels say about a fit: its accuracy, and which labels to doubt."""

from typing import Any

import numpy as np
from scipy.special import logsumexp, softmax

from sigmapath._graph.nodes import Nodes
from sigmapath._inputs.labels import Labels
from sigmapath._labelers.posterior import Outlook, Posterior
from sigmapath._selection.calibration import enough_labels, log_scores
from sigmapath._selection.errors import angle
from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Floats, Ints

# The half-width of a 90% interval, in deviations. The errors have heavier tails than a Gaussian's.
_REACH = 1.9
# Shares of wrong labels, each as likely as the next before the labels are seen.
_NOISE_RATES = np.geomspace(0.005, 0.3, 8)
# Clean labels would allow a sharper calibration, by one of these factors.
_SHARPENINGS = np.geomspace(0.7, 2.8, 5)
_LEAST_CHANCE = 1e-3
_SUSPECT_CHANCE = 0.25


def assess(
    nodes: Nodes,
    labels: Labels,
    known: KnownLabels,
    held_out: Floats,
    posterior: Posterior,
    outlook: Outlook,
) -> dict[str, Any]:
    """The classifier's attributes."""
    graph, codes = nodes.graph, posterior.probabilities.argmax(axis=1)
    open_rows = graph.counts - np.bincount(nodes.node_of[labels.given], minlength=len(graph))
    open_rows[posterior.unreachable] = 0
    doubts = 1 - posterior.probabilities[np.arange(len(graph)), codes]
    accuracy, interval = _accuracy(nodes, labels, open_rows, doubts, outlook)
    sizes = np.bincount(codes[~posterior.unreachable], minlength=len(known.classes))
    free = float(open_rows[outlook.free].sum() / open_rows.sum()) if open_rows.any() else 1.0
    return {
        "estimated_accuracy_": accuracy,
        "accuracy_interval_": interval,
        "unseen_share_": outlook.unseen * free,
        "estimated_recall_": _recall(known, outlook, sizes),
        "suspect_scores_": _suspect_scores(nodes, labels, known, held_out, outlook),
    }


def _accuracy(
    nodes: Nodes, labels: Labels, open_rows: Ints, doubts: Floats, outlook: Outlook
) -> tuple[float, tuple[float, float]]:
    """Of the answers, or of those to come if every row has a label, with its 90% interval."""
    graph, rate, variance = nodes.graph, outlook.rate, outlook.variance
    if total := open_rows.sum():
        free = open_rows[outlook.free].sum() / total
        # Probabilities cannot say that an answer is worse than a blind guess.
        doubts += max(0, rate - outlook.errors.chance)
        variance *= 4 * rate * (1 - rate) * free**2
        if free < 1:
            doubts[~outlook.free], spread = _copy_errors(nodes, labels, outlook.errors.rate)
            variance += spread * (1 - free) ** 2
        rate = float(np.clip((doubts * open_rows).sum() / total, 1e-9, 1 - 1e-9))
        # Copies are right or wrong together.
        shares = np.bincount(graph.duplicate_of, open_rows) / total
        doubts = doubts[: len(shares)].clip(0, 1)
        variance += (np.square(shares) * doubts * (1 - doubts)).sum()
        variance /= 4 * rate * (1 - rate)
    ends = angle(rate) + _REACH * variance**0.5 * np.array([1, -1])
    low, high = np.cos(ends.clip(0, np.pi / 2)) ** 2
    return 1 - rate, (min(float(low), 1 - rate), max(float(high), 1 - rate))


def _copy_errors(nodes: Nodes, labels: Labels, rate: float) -> tuple[float, float]:
    """How often a copy of a labelled row has another class: the mean and variance of that.

    True duplicates never do, and rows of discrete data may do so as often as the model errs.
    Labelled copies of each other tell which it is.
    """
    group = nodes.graph.duplicate_of[nodes.node_of[labels.given]].astype(np.int64)
    pairs, votes = np.unique(
        group * len(labels.classes) + labels.codes[labels.given], return_counts=True
    )
    group = np.unique(pairs // len(labels.classes), return_inverse=True)[1]
    sizes = np.bincount(group, votes)
    disagreements = (sizes - np.bincount(group, votes**2) / sizes).sum()
    tests = (sizes - 1).sum() + 2
    mean = float((disagreements + rate) / tests)
    return mean, mean * (1 - mean) / (tests + 1)


def _recall(known: KnownLabels, outlook: Outlook, sizes: Ints) -> Floats:
    """Each class's held-out misses, scaled to agree with the error rate, given its `sizes`."""
    classes = len(known.classes)
    tried, missed = (
        np.bincount(known.codes, known.shares * flags, classes)
        for flags in (outlook.judged, outlook.mistaken)
    )
    if not tried.any():
        return np.full(classes, np.nan)
    misses = (missed + (missed.sum() + 1) / (tried.sum() + 2)) / (tried + 1)
    misses *= outlook.errors.rate / np.average(misses, weights=sizes.clip(1))
    return np.where(tried > 0, 1 - misses.clip(0, 1), np.nan)


def _suspect_scores(
    nodes: Nodes, labels: Labels, known: KnownLabels, held_out: Floats, outlook: Outlook
) -> Floats:
    """Each given label's chance of being wrong, if a wrong one is any other class at random."""
    classes, judged = len(known.classes), np.flatnonzero(outlook.judged)
    logs, rates = log_scores(held_out[judged]), _NOISE_RATES[:, None]
    logs *= outlook.errors.power_and_floor(outlook.errors.rate)[0]
    own, rivals = logs[np.arange(len(judged)), known.codes[judged]], max(1, classes - 1)
    # With few labels in its class, a right label may be the only one in its cluster.
    blind = _LEAST_CHANCE + 1 / known.counts[known.codes[judged]] ** 2

    def likelihoods(sharpening: float, count: int | None) -> tuple[Floats, Floats]:
        """Of each label and its being right, and wrong, at each rate of noise."""
        chance = np.exp(sharpening * own[:count]) / np.exp(sharpening * logs[:count]).sum(axis=1)
        chance += blind[:count] * (1 / classes - chance)
        return (1 - rates) * chance, rates * (1 - chance) / rivals

    count = enough_labels(classes)
    fits = np.array([np.log(np.add(*likelihoods(s, count))).sum(axis=1) for s in _SHARPENINGS])
    belief = softmax(logsumexp(fits, axis=0))
    sharpening = np.exp((softmax(logsumexp(fits, axis=1)) * np.log(_SHARPENINGS)).sum())
    right, wrong = likelihoods(sharpening, None)
    scores = np.full(len(known.rows), (belief * _NOISE_RATES).sum() * (classes > 1))
    scores[judged] = (belief[:, None] * wrong / (right + wrong)).sum(axis=0)
    # Copies that disagree cannot all be right.
    scores += (1 - scores) * np.maximum(1 - 2 * known.shares, 0)

    keys = known.rows.astype(np.int64) * classes + known.codes
    order, given = np.argsort(keys), np.flatnonzero(labels.given)
    wanted = nodes.node_of[given].astype(np.int64) * classes + labels.codes[given]
    result = np.full(len(labels.codes), np.nan)
    result[given] = scores[order[np.searchsorted(keys[order], wanted)]]
    return result


def suspect_rows(scores: Floats) -> Ints:
    rows = np.flatnonzero(scores >= _SUSPECT_CHANCE)
    return rows[np.argsort(-scores[rows], kind="stable")]
