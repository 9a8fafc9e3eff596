"""What a fitted classifier holds: its graph, and the answers it gives for old and new rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._graph.graph import (
    GraphOptions,
    NeighborGraph,
    build_graph,
    check_pair_count,
    find_neighbors,
    read_space,
)
from sigmapath._graph.scaling import MOST_WHITENED_COLUMNS, Ruler, WhitenedRuler, kth_distance
from sigmapath._inputs.labels import UNLABELLED, Labels
from sigmapath._neighbors.index import Neighbors, first, make_index, prepare
from sigmapath._selection.calibration import Calibration, Spread
from sigmapath._storage.stored import Stored, restore
from sigmapath._types import Bools, Floats, Ints, Matrix

# Rows this close, relative to the distance between neighbours, are the same row.
_SAME_ROW = 1e-12


@dataclass(frozen=True)
class Layout(Stored):
    """The part that does not depend on the labels."""

    graph: NeighborGraph
    metric: str
    twin: Ints  # the first row that equals each row

    @classmethod
    def build(
        cls, matrix: Matrix, options: GraphOptions, *, by_chord: bool, whiten: bool, threads: int
    ) -> "Layout":
        metric, narrow = options.metric, matrix.shape[1] <= MOST_WHITENED_COLUMNS
        if narrow and sparse.issparse(matrix) and metric != "precomputed":
            matrix = matrix.toarray()
        space = read_space(matrix, options)
        if by_chord and metric == "cosine":
            space, options = (
                make_index(space.data, "euclidean", options.search),
                replace(options, metric="euclidean"),
            )
        neighbors = find_neighbors(space, options, threads)
        index = neighbors[0]
        ruler = Ruler.fit(neighbors, options.n_neighbors, options.scaling == "local")
        if (
            whiten
            and narrow
            and ruler.local
            and options.metric in ("euclidean", "l2")
            and options.mode != "complete"
        ):
            ruler = WhitenedRuler.around(ruler, space.data, index, threads)
        rows = np.arange(len(space))
        twin = np.where(_is_same(neighbors, ruler), np.minimum(rows, index[:, 0]), rows)
        return cls(build_graph(space, neighbors, options, threads, ruler), metric, twin)

    def search(self, matrix: Matrix, threads: int) -> tuple[Matrix, Neighbors]:
        space, queries = self.graph._space, prepare(matrix, self.metric)
        if sparse.issparse(queries) and isinstance(self.graph._ruler, WhitenedRuler):
            queries = queries.toarray()
        k = self.graph._options.listed(len(space))
        check_pair_count(queries.shape[0], k)
        return queries, space.query(queries, k, threads)

    def diagnostics(self) -> dict[str, float]:
        graph = self.graph
        return {
            "n_edges": graph._edges.nnz // 2,
            "n_components": graph.n_components,
            "n_links": graph.n_links,
            "n_duplicates": int(np.count_nonzero(self.twin != np.arange(len(graph)))),
            "max_degree": int(np.diff(graph._edges.indptr).max()),
            "median_distance": graph.median_distance,
        }

    def novelty(self, matrix: Matrix, threads: int) -> Floats:
        ruler = self.graph._ruler
        index, distance = first(self.search(matrix, threads)[1], ruler.k)
        found = (index >= 0).sum(axis=1)
        usual = ruler.reach[index].sum(axis=1, where=index >= 0)
        own = kth_distance(index, distance, ruler.k) * found
        with np.errstate(over="ignore"):
            return np.divide(own, usual, out=np.full(len(own), np.inf), where=found > 0)

    def _pack(self) -> dict[str, Any]:
        return {**vars(self), "graph": self.graph.__getstate__()}

    def _unpack(self, state: dict[str, Any]) -> None:
        vars(self).update(state, graph=restore(NeighborGraph, state["graph"]))


@dataclass(frozen=True)
class Answers(Stored):
    """Probabilities for the training rows, and what it takes to extend them to new rows."""

    sigma: float
    scores: Floats
    calibration: Calibration
    probabilities: Floats  # equal rows share theirs, even where their given labels differ
    unreachable: Bools
    labelled: Ints

    @classmethod
    def build(cls, layout: Layout, labels: Labels, spread: Spread, open_rows: Ints) -> "Answers":
        labelled, classes = np.flatnonzero(labels.given), len(labels.classes)
        probabilities = spread.calibration.probabilities(spread.own)
        probabilities[labelled] = labels.codes[labelled, None] == np.arange(classes)
        reached = labels.given
        reached[open_rows] = True
        if np.any(layout.twin != np.arange(len(reached))):
            # Equal rows vote: those with labels if there are any, and otherwise those reached.
            standing = reached.astype(int) + labels.given
            best = np.zeros_like(standing)
            np.maximum.at(best, layout.twin, standing)
            voters = np.flatnonzero(standing == best[layout.twin])
            votes = np.zeros_like(probabilities)
            np.add.at(votes, layout.twin[voters], probabilities[voters])
            probabilities = votes[layout.twin] / votes[layout.twin].sum(axis=1, keepdims=True)
            reached = best[layout.twin] > 0
        probabilities[~reached] = 1 / classes
        return cls(
            spread.sigma, spread.scores, spread.calibration, probabilities, ~reached, labelled
        )

    def extend(self, layout: Layout, matrix: Matrix, threads: int) -> tuple[Floats, Bools]:
        """New rows' probabilities, and which of them no label reaches."""
        ruler = layout.graph._ruler
        queries, (index, distance) = layout.search(matrix, threads)
        lengths = ruler.query_lengths(queries, index, distance, threads)
        cut_off = (index < 0) | self.unreachable[index]
        start = np.arange(0, index.size + 1, index.shape[1], dtype=np.int32)
        scores = _core.extend(
            start, np.where(cut_off, -1, index), lengths, self.sigma, self.scores, threads
        )
        probabilities = self.calibration.probabilities(scores)
        same = _is_same((index, distance), ruler)
        probabilities[same] = self.probabilities[index[same, 0]]
        probabilities[cut_off[:, 0]] = 1 / probabilities.shape[1]
        return probabilities, cut_off[:, 0]

    def _pack(self) -> dict[str, Any]:
        return {**vars(self), "calibration": self.calibration.__getstate__()}

    def _unpack(self, state: dict[str, Any]) -> None:
        vars(self).update(state, calibration=restore(Calibration, state["calibration"]))


def likeliest(probabilities: Floats, unreachable: Bools) -> Ints:
    return np.where(unreachable, UNLABELLED, probabilities.argmax(axis=1))


def _is_same(neighbors: Neighbors, ruler: Ruler) -> Bools:
    index, distance = neighbors
    return distance[:, 0] <= _SAME_ROW * ruler.reach[index[:, 0]]
