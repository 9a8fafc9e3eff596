"""The order in which a model's answers are accepted."""

from typing import Any

import numpy as np

from sigmapath._types import Floats, Ints


def ranked_answers(model: Any) -> tuple[Ints, Floats]:
    """The rows that a fitted classifier answered, the surest first, and their probabilities."""
    graph, rows = model.nodes_.graph, np.flatnonzero(~model.labelled_ & ~model.unreachable_)
    sureness, order = model.posterior_.probabilities.max(axis=1), graph.random_order
    # Ties follow the graph's order, since the user's may be sorted by class.
    place = np.empty(len(graph), dtype=np.intp)
    place[order[np.argsort(-sureness[order], kind="stable")]] = np.arange(len(graph))
    rows = rows[np.argsort(place[model.nodes_.node_of[rows]], kind="stable")]
    return rows, sureness[model.nodes_.node_of[rows]]
