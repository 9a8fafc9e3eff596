"""The default labeler's last step: neighbours vote, which clears stray labels."""

from dataclasses import replace

import numpy as np

from sigmapath import _core
from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.rule import RULE
from sigmapath._inputs.labels import Labels
from sigmapath._selection.calibration import Spread, power_for_confidence, unbalanced
from sigmapath._types import Ints

_SAMPLED_ROWS = 400


def vote(
    graph: NeighborGraph, labels: Labels, spread: Spread, open_rows: Ints, threads: int
) -> Spread:
    """Each row takes the weighted mean of its neighbours' sharpened scores."""
    if not open_rows.size:
        return spread
    votes = replace(spread.calibration, power=RULE.vote_power).probabilities(spread.scores)
    votes[labels.given] = spread.scores[labels.given]
    sigma, edges = spread.sigma * RULE.vote_width, graph._edges
    tally = _core.extend(edges.indptr, edges.indices, edges.data, sigma, votes, threads)

    # The held-out labels set the mean confidence, and the vote keeps it. Sorting makes the
    # sample even, and the same for any order of the rows.
    rows = open_rows[np.argsort(tally.max(axis=1)[open_rows])]
    rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _SAMPLED_ROWS)).astype(int)]
    confidence = float(spread.calibration.probabilities(spread.own[rows]).max(axis=1).mean())
    calibration = replace(
        unbalanced(votes.shape[1]), power=power_for_confidence(tally[rows], confidence)
    )
    return Spread(sigma, votes, calibration, own=tally)
