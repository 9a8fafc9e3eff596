"""The graphs G(k, σ) that learning across data sets chooses from."""

from dataclasses import dataclass, replace
from typing import Any

from sigmapath._curves.instance import Instance
from sigmapath._curves.piecewise import LossCurve
from sigmapath._graph.graph import GraphOptions, build_graph, find_neighbors, read_space
from sigmapath._inputs.arguments import allow_underflow, neighbor_counts
from sigmapath._inputs.matrices import read_matrix
from sigmapath._labelers.base import Harmonic, Labeler, check_labeler

# The default bounds, in median edges.
_NARROWEST, _WIDEST = 0.1, 3.0


@dataclass(frozen=True)
class Family:
    counts: list[int]
    options: GraphOptions  # at the largest k
    labeler: Labeler
    unlabeled: Any

    @classmethod
    def read(
        cls, n_neighbors: Any, labeler: Labeler | None, unlabeled: Any, **options: Any
    ) -> "Family":
        counts = neighbor_counts(n_neighbors)
        labeler = Harmonic() if labeler is None else check_labeler(labeler)._frozen()
        return cls(counts, GraphOptions(counts[-1], **options), labeler, unlabeled)


class SearchedData:
    """One data set and its one neighbour search, which serves every k."""

    @allow_underflow
    def __init__(self, dataset: Any, family: Family, threads: int) -> None:
        if not isinstance(dataset, tuple | list) or len(dataset) != 3:
            raise ValueError("each data set must be a tuple (X, y, y_true)")
        X, self._y, self._truth = dataset
        self._family, self._threads = family, threads
        self._space = read_space(read_matrix(X, family.options.metric, copy=False), family.options)
        self._neighbors = find_neighbors(self._space, family.options, threads)

    @allow_underflow
    def instance(self, k: int) -> Instance:
        family = self._family
        options = replace(family.options, n_neighbors=k)
        graph = build_graph(self._space, self._neighbors, options, self._threads)
        return Instance(
            graph,
            self._y,
            self._truth,
            family.labeler,
            unlabeled=family.unlabeled,
            n_jobs=self._threads,
        )

    def curves(self, bounds: tuple[float, float]) -> dict[int, LossCurve]:
        return {k: self.instance(k).loss_curve(bounds) for k in self._family.counts}

    def natural_bounds(self) -> tuple[float, float]:
        median = self.instance(self._family.counts[-1]).graph.median_distance
        return _NARROWEST * median, _WIDEST * median
