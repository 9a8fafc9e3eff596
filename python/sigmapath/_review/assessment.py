"""What the held-out labels say about a fit."""

import math

import numpy as np

from sigmapath._selection.folds import KnownLabels
from sigmapath._types import Bools, Floats, Ints

# A label is suspect if another class is this many times as likely without it.
_SUSPECT_ODDS = 4


def estimated_accuracy(
    labels: KnownLabels, chances: Floats, judged: Bools, weights: Floats
) -> float:
    right = chances.argmax(axis=1) == labels.codes
    weights = weights * labels.shares
    return float(np.average(right[judged], weights=weights[judged])) if judged.any() else math.nan


def suspect_rows(
    labels: KnownLabels, chances: Floats, judged: Bools, node_of: Ints, codes: Ints
) -> Ints:
    """The user's labelled rows that the other labels contradict, the most doubtful first."""
    rows, label = np.flatnonzero(codes >= 0), np.empty(labels.n_rows, dtype=np.intp)
    label[labels.rows] = np.arange(len(labels.rows))
    own = label[node_of[rows]]
    odds = chances[own, codes[rows]] / chances.max(axis=1)[own]
    suspects = np.flatnonzero(judged[own] & (odds * _SUSPECT_ODDS < 1))
    return rows[suspects[np.argsort(odds[suspects], kind="stable")]]
