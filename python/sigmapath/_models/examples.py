"""The labelled rows that the models learn from."""

from dataclasses import dataclass

import numpy as np

from sigmapath._types import Floats, Ints

# Past this many labels the models gain little, and the graph still uses them all.
MOST_EXAMPLES = 4096


@dataclass(frozen=True)
class Examples:
    """Every run of first examples has the classes in proportion, and starts with one of each."""

    rows: Ints
    targets: Floats | Ints  # class codes, or real values
    weights: Floats  # with a mean of 1
    rank: Ints  # the place among its class's examples
    classes: int  # 0 for real values

    @classmethod
    def of_classes(cls, rows: Ints, codes: Ints, shares: Floats, classes: int) -> "Examples":
        """From labels in random order. A row with several classes has a share for each.

        The classes weigh the same: what their counts say is judged apart.
        """
        _, first, row = np.unique(rows, return_index=True, return_inverse=True)
        # Within a row, the classes stand in an order that their names play no part in.
        signature = np.bincount(codes, shares * np.sqrt(first[row] + 1))[codes]
        distinct = np.unique(row * classes + codes, return_index=True)[1]
        kept = distinct[np.lexsort((signature[distinct], first[row[distinct]]))]
        own = codes[kept]
        order = np.argsort(own, kind="stable")
        rank = np.empty(len(kept), dtype=np.intp)
        rank[order] = np.arange(len(kept)) - np.searchsorted(own[order], own[order])
        chosen = np.argsort(rank / np.bincount(own)[own], kind="stable")[
            : max(MOST_EXAMPLES, classes)
        ]
        kept, own, rank = kept[chosen], own[chosen], rank[chosen]
        # A row takes the rank of its first example, so that it lies in one fold.
        _, leader, row = np.unique(rows[kept], return_index=True, return_inverse=True)
        weights = shares[kept] / np.bincount(own, shares[kept])[own] * (len(kept) / classes)
        return cls(rows[kept], own, weights, rank[leader][row], classes)

    @classmethod
    def of_values(cls, rows: Ints, values: Floats) -> "Examples":
        count = min(len(rows), MOST_EXAMPLES)
        return cls(rows[:count], values[:count], np.ones(count), np.arange(count), 0)

    def __len__(self) -> int:
        return len(self.rows)

    def folds(self, count: int) -> Ints:
        """Each example's fold. It is -1 where the other folds have none of its class."""
        folds = self.rank % count
        codes = self.targets.astype(np.intp) if self.classes else 0 * folds
        cell = codes * count + folds
        alone = np.bincount(cell)[cell] == np.bincount(codes)[codes]
        return np.where(np.isin(self.rows, self.rows[alone]), -1, folds)

    def columns(self) -> Floats:
        """The targets, with a column for each class or one for a real value."""
        if not self.classes:
            return self.targets[:, None].astype(np.float64)
        return (self.targets[:, None] == np.arange(self.classes)).astype(np.float64)
