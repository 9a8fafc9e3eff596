"""Local scaling: distances in units of how far apart the rows around each end lie."""

from dataclasses import dataclass

import numpy as np

from sigmapath import _core
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints


@dataclass(frozen=True)
class LocalScaling(Stored):
    k: int
    local_scale: Floats  # each row's distance to its k-th neighbour, kept positive

    @classmethod
    def fit(cls, index: Ints, distance: Floats, k: int) -> "LocalScaling":
        scale = _core.kth_distances(index, distance, k)
        if not scale.all():
            # A row with k duplicates has no scale of its own, and takes the typical one.
            scale[scale == 0] = np.median(scale[scale > 0]) if scale.any() else 1
        return cls(k, scale)

    def lengths(self, rows: Ints | slice, index: Ints, distance: Floats, threads: int) -> Floats:
        """Of the edges from each of `rows` to the rows in its line of `index`."""
        return _core.scaled_lengths(
            index, distance, self.local_scale[rows], self.local_scale, threads
        )

    def new_lengths(self, index: Ints, distance: Floats, threads: int) -> Floats:
        """Of the links from new rows to their nearest rows."""
        own = _core.kth_distances(index, distance, self.k)
        own[own == 0] = 1
        return _core.scaled_lengths(index, distance, own, self.local_scale, threads)

    def subset(self, rows: Ints) -> "LocalScaling":
        return LocalScaling(self.k, self.local_scale[rows])
