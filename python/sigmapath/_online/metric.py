"""Chooses a metric for a batch of data sets, with no change among the choices."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from itertools import cycle, islice
from typing import Any

import numpy as np
from scipy import stats

from sigmapath._graph.options import GraphOptions
from sigmapath._graph.whitening import MOST_WHITENED_COLUMNS
from sigmapath._inputs.arguments import allow_underflow
from sigmapath._inputs.encoder import FeatureEncoder
from sigmapath._inputs.labels import encode, read_labels
from sigmapath._inputs.projection import Projection, check_names, column_names
from sigmapath._inputs.tasks import run_tasks
from sigmapath._labelers.balanced import Balanced
from sigmapath._labelers.default import DefaultRule
from sigmapath._neighbors.index import prepare
from sigmapath._online.descent import KINDS, fit_metric, power
from sigmapath._online.episodes import Sample, halves, in_one_form
from sigmapath._online.family import Family, SearchedData, unpacked
from sigmapath._types import Bools, Floats

_METRICS = ("euclidean", "l2", "cosine")
_MOST_PROJECTED_COLUMNS = 1024  # wider rows get one factor a column
_MOST_SETS, _MOST_CELLS = 64, 2**25
_STRENGTHS = (0.5, 1.1)
_TRIALS = 8  # on each half
# A metric must beat no change by this many standard errors, and a freer metric by this many.
_DOUBT, _BENEFIT = 1.5, 1.5


@allow_underflow
def choose_projection(
    datasets: list[Any], family: Family, n_jobs: int | None, advance: Callable[[], object]
) -> Projection | None:
    """Each candidate is learned on one half of the data, and labels the other."""
    if family.options.metric not in _METRICS:
        raise ValueError(
            f"learn_metric needs metric='euclidean' or 'cosine', not {family.options.metric!r}"
        )
    largest = max((unpacked(dataset) for dataset in datasets), key=lambda data: np.size(data[1]))[0]
    encoder = FeatureEncoder.fit(largest, family.options.metric, rescale=family.rescales)[0]
    names = column_names(largest)
    samples = _samples(datasets, family, encoder, names)
    width = len(encoder.column_of)
    dense = width <= _MOST_PROJECTED_COLUMNS
    first, second = halves(samples := in_one_form(samples, dense)) if samples else ([], [])
    if not (first and second):
        raise ValueError(
            "learn_metric needs more data: at least 16 distinct rows with known classes, of two "
            "classes or more"
        )
    kinds = KINDS[: 1 + dense + (width <= MOST_WHITENED_COLUMNS)]
    labeler = DefaultRule() if family.given_labeler is None else Balanced()
    judge = Family([10], GraphOptions(metric=family.options.metric), labeler, -1)

    def errors_of(*kinds: str | None) -> Floats:
        tasks = [(kind, *pair) for kind in kinds for pair in ((first, second), (second, first))]
        results = run_tasks(partial(_trial, judge), tasks, n_jobs, advance)
        return np.hstack([np.vstack(results[::2]), np.vstack(results[1::2])])

    if not (unchanged := errors_of(None)).any():
        return None
    errors = errors_of(*kinds)
    # Twice the data favours the freer and stronger candidates, which come last.
    eligible = _beats(errors, unchanged, _DOUBT)
    if not eligible.any():
        return None
    best = errors[np.argmin(np.where(eligible, errors.mean(axis=1), np.inf))]
    chosen = np.flatnonzero(eligible & ~_beats(best, errors, _BENEFIT))[-1]
    kind, strength = divmod(chosen, len(_STRENGTHS))
    matrix = power(fit_metric(samples, kinds[kind]), _STRENGTHS[strength])
    encoding = {field.name: getattr(encoder, field.name) for field in fields(encoder)}
    return Projection(**encoding, matrix=matrix, names=names)


def _beats(errors: Floats, rival: Floats, standard_errors: float) -> Bools:
    gains = rival - errors
    return gains.mean(axis=1) > standard_errors * stats.sem(gains, axis=1)


def _samples(
    datasets: list[Any], family: Family, encoder: FeatureEncoder, names: list[str] | None
) -> list[Sample]:
    """Of data sets from all over the list, until there are enough."""
    samples: list[Sample] = []
    for place in np.random.default_rng(0).permutation(len(datasets)):
        X, y, truth = datasets[place]
        check_names(X, names)
        matrix = prepare(encoder.transform(X), family.options.metric)
        labels = read_labels(y, matrix.shape[0], family.unlabeled)
        codes = encode(truth, matrix.shape[0], labels.classes, family.unlabeled, "truth")
        if sample := Sample.of(matrix, labels, codes):
            samples.append(sample)
        if len(samples) == _MOST_SETS or sum(each.points.size for each in samples) > _MOST_CELLS:
            break
    return samples


@allow_underflow
def _trial(judge: Family, task: tuple[str | None, list[Sample], list[Sample]], _: int) -> Floats:
    """The errors at each strength, on the same problems for every kind."""
    kind, seen, unseen = task
    metrics = [np.ones(seen[0].points.shape[1])]
    if kind:
        learned = fit_metric(seen, kind)
        metrics = [power(learned, strength) for strength in _STRENGTHS]
    rng, errors = np.random.default_rng(1), np.empty((len(metrics), _TRIALS))
    for trial, sample in enumerate(islice(cycle(unseen), _TRIALS)):
        points, truth, labelled = sample.episode(rng)
        dataset = points, np.where(labelled, truth, -1), truth
        for place, metric in enumerate(metrics):
            projection = Projection(judge.options.metric, len(metric), matrix=metric)
            data = SearchedData(dataset, replace(judge, projection=projection), 1)
            problem = data.instance(judge.counts[0])
            errors[place, trial] = problem.loss(problem.graph.usual_sigma)
    return errors
