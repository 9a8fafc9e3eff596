"""Puts any feature matrix in one form: dense, centred, of unit spread, and not too wide."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from sigmapath import _core
from sigmapath._storage.stored import Stored
from sigmapath._types import Csr, Floats, Ints, Matrix

_MOST_COLUMNS, _COMPONENTS = 256, 128
# Of a sparse matrix's columns, the commonest. The rest are too rare in a sample to shape its axes.
_MOST_TERMS = 2**14
# A row counts as no further out than this many times the radius that holds nine rows in ten.
_FURTHEST = 3.0
_NO_AXES = np.empty((0, 0))
_BLOCK = 2**15


@dataclass(frozen=True)
class Embedding(Stored):
    """Narrow rows keep their columns, and wide ones become principal components."""

    n_columns: int
    columns: Ints  # those that vary; the other fields are for these alone
    centre: Floats
    unit: float
    axes: Floats  # columns by components, or empty
    bound: float

    @classmethod
    def fit(cls, sample: Matrix) -> "Embedding | None":
        """From a sample of rows in random order. None if they are all the same."""
        sample, width = sample.astype(np.float64), sample.shape[1]
        columns = np.arange(width)
        if sparse.issparse(sample):
            columns, counts = np.unique(sample.indices[sample.data != 0], return_counts=True)
            columns = np.sort(columns[np.argsort(-counts, kind="stable")[:_MOST_TERMS]])
            sample = _columns_of(sample, columns)
            if len(columns) > _MOST_COLUMNS:
                return cls._around(width, columns, sample, np.zeros(len(columns)))
            sample = sample.toarray()
        varying = (sample != sample[0]).any(axis=0)
        if not varying.any():
            return None
        sample = sample[:, varying]
        middle = np.quantile(sample[:255], 0.5, axis=0, method="lower")
        with np.errstate(over="ignore"):
            return cls._around(width, columns[varying], sample - middle, middle)

    @classmethod
    def _around(cls, n_columns: int, columns: Ints, offsets: Matrix, middle: Floats) -> "Embedding":
        """From the sample's offsets from a middle that odd rows cannot move."""
        sizes = abs(offsets).max(axis=1)
        sizes = sizes.toarray().ravel() if sparse.issparse(sizes) else sizes
        unit = float(np.quantile(sizes[sizes > 0], 0.9, method="lower"))
        # The first cut keeps the squares finite.
        offsets = offsets[np.flatnonzero(sizes / 1e100 <= unit)] / unit
        radii = np.sqrt((offsets * offsets).sum(axis=1))
        bound = _FURTHEST * float(np.quantile(radii[radii > 0], 0.9, method="lower"))
        offsets = offsets[np.flatnonzero(radii <= bound)]
        mean, axes = offsets.mean(axis=0), _NO_AXES
        if len(columns) > _MOST_COLUMNS:
            # Sparse rows stay sparse, and their mean costs one component.
            spanned = offsets if sparse.issparse(offsets) else offsets - mean
            axes = randomized_svd(spanned, _COMPONENTS, n_iter=2, random_state=0)[2].T.copy()
        points = offsets @ axes if axes.size else offsets
        spread = float(np.sqrt(points.var(axis=0).sum())) or 1.0
        return cls(n_columns, columns, middle + unit * mean, unit * spread, axes, bound / spread)

    def transform(self, matrix: Matrix, threads: int) -> Floats:
        """In float32, with a mean squared length of about 1."""
        if matrix.shape[0] <= _BLOCK:
            return self._transform(matrix, threads)
        rows = np.empty((matrix.shape[0], self.axes.shape[1] or len(self.columns)), np.float32)
        for start in range(0, len(rows), _BLOCK):
            rows[start : start + _BLOCK] = self._transform(matrix[start : start + _BLOCK], threads)
        return rows

    def by_column(self, shares: Floats) -> Floats:
        """Hands each coordinate's share on to the columns that it is made of."""
        result = np.zeros(self.n_columns)
        result[self.columns] = (self.axes**2 * shares).sum(axis=1) if self.axes.size else shares
        return result

    def _transform(self, matrix: Matrix, threads: int) -> Floats:
        centre, axes = self.centre, self.axes
        if isinstance(matrix, np.ndarray):
            if len(self.columns) < self.n_columns:
                matrix = matrix[:, self.columns]
        elif axes.size:
            matrix = _columns_of(matrix, self.columns) @ axes
            centre, axes = self._projected_centre, _NO_AXES
        else:
            matrix = _columns_of(matrix, self.columns).toarray()
        return _core.embed_rows(matrix, centre, self.unit, axes, self.bound, threads)

    @cached_property
    def _projected_centre(self) -> Floats:
        return np.einsum("j,jk->k", self.centre, self.axes)


def _columns_of(matrix: Csr, columns: Ints) -> Csr:
    """SciPy's own indexing takes time in the matrix's width, which hashing makes huge."""
    place = np.searchsorted(columns, matrix.indices)
    kept = np.append(columns, np.int32(-1))[place] == matrix.indices
    starts = np.concatenate([[0], np.cumsum(kept)])[matrix.indptr]
    shape = len(starts) - 1, len(columns)
    return sparse.csr_array((matrix.data[kept], place[kept], starts), shape)
