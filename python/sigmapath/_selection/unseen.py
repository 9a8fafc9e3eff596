"""The share of the rows in classes that have no label yet."""

import math

import numpy as np
from scipy import sparse
from scipy.special import expit

from sigmapath import _core
from sigmapath._graph.graph import NeighborGraph
from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Csr, Ints

# The log odds that one label in every class came about by chance, and not by design.
_BY_CHANCE = -3.0
# Among all rows by their number of neighbours, picks rank about this far above the middle.
_PICKED_LEAD = 0.15
# Good and Turing assume a random sample. This relative error allows for other ways to label.
_RELATIVE_ERROR = 0.35


def unseen_share(graph: NeighborGraph, labels: KnownLabels, sample: Ints) -> tuple[float, float]:
    """Its mean and variance among the unlabelled rows, of which `sample` is a fair part.

    Under random labels it is the share of the labels that are alone in their class. Labels that
    were spread out leave fewer gaps: then rows lie nearer to a label than labels do to each other.
    """
    count, alone = len(labels.rows), int(np.sum(labels.counts == 1))
    if len(labels.classes) == 1:
        return 1 / (count + 2), 1 / (count + 2) ** 2
    if not alone:
        return 0.0, 0.0
    odds = alone / (count - alone + 1)
    if sample.size:
        distance = _core.distances_to_others(path_lengths(graph), np.unique(labels.rows))
        nearer = _mean_rank(distance[labels.rows], distance[sample])
        odds /= max(1, nearer / (1 - nearer))
    share = odds / (1 + odds)
    variance = (_RELATIVE_ERROR * share) ** 2 + share / count
    if alone < count:
        return share, variance
    degrees = np.diff(graph.edges.indptr)
    lead = _mean_rank(degrees[labels.rows], degrees[sample]) - 0.5
    # The likelihood ratio of a mean of uniform ranks, whose variance is 1 / (12 count).
    chance = float(expit(_BY_CHANCE + 12 * count * _PICKED_LEAD * (lead - _PICKED_LEAD / 2)))
    return chance * share, chance * (variance + (1 - chance) * share**2)


def path_lengths(graph: NeighborGraph) -> Csr:
    """The edges in units of the median. From weights, the heaviest would have no length."""
    edges = graph.edges
    lengths = edges.data / graph.median_distance
    lengths += graph.from_weights
    return sparse.csr_array((lengths, edges.indices, edges.indptr), edges.shape)


def _mean_rank(values: np.ndarray, among: np.ndarray) -> float:
    """Strictly between 0 and 1. Ties count half."""
    among = np.sort(among)
    below = np.searchsorted(among, values) + np.searchsorted(among, values, "right")
    return math.fsum(below + 1) / len(values) / (2 * len(among) + 2)
