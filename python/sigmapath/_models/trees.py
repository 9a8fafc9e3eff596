"""Extremely randomised trees (Geurts, Ernst and Wehenkel 2006), for classes or real values."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._models.examples import Examples
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

FOLDS = 5
_TREES = 80


@dataclass(frozen=True)
class Forest(Stored):
    """A row goes from node i to ``child[i] + (row[column[i]] > value[i])``, until it stays."""

    root: Ints
    column: Ints
    child: Ints
    value: Floats
    answer: Floats
    classes: int

    def predict(self, points: Floats, threads: int, trees: slice = slice(None)) -> Floats:
        """Each class's share of the votes, or one column with the trees' mean answer."""
        nodes = self.column, self.child, self.value, self.answer
        return _core.forest_votes(self.root[trees], *nodes, points, self.classes, threads)


def fit_forest(points: Floats, examples: Examples, threads: int) -> tuple[Forest, Floats, Floats]:
    """The forest, the examples' held-out predictions, and the columns' importance by fold.

    Each tree leaves out one of ``examples.folds(FOLDS)``. Row f of the importances comes from the
    trees that never saw fold f.
    """
    own, folds = points[examples.rows], examples.folds(FOLDS)
    members = sparse.csr_array(folds != np.arange(_TREES)[:, None] % FOLDS)
    # Thrice the usual number of cuts finds the few columns that matter among many.
    candidates = math.ceil(3 * math.sqrt(points.shape[1]))
    shift = 0 if examples.classes else examples.targets.mean()
    root, column, child, value, answer, importance = _core.grow_forest(
        own,
        examples.targets - shift,
        examples.weights,
        examples.classes,
        members,
        candidates,
        threads,
    )
    forest = Forest(root, column, child, value, answer + shift, examples.classes)
    held_out = np.zeros((len(own), max(1, examples.classes)))
    for fold in range(folds.max() + 1):
        held_out[folds == fold] = forest.predict(own[folds == fold], 1, slice(fold, None, FOLDS))
    return forest, held_out, importance.reshape(-1, FOLDS, points.shape[1]).sum(axis=0)
