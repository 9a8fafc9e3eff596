"""The subset labeler, whose cost is linear in the rows."""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._graph.build import subgraph
from sigmapath._graph.geometry import Geometry
from sigmapath._graph.graph import NeighborGraph
from sigmapath._inputs.arguments import generator, one_of, positive, whole_number
from sigmapath._labelers.base import CoreScorer, Labeler, Scorer
from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Ints, Seed, Values


@dataclass(repr=False)
class Delalleau(Labeler):
    """The subset labeler of Delalleau, Bengio and Le Roux (2005).

    It solves (λ·1_L + D − W) f = λ y on the labelled points and a few others, joined by the
    graph's own rule. Every other point takes the weighted mean over its ``n_neighbors`` nearest
    points of that subset, or over all of them if the graph is complete.

    Parameters
    ----------
    subset : "random", "greedy" or array of rows
        "greedy" adds the point farthest from the subset each time. Labelled rows always belong.
    subset_size : int
        The number of unlabelled points that "random" and "greedy" choose.
    label_weight : float from 1e-6 to 1e6
        λ, the pull of a label on its point.
    random_state : int, optional
        Seeds the draws.
    solver : {"auto", "cg"}
        As in :class:`Laplacian`.
    """

    subset: Any = "random"
    subset_size: int = 50
    label_weight: float = 1.4
    random_state: Seed = 0
    solver: str = "auto"

    def check(self, classes: Values) -> None:
        if not 1e-6 <= positive(self.label_weight, "label_weight") <= 1e6:
            raise ValueError(f"label_weight must be from 1e-6 to 1e6, not {self.label_weight!r}")
        one_of(self.solver, "solver", ("auto", "cg"))
        if isinstance(self.subset, str):
            one_of(self.subset, "subset", ("random", "greedy"))
            whole_number(self.subset_size, "subset_size", 0)

    def bind(self, graph: NeighborGraph, labels: KnownLabels, threads: int) -> Scorer:
        geometry = graph.geometry
        if geometry is None or (graph.features is None and sparse.issparse(geometry.data)):
            raise ValueError("Delalleau needs features or a dense matrix of distances")
        given = np.unique(labels.rows)
        rows = np.union1d(given, self._choose(geometry, given, threads))
        k = geometry.options.listed(len(rows))
        index, distance = geometry.index.nearest_among(rows, k, threads)
        edges = subgraph(geometry, rows, threads).distances
        edges.data *= geometry.length_unit
        scorer = CoreScorer(self, graph, labels, threads)
        scorer.core = _core.Delalleau(
            edges,
            rows,
            index,
            geometry.lengths(slice(None), rows[index], distance, threads) * geometry.length_unit,
            labels.by_row(),
            len(labels.classes),
            self.label_weight,
            getattr(_core.Method, self.solver),
        )
        return scorer

    def frozen(self) -> Labeler:
        if isinstance(self.random_state, int | np.integer):
            return deepcopy(self)
        seed = int(generator(self.random_state).integers(2**63))
        return replace(deepcopy(self), random_state=seed)

    def _choose(self, geometry: Geometry, given: Ints, threads: int) -> Ints:
        n = len(geometry.index)
        if not isinstance(self.subset, str):
            rows = np.asarray(self.subset)
            if rows.dtype == bool and rows.shape == (n,):
                return np.flatnonzero(rows)
            if rows.ndim != 1 or (
                rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n)
            ):
                raise ValueError(f"subset must list row numbers from 0 to {n - 1}")
            return rows.astype(np.intp)
        free = np.delete(np.arange(n), given)
        size = min(self.subset_size, len(free))
        if self.subset == "random":
            return generator(self.random_state).choice(free, size, replace=False)
        return geometry.index.farthest_first(given, size, threads)
