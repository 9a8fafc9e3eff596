"""The best graph for a batch of data sets from one domain."""

import math
from collections.abc import Iterable, Sized
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from scipy import stats

from sigmapath._curves.piecewise import LossCurve
from sigmapath._graph.options import GraphOptions
from sigmapath._inputs.arguments import one_of, sigma_bounds, thread_count
from sigmapath._inputs.progress import progress
from sigmapath._inputs.projection import Projection
from sigmapath._inputs.tasks import run_tasks
from sigmapath._labelers.base import Labeler
from sigmapath._online.family import Family, SearchedData
from sigmapath._online.metric import choose_projection
from sigmapath._storage.stored import Stored

_SIGNIFICANCE = 0.005


@dataclass(repr=False)
class LearnedGraph(Stored):
    """The (k, σ) of least mean loss. Use it as ``GraphClassifier(**best.params)``.

    Attributes
    ----------
    n_neighbors : int
        The best k.
    sigma : float
        The geometric middle of the best piece.
    loss : float
        The mean loss there.
    curve : LossCurve
        The mean loss at ``n_neighbors``.
    curves : dict
        The mean loss curve of every k.
    projection : object or None
        The learned metric, with its ``matrix`` and a ``transform(X)``. None if none was asked for,
        or if none beat the plain distance.
    params : dict
        The arguments that give ``GraphClassifier`` this metric, graph and labeler.
    """

    n_neighbors: int
    sigma: float
    curves: dict[int, LossCurve]
    params: dict[str, Any]

    def __repr__(self) -> str:
        return f"<LearnedGraph: k={self.n_neighbors}, sigma={self.sigma:.4g}, loss={self.loss:.4g}>"

    @property
    def curve(self) -> LossCurve:
        return self.curves[self.n_neighbors]

    @property
    def projection(self) -> Projection | None:
        return self.params.get("projection")

    @property
    def loss(self) -> float:
        return float(self.curve(self.sigma))


def learn_graph(
    datasets: Iterable[tuple[Any, Any, Any]],
    n_neighbors: int | Iterable[int] = range(3, 21),
    *,
    bounds: tuple[float, float] | None = None,
    labeler: Labeler | None = None,
    learn_metric: bool = False,
    mode: str = "union",
    scaling: str | None = "local",
    metric: str = "euclidean",
    connect: bool = True,
    unlabeled: Any = -1,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> LearnedGraph:
    """Find the exact best (k, σ) for the mean of the data sets' loss curves.

    Parameters
    ----------
    datasets : iterable of (X, y, y_true)
        Problems from one domain: the rows, their few labels, and the right answers.
    n_neighbors : int or iterable of int
        The values of k. One neighbour search a data set serves them all. The smallest wins a tie.
    bounds : (low, high), optional
        The range of σ. The default is 0.1 to 3 median edges of the first data set.
    labeler : Labeler, optional
        The default is :class:`Balanced`, the default rule's graph part, and ``params`` then gives
        the whole default rule. The paper's labeler is ``Harmonic()``.
    learn_metric : bool
        First learn a projection of the columns, or one bandwidth for each. It is kept only if it
        beats no change on held-out classes. The data sets must share their columns. With the
        default labeler and bounds, ``params`` also keeps the default k and σ unless the best ones
        are clearly better.
    unlabeled
        As in :class:`Instance`.
    mode, scaling, metric, connect
        As in :func:`neighbor_graph`.
    n_jobs : int, optional
        The data sets that joblib runs at once, each on one thread. By default, they run in turn on
        every core, or on the backend that ``joblib.parallel_config`` names.
    verbose : bool
        Show a progress bar.
    """
    family = Family.read(
        n_neighbors, labeler, unlabeled, mode=mode, scaling=scaling, metric=metric, connect=connect
    )
    threads, limits = thread_count(n_jobs), None if bounds is None else sigma_bounds(bounds)
    one_of(learn_metric, "learn_metric", (True, False))
    if learn_metric and (datasets := list(datasets)):
        with progress("metrics tried", None, verbose) as advance:
            projection = choose_projection(datasets, family, n_jobs, advance)
        family = replace(family, projection=projection)
    total = len(datasets) if isinstance(datasets, Sized) else None
    stream = iter(datasets)
    if (head := next(stream, None)) is None:
        raise ValueError("datasets is empty")
    results, usual = [], None
    if limits is None:
        first = SearchedData(head, family, threads)
        graph = first.instance(family.counts[-1]).graph
        results.append(first.curves(limits := graph.bounds))
        usual = graph.usual_sigma
    else:
        stream = chain([head], stream)
    with progress("data sets", total, verbose) as advance:
        if results:
            advance()
        results += run_tasks(partial(_curves, family, limits), stream, n_jobs, advance)
    best = best_graph(results, family)
    if learn_metric and labeler is None and usual:
        k = min(family.counts, key=lambda k: abs(k - GraphOptions.n_neighbors))
        gains = [each[k](usual) - each[best.n_neighbors](best.sigma) for each in results]
        if not _surely_positive(gains):
            best.params |= {"n_neighbors": k, "sigma": "auto"}
    return best


def best_graph(results: list[dict[int, LossCurve]], family: Family) -> LearnedGraph:
    curves = {k: LossCurve.mean([result[k] for result in results]) for k in family.counts}
    k = min(curves, key=lambda k: round(float(curves[k].losses.min()), 12))
    piece = curves[k].best()
    sigma = math.sqrt(piece.low) * math.sqrt(piece.high)
    return LearnedGraph(k, sigma, curves, family.params(k, sigma))


def _surely_positive(gains: list[float]) -> bool:
    """By a t-test, which is strict because the best of many choices was tested."""
    if len(gains) < 2:
        return False
    return bool(np.mean(gains) > stats.t.isf(_SIGNIFICANCE, len(gains) - 1) * stats.sem(gains))


def _curves(
    family: Family, bounds: tuple[float, float], dataset: Any, threads: int
) -> dict[int, LossCurve]:
    return SearchedData(dataset, family, threads).curves(bounds)
