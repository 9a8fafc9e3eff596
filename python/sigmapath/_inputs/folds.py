"""Cross-validation on partly labelled data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from sigmapath._inputs.arguments import generator, one_of, whole_number
from sigmapath._inputs.labels import ContinuousLabels, read_labels
from sigmapath._inputs.targets import read_targets
from sigmapath._types import Ints, Seed


class LabelledKFold(BaseCrossValidator):
    """K folds whose test rows all have labels, so that any scikit-learn scorer can score them.

    Every training set keeps all the unlabelled rows. Classes are spread evenly over the folds.
    Continuous targets are split into plain folds, and there NaN marks the unlabelled rows.

    Parameters
    ----------
    n_splits : int
        The number of folds.
    shuffle : bool
        Shuffle the labelled rows first.
    random_state : int, Generator or RandomState, optional
        Seeds the shuffle.
    unlabeled, classes
        As given to :class:`GraphClassifier`.

    Examples
    --------
    >>> y = ["a", None, "a", "b", None, "b"]
    >>> [test.tolist() for train, test in LabelledKFold(2).split(y, y)]
    [[0, 3], [2, 5]]
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        shuffle: bool = False,
        random_state: Seed = None,
        unlabeled: Any = -1,
        classes: Any = None,
    ) -> None:
        one_of(shuffle, "shuffle", (True, False))
        if random_state is not None and not shuffle:
            raise ValueError("random_state has no effect unless shuffle=True")
        self.n_splits = whole_number(n_splits, "n_splits", 2)
        self.shuffle = shuffle
        self.random_state = random_state
        self.unlabeled = unlabeled
        self.classes = classes

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds.

        Parameters
        ----------
        X, y, groups
            Ignored.
        """
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Ints, Ints]]:
        """Yield the positions of each fold's training rows and test rows.

        Parameters
        ----------
        X : array-like of n rows
            Only its length is used.
        y : array-like of shape (n,)
            Labels or targets, with blanks.
        groups
            Ignored.
        """
        n_rows = X.shape[0] if hasattr(X, "shape") else len(y if X is None else X)
        try:
            codes = read_labels(y, n_rows, self.unlabeled, self.classes).codes
            rows = np.flatnonzero(codes >= 0)
        except ContinuousLabels:
            codes, rows = None, np.flatnonzero(~np.isnan(read_targets(y, n_rows)))
        if len(rows) < self.n_splits:
            raise ValueError(f"n_splits={self.n_splits} is more than the {len(rows)} labelled rows")
        if self.shuffle:
            generator(self.random_state).shuffle(rows)
        if codes is None:
            tests = np.array_split(rows, self.n_splits)
        else:
            # Dealt like cards, which also suits classes with fewer labels than there are folds.
            rows = rows[np.argsort(codes[rows], kind="stable")]
            tests = [rows[fold :: self.n_splits] for fold in range(self.n_splits)]
        for test in tests:
            yield np.delete(np.arange(n_rows), test), np.sort(test)
