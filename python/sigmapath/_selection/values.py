"""Real-valued labels by row of the graph, and intervals from their held-out residuals."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import stats

from sigmapath._graph.graph import NeighborGraph
from sigmapath._types import Floats, Ints


@dataclass(frozen=True)
class KnownValues:
    """Labels stand in an order that looks random. Copies give their row one label, their mean."""

    rows: Ints
    values: Floats  # less `centre` and over `unit`, so that they lie from −1 to 1
    counts: Ints  # of the copies
    scatter: Floats  # the copies' variance, in the same unit
    centre: float
    unit: float

    @classmethod
    def on(cls, graph: NeighborGraph, targets: Floats, node_of: Ints) -> "KnownValues":
        given = np.flatnonzero(~np.isnan(targets))
        # Sums must not depend on the order of the rows.
        given = given[np.argsort(targets[given])]
        low, high = targets[given[[0, -1]]] / 2
        centre, unit = float(low + high), float(high - low)
        values = (targets[given] - centre) / (unit or 1)
        place = np.empty(len(graph), dtype=np.intp)
        place[graph.random_order] = np.arange(len(graph))
        places, label, counts = np.unique(
            place[node_of[given]], return_inverse=True, return_counts=True
        )
        means = np.bincount(label, values) / counts
        scatter = np.bincount(label, (values - means[label]) ** 2) / counts
        return cls(graph.random_order[places], means, counts, scatter, centre, unit)

    def noise_shares(self, held_out_error: float) -> Floats:
        """How much of each label's distance from a model is noise, by how much copies differ."""
        noise = self.scatter @ self.counts / max(1, (self.counts - 1).sum()) / self.counts
        return noise / (noise + max(0.0, held_out_error - noise.mean()) + 1e-300)


def half_width(residuals: Floats, confidence: float) -> float:
    """A new residual is at most this with the given chance. `residuals` are sizes, ascending."""
    count = len(residuals)
    if not count:
        return math.inf
    rank = math.ceil((count + 1) * confidence - 1e-9)
    if rank <= count:
        return float(residuals[max(rank, 1) - 1])
    # The largest residual vouches for count / (count + 1). Student's tail takes it from there.
    wanted, vouched = stats.t.isf([(1 - confidence) / 2, 0.5 / (count + 1)], max(1, count - 1))
    return float(residuals[-1] * wanted / vouched)
