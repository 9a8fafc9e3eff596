"""Which rows to label next."""

import numpy as np

from sigmapath import _core
from sigmapath._graph.graph import NeighborGraph
from sigmapath._types import Floats, Ints

_WALK_SIGMA = 1.6  # over the usual σ
_WALK_STEPS = 15


def suggest_rows(graph: NeighborGraph, probabilities: Floats, labelled: Ints, count: int) -> Ints:
    """Rows among doubtful rows, and far along the graph from the labels and from each other."""
    top = np.sort(probabilities, axis=1)[:, -2:]
    doubt = np.sqrt(1 - np.ptp(top, axis=1)) + 1e-9
    lengths = graph.distances
    lengths.data /= graph.median_distance
    lengths.data += graph.from_weights  # where the heaviest edges have no length
    weights = graph.weights(_WALK_SIGMA * graph.usual_sigma, positive=True)
    degrees = weights.sum(axis=1).clip(1e-300)
    # A lazy walk moves the doubt to dense places, so that an outlier is never picked for its own.
    for _ in range(_WALK_STEPS):
        doubt = (doubt + weights @ (doubt / degrees)) / 2
    return _core.spread_out(lengths, doubt, labelled, min(count, len(graph))).astype(np.intp)
