"""A fitted labeler's class probabilities, for the graph's rows and for new ones."""

from dataclasses import dataclass, replace

import numpy as np

from sigmapath._graph.geometry import Links
from sigmapath._graph.nodes import Nodes
from sigmapath._labelers.base import Solution
from sigmapath._labelers.extension import Extension
from sigmapath._selection.calibration import Calibration
from sigmapath._selection.folds import KnownLabels
from sigmapath._selection.prior import matching_weights
from sigmapath._storage.stored import Stored
from sigmapath._types import Bools, Floats, Ints

_MATCHED_SCORES = 500_000
# A row that is near everything keeps this much of its own answer.
_VAGUE_TRUST = 0.2


@dataclass(frozen=True)
class Posterior(Stored):
    extension: Extension
    calibration: Calibration
    probabilities: Floats  # equal rows share theirs, even where their given labels differ
    unreachable: Bools
    labelled: Ints

    @classmethod
    def fit(
        cls,
        nodes: Nodes,
        labels: KnownLabels,
        solution: Solution,
        reached: Bools,
        prior: Floats | None,
    ) -> "Posterior":
        graph, classes = nodes.graph, len(labels.classes)
        judged = labels.predictable & solution.held_out.any(axis=1)
        weights = label_weights(labels, solution.scores, graph.counts * reached)
        calibration = Calibration.fit(
            solution.held_out[judged], labels.codes[judged], weights[judged]
        )
        if prior is not None:
            order = graph.random_order
            sample = order[reached[order]][: max(3000, _MATCHED_SCORES // classes)]
            chances = calibration(solution.scores[sample])
            given = labels.by_row()[sample]
            chances[given >= 0] = given[given >= 0, None] == np.arange(classes)
            weight = matching_weights(chances, graph.counts[sample], prior)
            calibration = replace(calibration, class_weight=weight)

        probabilities = calibration(solution.scores)
        probabilities[nodes.vague] *= _VAGUE_TRUST
        probabilities[nodes.vague] += (1 - _VAGUE_TRUST) / classes
        probabilities[labels.rows] = 0
        probabilities[labels.rows, labels.codes] = labels.shares
        if np.any(graph.duplicate_of != np.arange(len(graph))):
            probabilities, reached = _shared(probabilities, reached, labels, graph.duplicate_of)
        probabilities[~reached] = 1 / classes
        return cls(solution.extension, calibration, probabilities, ~reached, np.unique(labels.rows))

    def extend(self, links: Links, threads: int) -> tuple[Floats, Bools]:
        """New rows' probabilities, and which of them no label reaches."""
        cut_off = (links.rows < 0) | self.unreachable[links.rows]
        scores = self.extension(replace(links, rows=np.where(cut_off, -1, links.rows)), threads)
        probabilities = self.calibration(scores)
        same = links.copy_of >= 0
        probabilities[same] = self.probabilities[links.copy_of[same]]
        probabilities[cut_off[:, 0]] = 1 / probabilities.shape[1]
        return probabilities, cut_off[:, 0]


def label_weights(labels: KnownLabels, scores: Floats, counts: Ints) -> Floats:
    """Each label's class's share of the rows, over its share of the labels."""
    sizes = np.bincount(scores.argmax(axis=1), counts, scores.shape[1]).clip(1)
    return (sizes / labels.counts)[labels.codes] * (len(labels.codes) / sizes.sum())


def _shared(
    probabilities: Floats, reached: Bools, labels: KnownLabels, duplicate_of: Ints
) -> tuple[Floats, Bools]:
    """Equal rows vote: those with labels if there are any, and otherwise those reached."""
    standing = reached.astype(int)
    standing[labels.rows] = 2
    best = np.zeros_like(standing)
    np.maximum.at(best, duplicate_of, standing)
    voters = np.flatnonzero(standing == best[duplicate_of])
    votes = np.zeros_like(probabilities)
    np.add.at(votes, duplicate_of[voters], probabilities[voters])
    votes = votes[duplicate_of]
    return votes / votes.sum(axis=1, keepdims=True), best[duplicate_of] > 0
