"""A fitted labeler's class probabilities, for the graph's rows and for new ones."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sigmapath._graph.geometry import Geometry, Links
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.nodes import Nodes
from sigmapath._graph.novelty import isolation
from sigmapath._labelers.base import Solution
from sigmapath._labelers.extension import Extension
from sigmapath._selection.calibration import Calibration, log_scores
from sigmapath._selection.errors import Errors, angle
from sigmapath._selection.folds import KnownLabels
from sigmapath._selection.prior import matching_weights
from sigmapath._selection.unseen import unseen_share
from sigmapath._storage.stored import Stored
from sigmapath._types import Bools, Floats, Ints

_MATCHED_SCORES = 500_000
_SAMPLED_ROWS, _FEWEST_ROWS, _MOST_JUDGED = 3000, 200, 5000
# A row that is near everything, or far from everything, keeps this much of its own answer.
_LEAST_TRUST = 0.2
# Too high an estimate does more harm than too low a one: it leans this many deviations low.
_CAUTION = 0.3


@dataclass(frozen=True)
class Outlook:
    """What is expected of the answers for rows that are no copy of a labelled row."""

    free: Bools  # those rows
    judged: Bools  # the labels that could be held out
    mistaken: Bools  # the labels whose held-out answer is another class
    errors: Errors  # on rows of known classes
    unseen: float
    rate: float  # of all errors
    variance: float  # of that rate's angle


@dataclass(frozen=True)
class Posterior(Stored):
    extension: Extension
    calibration: Calibration
    probabilities: Floats  # equal rows share theirs, even where their given labels differ
    unreachable: Bools
    labelled: Ints
    far: float = math.inf  # the novelty score from which answers fade

    @classmethod
    def fit(
        cls,
        nodes: Nodes,
        labels: KnownLabels,
        solution: Solution,
        reached: Bools,
        prior: Floats | None,
        all_seen: bool,
    ) -> tuple["Posterior", Outlook]:
        graph, classes = nodes.graph, len(labels.classes)
        calibration, outlook = _calibrate(graph, labels, solution, reached, prior, all_seen)
        probabilities, far = calibration(solution.scores), math.inf
        if graph.geometry is not None:
            novelty, far = isolation(graph)
            novelty = novelty.copy()
            novelty[nodes.vague] = np.inf
            _fade(probabilities, novelty, far)
        probabilities[labels.rows] = 0
        probabilities[labels.rows, labels.codes] = labels.shares
        if np.any(graph.duplicate_of != np.arange(len(graph))):
            probabilities, reached = _shared(probabilities, reached, labels, graph.duplicate_of)
        probabilities[~reached] = 1 / classes
        labelled = np.unique(labels.rows)
        return cls(solution.extension, calibration, probabilities, ~reached, labelled, far), outlook

    def extend(
        self, links: Links, threads: int, geometry: Geometry | None = None
    ) -> tuple[Floats, Bools]:
        """New rows' probabilities, and which of them no label reaches.

        Far rows fade only given the `geometry`. That never changes the likeliest class.
        """
        cut_off = (links.rows < 0) | self.unreachable[links.rows]
        scores = self.extension(replace(links, rows=np.where(cut_off, -1, links.rows)), threads)
        probabilities = self.calibration(scores)
        if geometry is not None:
            _fade(probabilities, geometry.novelty(links), self.far)
        same = links.copy_of >= 0
        probabilities[same] = self.probabilities[links.copy_of[same]]
        probabilities[cut_off[:, 0]] = 1 / probabilities.shape[1]
        return probabilities, cut_off[:, 0]


def _calibrate(
    graph: NeighborGraph,
    labels: KnownLabels,
    solution: Solution,
    reached: Bools,
    prior: Floats | None,
    all_seen: bool,
) -> tuple[Calibration, Outlook]:
    order, classes = graph.random_order, len(labels.classes)
    free = reached & ~np.isin(graph.duplicate_of, graph.duplicate_of[labels.rows])
    sample = order[free[order]][:_SAMPLED_ROWS]
    judged = labels.predictable & solution.held_out.any(axis=1)
    used = np.flatnonzero(judged)[:_MOST_JUDGED]
    truth, held_out = labels.codes[used], log_scores(solution.held_out[used])
    logs = log_scores(solution.scores[sample])
    if len(logs) < _FEWEST_ROWS:
        # Labels stand in for the new rows that will come.
        logs = np.vstack([logs, held_out if used.size else log_scores(solution.scores[order[:1]])])

    def errors_with(bias: Floats, weights: Floats) -> Errors:
        rows, held = (part + bias for part in (logs, held_out))
        rows, held = (part - part.max(axis=1, keepdims=True) for part in (rows, held))
        return Errors.fit(rows, held, held.argmax(axis=1) != truth, weights, len(labels.rows))

    bias = np.zeros(classes)
    errors = errors_with(bias, labels.shares[used])
    if prior is not None:
        power = errors.power_and_floor(errors.rate)[0]
        bias = np.log(_prior_weights(graph, labels, solution, reached, prior, power)) / power
        # Known shares also say which classes have more than their share of the labels.
        weights = (prior / labels.counts)[truth]
        errors = errors_with(bias, labels.shares[used] * weights * _effective_unit(weights))

    known = all_seen or prior is not None
    unseen, spread = (0.0, 0.0) if known else unseen_share(graph, labels, sample)
    rate = 1 - (1 - errors.rate) * (1 - unseen)
    # The delta method carries both variances to the whole rate, and back to its angle.
    variance = 4 * errors.rate * (1 - errors.rate) * (1 - unseen) ** 2 * errors.variance
    variance = (variance + (1 - errors.rate) ** 2 * spread) / max(4 * rate * (1 - rate), 1e-12)
    rate = float(np.sin(min(angle(rate) + _CAUTION * variance**0.5, np.pi / 2)) ** 2)
    power, floor = errors.power_and_floor(rate)
    calibration = Calibration(power, np.exp(np.maximum(power * bias, -600)), floor)
    mistaken = solution.held_out.argmax(axis=1) != labels.codes
    if prior is not None:
        mistaken = calibration(solution.held_out).argmax(axis=1) != labels.codes
    return calibration, Outlook(free, judged, mistaken & judged, errors, unseen, rate, variance)


def _effective_unit(weights: Floats) -> float:
    """The factor under which weights sum to the number of labels that they are worth."""
    return float(weights.sum() / np.square(weights).sum()) if weights.size else 1.0


def _prior_weights(
    graph: NeighborGraph,
    labels: KnownLabels,
    solution: Solution,
    reached: Bools,
    prior: Floats,
    power: float,
) -> Floats:
    order, classes = graph.random_order, len(prior)
    sample = order[reached[order]][: max(_SAMPLED_ROWS, _MATCHED_SCORES // classes)]
    chances = Calibration(power, np.ones(classes))(solution.scores[sample])
    given = labels.by_row()[sample]
    chances[given >= 0] = given[given >= 0, None] == np.arange(classes)
    return matching_weights(chances, graph.counts[sample].astype(np.float64), prior).clip(1e-300)


def _fade(probabilities: Floats, novelty: Floats, far: float) -> None:
    """In place, towards equal chances. It starts at `far`, and is complete at its square."""
    if (rows := np.flatnonzero(novelty > far)).size:
        lost = (1 - _LEAST_TRUST) * np.minimum(np.log(novelty[rows, None]) / math.log(far) - 1, 1)
        probabilities[rows] += lost * (1 / probabilities.shape[1] - probabilities[rows])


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
