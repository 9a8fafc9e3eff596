"""A second metric, in which the steps between neighbours are as large in every direction.

Classes tend to run along the directions in which neighbours differ most, so an edge that steps
across them is the likelier to join two classes.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sigmapath import _core
from sigmapath._graph.scaling import LocalScaling
from sigmapath._inputs.blas import one_blas_thread
from sigmapath._storage.stored import Stored
from sigmapath._types import Floats, Ints

# In more dimensions, whitening lifts directions that hold only noise.
MOST_WHITENED_COLUMNS = 64
_RIDGE = 0.1
_SHARE = 0.5
_SAMPLED_ROWS = 10_000
_MOST_KEPT = 2**26  # whitened values; past it, each call whitens the rows that it needs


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
    ) -> "tuple[Whitening, Floats] | None":
        """From rows in random order. Also the whitened lengths of their lists."""
        scatter = _core.step_scatter(data, index[:_SAMPLED_ROWS], plain.local_scale, threads)
        varying = np.count_nonzero(scatter.diagonal())
        if varying < 2:
            return None
        with one_blas_thread():
            spreads, axes = np.linalg.eigh(scatter * (varying / scatter.trace()))
        matrix = axes / np.sqrt(spreads + _RIDGE) / max(float(np.median(plain.local_scale)), 1e-300)
        centre = np.median(data[:: 1 + len(data) // 256], axis=0).astype(np.float64)
        points = _core.transform_rows(data, centre, matrix, threads)
        distance = _core.measure(points, points, index, threads)
        whitening = cls(_SHARE, centre, matrix, data, LocalScaling.fit(index, distance, plain.k))
        if data.size <= _MOST_KEPT:
            vars(whitening)["_points"] = points
        return whitening, whitening.scaling.lengths(slice(None), index, distance, threads)

    def lengths(self, rows: Ints | slice, index: Ints, threads: int) -> Floats:
        return self.scaling.lengths(
            rows, index, self._distances(self.data[rows], index, threads), threads
        )

    def new_lengths(self, queries: Floats, index: Ints, threads: int) -> Floats:
        return self.scaling.new_lengths(index, self._distances(queries, index, threads), threads)

    def subset(self, rows: Ints, data: Floats) -> "Whitening":
        return replace(self, data=data, scaling=self.scaling.subset(rows))

    @cached_property
    def _points(self) -> Floats:
        return _core.transform_rows(self.data, self.centre, self.matrix, 1)

    def _distances(self, queries: Floats, index: Ints, threads: int) -> Floats:
        queries = _core.transform_rows(queries, self.centre, self.matrix, threads)
        if self.data.size <= _MOST_KEPT:
            return _core.measure(queries, self._points, index, threads)
        needed, place = np.unique(index, return_inverse=True)
        points = _core.transform_rows(self.data[needed], self.centre, self.matrix, threads)
        return _core.measure(
            queries, points, np.where(index < 0, -1, place.reshape(index.shape)), threads
        )

    def blend(self, plain: Floats, whitened: Floats) -> Floats:
        whitened *= whitened * self.share
        whitened += plain * plain * (1 - self.share)
        return np.sqrt(whitened, out=whitened)
