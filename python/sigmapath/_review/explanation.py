"""The labelled rows behind an answer."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.laplacian import Dirichlet
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints, Values

_TOLERANCE = 1e-11
NEGLIGIBLE_SHARE = 1e-9
_GROUPS = 16
_PRINTED_ROWS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Stored):
    """The labelled rows that bear on one row's answer, from :meth:`GraphClassifier.explain`.

    Attributes
    ----------
    row : int
        Its position in X.
    label, probability
        The row's entry in ``transduction_``, and the probability of that.
    rows : ndarray of int
        Labelled rows, with the largest share first.
    labels : ndarray
        Their labels.
    shares : ndarray
        The chance that a random walk from the row meets each of them before any other label.
    graph_weight : float
        How much the graph counts in the model's answers. Models of the features have the rest.
    """

    row: int
    label: Any
    probability: float
    rows: Ints
    labels: Values
    shares: Floats
    graph_weight: float

    def __repr__(self) -> str:
        if not self.rows.size:
            return f"Row {self.row} has no path to a label."
        lines = [f"Row {self.row} is {self.label!r}, with probability {self.probability:.2f}."]
        shown = (part[:_PRINTED_ROWS].tolist() for part in (self.shares, self.rows, self.labels))
        for share, row, label in zip(*shown, strict=True):
            lines.append(f"{share:7.1%}  row {row}, labelled {label!r}")
        if (rest := 1 - self.shares[:_PRINTED_ROWS].sum()) > 5e-4:
            lines.append(f"{rest:7.1%}  other rows")
        if self.graph_weight < 0.995:
            lines.append(f"These are shares of the graph, which counts {self.graph_weight:.0%}.")
        return "\n".join(lines)


def walk_shares(
    graph: NeighborGraph, labelled: Ints, node: int, sigma: float, threads: int
) -> Floats:
    """The weight of each labelled node in the harmonic scores of `node`."""
    copies = graph.duplicate_of[labelled] == graph.duplicate_of[node]
    if copies.any():
        return copies / copies.sum()
    system = Dirichlet(graph.edges, labelled, threads=threads)
    if node not in system.open_rows:
        return np.zeros(len(labelled))
    # The Laplacian is symmetric, so a current into the node leaves by each label in its share.
    weights, source = graph.weights(sigma), np.zeros((len(graph), 1))
    source[node] = current = weights[[node]].sum()
    if current > 0:
        grounded = sparse.csr_array((len(labelled), 1))
        potential = system.solve(sigma, grounded, _TOLERANCE, threads, source=source)[0]
        with np.errstate(over="ignore"):
            shares = weights[labelled] @ potential[:, 0] / current
        if abs(shares.sum() - 1) < 1e-6:
            return shares.clip(0)
    return _shares_by_groups(system, node, sigma, threads)


def _shares_by_groups(system: Dirichlet, node: int, sigma: float, threads: int) -> Floats:
    """Where weights underflow, so does a current. Few labels matter then: search for them."""
    system.core.keep([sigma], _TOLERANCE, threads)
    count = len(system.boundary)
    live, size = np.arange(count), count
    while True:
        size = -(-size // _GROUPS)
        group = np.unique(live // size, return_inverse=True)[1]
        values = sparse.csr_array((np.ones(len(live)), (live, group)), (count, group[-1] + 1))
        found = system.solve(sigma, values, _TOLERANCE, threads, rows=np.array([node]))[0][0, group]
        if size == 1:
            return np.bincount(live, found.clip(0), count).astype(np.float64)
        live = live[found > NEGLIGIBLE_SHARE]
