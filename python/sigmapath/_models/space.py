"""What the pool needs that does not depend on the labels."""

from dataclasses import dataclass

import numpy as np

from sigmapath import _core
from sigmapath._inputs.blas import one_blas_thread
from sigmapath._models.embedding import Embedding
from sigmapath._models.mixture import principal_axes
from sigmapath._types import Csr, Floats, Ints, Matrix

_SAMPLED_ROWS = 4096
_ROUNDS, _KEPT = 4, 0.1
# Smoothing holds three copies of the points. With so many rows the graph needs no such help.
_MOST_SMOOTHED = 2**26


@dataclass(frozen=True)
class FeatureSpace:
    embedding: Embedding
    points: Floats
    sample: Ints  # rows in random order
    axes: Floats  # the leading principal axes
    smoothed: Floats | None  # each point, averaged with those around it in the graph

    @classmethod
    def build(
        cls, matrix: Matrix, lengths: Csr, sigma: float, order: Ints, threads: int
    ) -> "FeatureSpace | None":
        """From features, a graph and a random order of the rows. None if X is constant."""
        sample = order[:_SAMPLED_ROWS]
        with one_blas_thread():
            embedding = Embedding.fit(matrix[sample])
            if embedding is None:
                return None
            points = embedding.transform(matrix, threads)
            axes = principal_axes(points[sample])
        smoothed = None
        if points.size <= _MOST_SMOOTHED:
            smoothed = _core.smooth_rows(lengths, sigma, points, _ROUNDS, _KEPT, threads)
        return cls(embedding, points, sample, axes, smoothed)

    def variance(self, points: Floats) -> Floats:
        return points[self.sample].var(axis=0, dtype=np.float64)
