"""Learns the pool's constants, and scores each set with constants learned on the others."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax
from scipy.stats import gmean

from sigmapath import DefaultRule, GraphClassifier
from sigmapath._inputs.labels import read_labels
from sigmapath._labelers.default import PooledScorer
from sigmapath._models.constants import MEMBERS, Constants
from sigmapath._models.pool import log_shares
from sigmapath._models.weighting import (
    Evidence,
    count_logits,
    fit_weights,
    loss_derivatives,
    prior_weights,
)
from sigmapath._selection.folds import KnownLabels

from .data import Array, parser
from .rivals import ERROR_FLOOR, best_rival, error_ratios
from .suites import CELLS, OTHERS, YARDSTICK, Dataset, datasets

_SIZE = len(MEMBERS)
_HARD_ROWS, _RIVALS = 200, 2
_SOFTNESS, _RIDGE = 0.08, 3e-4
_ROUNDS = 4
# Each point by which a cell trails its best rival, past the first two, costs this many per cent.
_TOLERATED, _WIDTH, _BEHIND_COST = 0.02, 0.01, 20.0


@dataclass
class Task:
    """One draw of labels, with every member fitted."""

    evidence: Evidence
    logits: Array  # unlabelled nodes by classes by members, and then the label counts
    truth: Array  # nodes by classes: the share of all unlabelled rows

    def error(self, constants: Constants) -> float:
        predicted = (self.logits @ fit_weights(self.evidence, constants).astype("f")).argmax(axis=1)
        return float(1 - self.truth[np.arange(len(predicted)), predicted].sum())

    def without(self, member: int) -> "Task":
        evidence = self.evidence
        parts = {
            name: np.delete(getattr(evidence, name), member, axis=-1)
            for name in ("members", "cuts", "margins", "errors")
        }
        return Task(replace(evidence, **parts), np.delete(self.logits, member, axis=2), self.truth)

    def hard_rows(self) -> tuple[Array, Array]:
        """A sample of the margins that some weights could get wrong, and each one's share."""
        rows, own = np.nonzero(self.truth)
        margins = self.logits[rows] - self.logits[rows, own, None]
        margins[np.arange(len(rows)), own] = np.append(np.full(len(self.evidence.members), -9), 0)
        rivals = np.argsort(-margins[:, :, :-1].sum(axis=2), axis=1)[:, :_RIVALS]
        margins = np.take_along_axis(margins, rivals[:, :, None], axis=1)
        hard = np.flatnonzero(margins[:, :, :-1].max(axis=(1, 2)) > -2 * _SOFTNESS)
        sample = np.resize(hard if hard.size else [0], _HARD_ROWS)
        return margins[sample], self.truth[rows, own][sample] * len(hard) / _HARD_ROWS


def tasks_of(data: Dataset, draws: int) -> list[Task]:
    ys = data.draws(draws)
    nodes, tasks = GraphClassifier(n_jobs=1).fit(data.X, ys[0]).nodes_, []
    for y in ys:
        labels = KnownLabels.on(nodes.graph, read_labels(y, len(y), -1), nodes.node_of)
        scorer = DefaultRule().bind(nodes.graph, labels, 1)
        assert isinstance(scorer, PooledScorer)
        pool, given = scorer.pool(scorer.choose_sigma()[0])
        parts = [log_shares(given.graph_scores)]
        parts += [member.logits(slice(None), 1) for member in pool.members.values()]
        counts = np.broadcast_to(
            count_logits(np.bincount(given.codes, given.shares)), parts[0].shape
        )
        table = np.dstack([np.dstack(parts) / pool.units, counts]).astype(np.float32)
        # A copy of a labelled row takes its label.
        table[labels.rows] = 0
        table[labels.rows, labels.codes, :-1] = labels.shares[:, None]
        truth = np.zeros(table.shape[:2], np.float32)
        np.add.at(truth, (nodes.node_of[y < 0], data.truth[y < 0]), 1 / np.sum(y < 0))
        tasks.append(Task(pool.evidence, table, truth))
    return tasks


def as_constants(values: Array) -> Constants:
    values = values.round(2).tolist()
    return Constants(tuple(values[:_SIZE]), tuple(values[_SIZE : 2 * _SIZE]), *values[2 * _SIZE :])


class Learner:
    """Minimises the mean over the cells of the log of a smooth error rate, and of a cost for
    falling behind the best rival.

    The fitted weights are taken as linear, in logarithms, around the last round's constants.
    """

    def __init__(self, by_set: list[list[Task]], best: Array) -> None:
        self.best = best[:, None, :]
        self.tasks = [task for tasks in by_set for task in tasks]
        self.shape = len(by_set), -1, len(CELLS)
        self.margins, self.shares = map(
            np.array, zip(*(t.hard_rows() for t in self.tasks), strict=True)
        )
        self.terms = np.array([task.evidence.terms() for task in self.tasks])

    def learn(self) -> Array:
        values = np.append(np.zeros(self.terms.shape[2]), [1, -1, -1])
        for _ in range(_ROUNDS):
            self._linearise(values)
            values = self.minimum(np.ones(self.shape[0], dtype=bool), values)
        self._linearise(values)
        return values

    def minimum(self, sets: Array, start: Array) -> Array:
        options = {"ftol": 1e-6, "gtol": 1e-3}
        bounds = [(None, None)] * (len(start) - 3) + [(x - 0.7, x + 0.7) for x in start[-3:]]
        return minimize(
            self._loss, start, (sets,), "L-BFGS-B", True, bounds=bounds, options=options
        ).x

    def _linearise(self, values: Array) -> None:
        constants, parts = as_constants(values), []
        for task in self.tasks:
            weights = fit_weights(task.evidence, constants)
            hessian = loss_derivatives(task.evidence.margins, weights)[1]
            slope = np.linalg.inv(
                np.exp(constants.log_trust) * hessian * weights + np.eye(len(weights))
            )
            parts.append((np.log(weights), np.log(prior_weights(task.evidence, constants)), slope))
        self.fitted, self.prior, self.slope = map(np.array, zip(*parts, strict=True))
        self.log_trust = constants.log_trust

    def _loss(self, values: Array, sets: Array) -> tuple[float, Array]:
        shares, moved = softmax(self.terms @ values[:-3], axis=1), self.fitted - self.prior
        prior = np.column_stack([np.log(shares) + values[-3], np.full(len(shares), values[-2])])
        change = prior - self.prior + moved * (values[-1] - self.log_trust)
        logs = self.fitted + np.einsum("tij,tj->ti", self.slope, change)
        weights = np.exp(logs - np.logaddexp.reduce(logs[:, :-1], axis=1, keepdims=True))

        margins = self.margins.reshape(len(weights), -1, weights.shape[1])
        odds = margins @ (weights / _SOFTNESS).astype("f")[:, :, None]
        odds = np.exp(odds.clip(-30, 30)).reshape(len(weights), -1, _RIVALS)
        right = 1 / (1 + odds @ np.ones(_RIVALS, "f"))
        errors = ((1 - right) * self.shares).sum(axis=1, dtype=float).reshape(self.shape)
        cells = errors.mean(axis=1, keepdims=True)
        behind = (cells - self.best - _TOLERATED) / _WIDTH
        costs = np.log(cells + ERROR_FLOOR) + _BEHIND_COST * _WIDTH * np.logaddexp(0, behind)
        by_cell = 1 / (cells + ERROR_FLOOR) + _BEHIND_COST * expit(behind)
        counted = sets[:, None, None] / sets.sum() / len(CELLS)

        by_error = np.broadcast_to(counted * by_cell / errors.shape[1], errors.shape).reshape(-1, 1)
        pulls = (odds * (self.shares * right**2)[:, :, None]).reshape(len(weights), 1, -1)
        by_log = (pulls @ margins)[:, 0] * by_error / _SOFTNESS * weights
        by_log[:, :-1] -= weights[:, :-1] * by_log.sum(axis=1, keepdims=True)
        by_change = np.einsum("tij,ti->tj", self.slope, by_log)
        by_total = by_change[:, :-1].sum(axis=1, keepdims=True)
        gradient = np.append(
            np.einsum("tm,tmc->c", by_change[:, :-1] - shares * by_total, self.terms),
            [by_total.sum(), by_change[:, -1].sum(), (by_change * moved).sum()],
        )
        loss = (costs * counted).sum() + _RIDGE * values @ values
        return 100 * loss, 100 * (gradient + 2 * _RIDGE * values)


def cell_errors(tasks: list[Task], values: Array) -> Array:
    constants = as_constants(values)
    return np.reshape([task.error(constants) for task in tasks], (-1, len(CELLS))).mean(axis=0)


def left_out_errors(sets: list[Dataset], draws: int) -> Array:
    """Each set's errors, with the constants that are best on the sets from other sources."""
    by_set = [tasks_of(data, draws) for data in sets]
    best = np.array([best_rival(data, draws) for data in sets])
    learner, sources = Learner(by_set, best), np.array([data.source for data in sets])
    start = learner.learn()
    start[:-3] = 0
    without = {source: learner.minimum(sources != source, start) for source in set(sources)}
    return np.array([cell_errors(t, without[s]) for t, s in zip(by_set, sources, strict=True)])


def print_constants(sets: list[Dataset], draws: int, gains: bool) -> None:
    by_set = [tasks_of(data, draws) for data in sets]
    best = np.array([best_rival(data, draws) for data in sets])
    yardstick = np.isin([data.name for data in sets], YARDSTICK)

    def learn(name: str, tasks: list[list[Task]]) -> Array:
        values = Learner(tasks, best).learn()
        ratios = error_ratios(np.array([cell_errors(own, values) for own in tasks]), best)[:, 1:]
        means = (gmean(ratios[group], axis=None) for group in (yardstick, ~yardstick))
        print(name, *(f"{mean:.3f}" for mean in means), flush=True)
        return values

    print(as_constants(learn("all members", by_set)))
    for member, name in enumerate(MEMBERS if gains else ()):
        learn(f"without {name}", [[task.without(member) for task in own] for own in by_set])


if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--draws", type=int, default=8)
    arguments.add_argument("--gains", action="store_true", help="also leave out each member")
    options = arguments.parse_args()
    print_constants(list(datasets(YARDSTICK + OTHERS, options.data)), options.draws, options.gains)
