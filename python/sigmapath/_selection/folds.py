"""The labels as a labeler sees them: by row of the graph, and dealt into folds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from sigmapath._graph.graph import NeighborGraph
from sigmapath._graph.options import MOST_NEIGHBOR_PAIRS
from sigmapath._inputs.labels import UNLABELLED, Labels
from sigmapath._types import Bools, Csr, Floats, Ints, Values

# Small problems can afford more folds, which come closer to leaving out one label.
_FEWEST_FOLDS, _MOST_FOLDS, _AFFORDABLE_SCORES = 3, 8, 200_000


@dataclass(frozen=True)
class KnownLabels:
    """The labels that a :class:`Labeler` is given.

    They stand in an order that looks random. Merged copies whose labels differ give their row one
    label for each of those classes.

    Attributes
    ----------
    n_rows : int
        Of the graph.
    classes : ndarray
        The problem's classes, in the order of the score columns.
    rows, codes : ndarray of int
        Each label's row, and its place in ``classes``.
    shares : ndarray
        Each label's share of its row's vote, which is 1 unless copies disagree.
    folds : ndarray of int
        Copies share a fold.
    """

    n_rows: int
    classes: Values
    rows: Ints
    codes: Ints
    shares: Floats
    folds: Ints

    @classmethod
    def on(cls, graph: NeighborGraph, labels: Labels, node_of: Ints | None = None) -> "KnownLabels":
        """Place the user's labels on a graph.

        Parameters
        ----------
        graph : NeighborGraph
            The edges and their lengths.
        labels : Labels
            The labelled rows and their classes.
        node_of : ndarray of int, optional
            The graph's row for each of the user's rows, if they differ.
        """
        n, classes = len(graph), len(labels.classes)
        given = np.flatnonzero(labels.given)
        place = np.empty(n, dtype=np.int64)
        place[graph.random_order] = np.arange(n)
        nodes = given if node_of is None else node_of[given]
        keys, votes = np.unique(place[nodes] * classes + labels.codes[given], return_counts=True)
        rows, codes = graph.random_order[keys // classes], keys % classes
        row = np.unique(rows, return_inverse=True)[1]
        shares = votes / np.bincount(row, votes)[row]

        # Each class deals out its groups of copies in turn. A group in two classes takes one fold.
        _, leader, group = np.unique(
            graph.duplicate_of[rows], return_index=True, return_inverse=True
        )
        pairs, pair = np.unique(codes * len(rows) + leader[group], return_inverse=True)
        turn = np.arange(len(pairs)) - np.searchsorted(pairs, pairs // len(rows) * len(rows))
        count = np.clip(_AFFORDABLE_SCORES // (n * classes), _FEWEST_FOLDS, _MOST_FOLDS)
        folds = np.full(len(leader), count)
        np.minimum.at(folds, group, turn[pair] % count)
        return cls(n, labels.classes, rows, codes, shares, folds[group])

    @property
    def n_folds(self) -> int:
        """The number of folds."""
        return int(self.folds.max()) + 1

    @cached_property
    def counts(self) -> Ints:
        """The number of labels in each class."""
        return np.bincount(self.codes, minlength=len(self.classes))

    @cached_property
    def predictable(self) -> Bools:
        """Whether each label's class has a label in another fold, and so can be held out."""
        cell = self.codes * self.n_folds + self.folds
        return np.bincount(cell)[cell] < self.counts[self.codes]

    def one_hot(self) -> Floats:
        """An (n_rows, classes) array with each label's share at its row and class."""
        table = np.zeros((self.n_rows, len(self.classes)))
        table[self.rows, self.codes] = self.shares
        return table

    def by_row(self) -> Ints:
        """Each row's code, or -1."""
        codes = np.full(self.n_rows, UNLABELLED, dtype=np.int32)
        order = np.argsort(self.shares, kind="stable")
        codes[self.rows[order]] = self.codes[order]
        return codes

    def merged(self, groups: int) -> "KnownLabels":
        """The same labels, with the classes dealt into a few groups.

        Parameters
        ----------
        groups : int
            How many.
        """
        turn = np.argsort(np.argsort(np.unique(self.codes, return_index=True)[1]))
        return replace(self, classes=np.arange(groups), codes=turn[self.codes] % groups)

    def without(self, hidden: Bools) -> "KnownLabels":
        """The other labels.

        Parameters
        ----------
        hidden : ndarray of bool
            One for each label.
        """
        parts = {
            name: getattr(self, name)[~hidden] for name in ("rows", "codes", "shares", "folds")
        }
        return replace(self, **parts)


def boundary_values(labels: KnownLabels, columns: Ints, width: int) -> tuple[Ints, Csr]:
    """The distinct labelled rows, and a line for each with its labels' shares in their columns."""
    rows, place = np.unique(labels.rows, return_inverse=True)
    return rows, sparse.csr_array((labels.shares, (place, columns)), (len(rows), width))


def check_score_count(labels: Labels) -> None:
    rows, classes = len(labels.codes), len(labels.classes)
    if rows * classes > 2 * MOST_NEIGHBOR_PAIRS:
        raise ValueError(
            f"{rows:,} rows and {classes:,} classes are too many: the limit is "
            f"{2 * MOST_NEIGHBOR_PAIRS:,} scores. Is y a column of identifiers?"
        )
