"""Local scaling: distances in units of how far apart the rows around each end lie."""

from dataclasses import dataclass

import numpy as np

from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

_LONGEST = 1e150  # the core needs finite lengths


@dataclass(frozen=True)
class LocalScaling(Stored):
    k: int
    local_scale: Floats  # each row's distance to its k-th neighbour, kept positive

    @classmethod
    def fit(cls, index: Ints, distance: Floats, k: int) -> "LocalScaling":
        scale = kth_distance(index, distance, k)
        if not scale.all():
            # A row with k duplicates has no scale of its own, and takes the typical one.
            scale[scale == 0] = np.median(scale[scale > 0]) if scale.any() else 1
        return cls(k, scale)

    def lengths(self, rows: Ints | slice, index: Ints, distance: Floats) -> Floats:
        """Of the edges from each of `rows` to the rows in its line of `index`."""
        return self._scaled(self.local_scale[rows], index, distance)

    def new_lengths(self, index: Ints, distance: Floats) -> Floats:
        """Of the links from new rows to their nearest rows."""
        own = kth_distance(index, distance, self.k)
        return self._scaled(np.where(own > 0, own, 1), index, distance)

    def subset(self, rows: Ints) -> "LocalScaling":
        return LocalScaling(self.k, self.local_scale[rows])

    def _scaled(self, own: Floats, index: Ints, distance: Floats) -> Floats:
        lengths = self.local_scale[index]
        np.sqrt(lengths, out=lengths)
        lengths *= np.sqrt(own)[:, None]
        with np.errstate(over="ignore"):
            np.divide(distance, lengths, out=lengths)
        return np.minimum(lengths, _LONGEST, out=lengths)


def kth_distance(index: Ints, distance: Floats, k: int) -> Floats:
    """The longest distance to any of the first k neighbours, or 0 if there are none."""
    return distance[:, :k].max(axis=1, where=index[:, :k] >= 0, initial=0)
