"""A second metric, in which the steps between neighbours are as large in every direction.

Classes tend to run along the directions in which neighbours differ most, so an edge that steps
across them is the likelier to join two classes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sigmapath import _core
from sigmapath._graph.scaling import LocalScaling
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

# In more dimensions, whitening lifts directions that hold only noise.
MOST_WHITENED_COLUMNS = 64
_RIDGE = 0.1
_SHARE = 0.5


@dataclass(frozen=True)
class Whitening(Stored):
    share: float  # of each squared edge length
    centre: Floats
    matrix: Floats
    data: Floats  # before whitening
    scaling: LocalScaling

    @classmethod
    def fit(
        cls, data: Floats, index: Ints, plain: LocalScaling, threads: int
    ) -> "Whitening | None":
        scatter = _core.step_scatter(data, index, plain.local_scale, threads)
        varying = np.count_nonzero(scatter.diagonal())
        if varying < 2:
            return None
        spreads, axes = np.linalg.eigh(scatter * (varying / scatter.trace()))
        matrix = axes / np.sqrt(spreads + _RIDGE) / max(float(np.median(plain.local_scale)), 1e-300)
        centre = np.median(data[:: 1 + len(data) // 256], axis=0).astype(np.float64)
        points = _core.transform_rows(data, centre, matrix, threads)
        distance = _core.measure(points, points, index, threads)
        whitening = cls(_SHARE, centre, matrix, data, LocalScaling.fit(index, distance, plain.k))
        vars(whitening)["points"] = points
        return whitening

    @cached_property
    def points(self) -> Floats:
        return _core.transform_rows(self.data, self.centre, self.matrix, 1)

    def lengths(self, plain: Floats, rows: Ints | slice, index: Ints, threads: int) -> Floats:
        distance = _core.measure(self.points[rows], self.points, index, threads)
        return self._blend(plain, self.scaling.lengths(rows, index, distance))

    def new_lengths(self, plain: Floats, queries: Floats, index: Ints, threads: int) -> Floats:
        whitened = _core.transform_rows(queries, self.centre, self.matrix, threads)
        distance = _core.measure(whitened, self.points, index, threads)
        return self._blend(plain, self.scaling.new_lengths(index, distance))

    def subset(self, rows: Ints, data: Floats) -> "Whitening":
        return replace(self, data=data, scaling=self.scaling.subset(rows))

    def _blend(self, plain: Floats, whitened: Floats) -> Floats:
        whitened *= whitened * self.share
        whitened += plain * plain * (1 - self.share)
        return np.sqrt(whitened, out=whitened)
