"""Approximate neighbours: faiss proposes candidates, and exact distances rank them."""

import math

import numpy as np

from sigmapath import _core
from sigmapath._neighbors.base import NO_GROUPS, Neighbors, Progress
from sigmapath._neighbors.exact import ExactIndex
from sigmapath._types import Floats, Ints

# An inverted file, because faiss builds an HNSW graph differently on each run with threads.
_PROBED_CELLS = 40
_BATCH = 8192  # rows between chances for Ctrl-C


class ApproximateIndex(ExactIndex):
    def nearest(
        self,
        k: int,
        threads: int,
        groups: Ints = NO_GROUPS,
        resting: int = -1,
        *,
        progress: Progress = None,
    ) -> Neighbors:
        if len(groups):
            return super().nearest(k, threads, groups, resting)
        return self.in_metric(approximate_neighbors(self.data, k, threads))


def approximate_neighbors(points: Floats, k: int, threads: int) -> Neighbors:
    try:
        import faiss
    except ImportError as error:
        message = "search='approximate' needs faiss: install the 'approximate' extra"
        raise ImportError(message) from error

    # float32 must see the spread of the data, not its offset or units.
    n, d = points.shape
    centred = points - np.median(points[:: 1 + n // 1024], axis=0)
    centred /= max(centred.max(), -centred.min()) or 1
    rows = centred.astype(np.float32, copy=False)
    del centred

    cells = max(1, min(3 * math.isqrt(n), n // max(40, k)))
    index = faiss.IndexIVFFlat(centres := faiss.IndexFlatL2(d), d, cells)
    index.nprobe = _PROBED_CELLS
    index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 1, 40
    home, candidates = np.empty(n, dtype=np.int64), np.empty((n, k + 1), dtype=np.int32)
    earlier_threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(threads)
    try:
        index.train(rows)
        for first in range(0, n, _BATCH):
            home[first : first + _BATCH] = centres.assign(rows[first : first + _BATCH], 1)[:, 0]
            index.add(rows[first : first + _BATCH])
        # Rows of one cell scan the same cells, which then stay in cache.
        for batch in np.array_split(np.argsort(home, kind="stable"), 1 + n // _BATCH):
            candidates[batch] = index.search(rows[batch], k + 1)[1]
    finally:
        faiss.omp_set_num_threads(earlier_threads)
    return _core.rank_candidates(points, candidates, k, threads)
