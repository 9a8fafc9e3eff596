"""Exp3-Set's loop over a stream of data sets."""

from collections.abc import Iterable, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from sigmapath._inputs.arguments import one_of, sigma_bounds, thread_count
from sigmapath._inputs.progress import progress
from sigmapath._labelers.base import Labeler
from sigmapath._online.exp3set import Exp3Set
from sigmapath._online.family import Family, SearchedData
from sigmapath._online.learn import LearnedGraph, best_graph
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints


@dataclass(repr=False)
class OnlineHistory(Stored):
    """What happened in each round of :func:`learn_online`.

    Attributes
    ----------
    n_neighbors, sigmas, losses : ndarray of shape (T,)
        The learner's draws, and their losses.
    regret : ndarray of shape (T,), or None
        The running sum of the losses, less that of ``best``.
    best : LearnedGraph, or None
        The best fixed choice for the whole stream, in hindsight.
    """

    n_neighbors: Ints
    sigmas: Floats
    losses: Floats
    regret: Floats | None = None
    best: LearnedGraph | None = None


def learn_online(
    datasets: Iterable[tuple[Any, Any, Any]],
    learner: Exp3Set,
    *,
    feedback: str = "curve",
    regret: bool = True,
    n_neighbors: int | None = None,
    labeler: Labeler | None = None,
    unlabeled: Any = -1,
    n_jobs: int | None = None,
    verbose: bool = False,
    **graph_options: Any,
) -> OnlineHistory:
    """For each data set, draw a graph from the learner, take its loss and update the learner.

    Parameters
    ----------
    datasets : iterable of (X, y, y_true)
        Problems from one domain: the rows, their few labels, and the right answers.
    learner : Exp3Set
        It is updated in place, so a later call goes on from where this one stopped.
    feedback : {"curve", "set"}
        The whole loss curve, or the paper's feedback set around the draw.
    regret : bool
        Whether to measure regret, which takes every curve even if the learner sees only sets.
    n_neighbors : int, default 10
        k, unless the learner learns it.
    labeler : Labeler, optional
        As in :func:`learn_graph`.
    unlabeled, n_jobs
        As in :class:`Instance`.
    verbose : bool
        Show a progress bar.
    **graph_options
        ``mode``, ``scaling``, ``metric`` and ``connect``, as in :func:`neighbor_graph`.
    """
    one_of(feedback, "feedback", ("curve", "set"))
    bounds = sigma_bounds(learner.bounds.tolist())
    if learner.n_neighbors and n_neighbors is not None:
        raise ValueError("the learner chooses n_neighbors, so it cannot also be given here")
    counts = learner.n_neighbors or [10 if n_neighbors is None else n_neighbors]
    family = Family.read(counts, labeler, unlabeled, **graph_options)
    rounds, seen = [], []
    with progress(
        "rounds", len(datasets) if isinstance(datasets, Sized) else None, verbose
    ) as advance:
        for dataset in datasets:
            data = SearchedData(dataset, family, thread_count(n_jobs))
            if learner.awaits_bounds:
                learner.set_bounds(bounds := data.natural_bounds())
            curves = data.curves(bounds) if regret or feedback == "curve" else {}
            k, sigma = learner.sample() if learner.n_neighbors else (counts[0], learner.sample())
            piece = (
                curves[k].piece(sigma) if curves else data.instance(k).feedback_set(sigma, bounds)
            )
            learner.update(
                piece if feedback == "set" else curves if learner.n_neighbors else curves[k]
            )
            rounds.append((k, sigma, piece.loss))
            if regret:
                seen.append(curves)
            advance()
    if not rounds:
        raise ValueError("datasets is empty")
    history = OnlineHistory(*(np.array(column) for column in zip(*rounds, strict=True)))  # type: ignore[arg-type]
    if regret:
        history.best = best = best_graph(seen, family)
        history.regret = np.cumsum(
            history.losses - [curves[best.n_neighbors](best.sigma) for curves in seen]
        )
    return history
