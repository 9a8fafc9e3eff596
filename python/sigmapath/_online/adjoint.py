"""A smooth loss of the harmonic labeler, and its gradient with respect to the rows' positions.

The scores solve A f = b, and both sides depend on every edge's weight. One more solve with the same
factor, A λ = ∂loss/∂f, gives the derivative for all edges at once: −(λ_u − λ_v)·(f_u − f_v).
"""

import numpy as np
from scipy import sparse, special

from sigmapath._graph.laplacian import Dirichlet
from sigmapath._graph.lists import plain_lists
from sigmapath._graph.options import GraphOptions
from sigmapath._types import Bools, Csr, Floats, Ints, Matrix

NEIGHBORS = 10
# Wider than is best for labelling, so that every listed neighbour has a say in the gradient.
SIGMA = 0.4
# Each class's scores are taken over their mean, lifted by FLOOR, and raised to the power SHARPNESS.
FLOOR, SHARPNESS = 1.0, 4.0
_LEAST_MASS = 1e-9
_LONGEST = 2.0  # a far outlier keeps a hold, or its adjoint would swamp the others'


def loss_and_gradient(
    points: Matrix, truth: Ints, labelled: Bools, tolerance: float = 1e-4
) -> tuple[float, Csr]:
    """The mean cross-entropy of the unlabelled rows, and G such that ∂loss/∂points = G @ points.

    The graph is the locally scaled union graph of the points, which must be distinct. Every class
    needs a label.
    """
    n = len(truth)
    lists = plain_lists(points, GraphOptions(NEIGHBORS), 1)
    own = np.broadcast_to(np.arange(n)[:, None], lists.rows.shape)
    pairs = np.minimum(own, lists.rows) * n + np.maximum(own, lists.rows)
    pairs, first = np.unique(pairs, return_index=True)
    start, end = np.divmod(pairs, n)
    # Rows that differ by rounding alone may still come out at distance 0.
    distances = np.maximum(lists.distances, 1e-9 * lists.distances.max() or 1)
    distance, local_scale = distances.ravel()[first], distances[:, -1]
    length = np.minimum(distance / np.sqrt(local_scale[start] * local_scale[end]), _LONGEST)
    exponent = (length / SIGMA) ** 2

    system = Dirichlet(_symmetric(start, end, length, n), np.flatnonzero(labelled))
    system.core.keep([SIGMA], tolerance, 1)
    one_hot = sparse.csr_array(np.eye(truth.max() + 1)[truth[labelled]])
    scores = system.solve(SIGMA, one_hot, tolerance, 1)[0]
    source = np.zeros_like(scores)
    loss, source[~labelled] = _cross_entropy(scores[~labelled].clip(0), truth[~labelled])
    adjoint = system.solve(SIGMA, 0 * one_hot, tolerance, 1, source=source)[0]
    flow = np.einsum("ec,ec->e", adjoint[start] - adjoint[end], scores[start] - scores[end])
    by_log_exponent = flow * np.exp(-exponent) * exponent

    # An exponent grows with its edge's length, and falls with the local scale at each end.
    by_log_scale = -np.bincount(np.append(start, end), np.tile(by_log_exponent, 2), n)
    pull = _symmetric(start, end, 2 * by_log_exponent / distance**2, n)
    pull += _symmetric(np.arange(n), lists.rows[:, -1], by_log_scale / local_scale**2, n)
    return loss, sparse.dia_array((pull.sum(axis=1), 0), (n, n)) - pull


def _cross_entropy(scores: Floats, truth: Ints) -> tuple[float, Floats]:
    """With its gradient. The classes get equal mass, as they nearly do in the default rule."""
    mass = scores.mean(axis=0) + _LEAST_MASS
    relative, right = scores / mass, (np.arange(len(truth)), truth)
    logs = special.log_softmax(SHARPNESS * np.log(relative + FLOOR), axis=1)
    slope = np.exp(logs)
    slope[right] -= 1
    slope *= SHARPNESS / (relative + FLOOR) / len(truth)
    return -float(logs[right].mean()), (slope - (slope * relative).mean(axis=0)) / mass


def _symmetric(start: Ints, end: Ints, values: Floats, n: int) -> Csr:
    ends = np.append(start, end), np.append(end, start)
    return sparse.csr_array((np.tile(values, 2), ends), (n, n))
