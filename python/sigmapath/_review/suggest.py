"""Which rows to label next."""

import numpy as np

from sigmapath import _core
from sigmapath._graph.graph import NeighborGraph
from sigmapath._selection.unseen import path_lengths
from sigmapath._types import Floats, Ints

WALK_SIGMA = 1.6  # over the usual σ
_WALK_STEPS = 15


def suggest_rows(graph: NeighborGraph, probabilities: Floats, labelled: Ints, count: int) -> Ints:
    """Rows among doubtful rows, and far along the graph from the labels and from each other."""
    top = np.sort(probabilities, axis=1)[:, -2:]
    doubt = np.sqrt(1 - (top[:, -1] - top[:, 0])) + 1e-9
    return spread_rows(graph, doubt * graph.counts, labelled, count)


def spread_rows(graph: NeighborGraph, worth: Floats | Ints, taken: Ints, count: int) -> Ints:
    """Rows among rows of worth, apart from each other and from those taken, and copies of none."""
    weights = graph.weights(WALK_SIGMA * graph.usual_sigma, positive=True)
    degrees = weights.sum(axis=1).clip(1e-300)
    # A lazy walk moves the worth to dense places, so that an outlier is never picked for its own.
    for _ in range(_WALK_STEPS):
        worth = (worth + weights @ (worth / degrees)) / 2
    free = graph.duplicate_of == np.arange(len(graph))
    free[graph.duplicate_of[taken]] = False
    lengths = path_lengths(graph)
    picks = _core.spread_out(lengths, np.where(free, worth, -1.0), taken, min(count, len(graph)))
    return picks.astype(np.intp)
