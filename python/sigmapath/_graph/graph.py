"""The graph: its edges and their lengths, which do not depend on σ."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._graph.geometry import Geometry, Links
from sigmapath._inputs.arguments import allow_underflow, positive, thread_count
from sigmapath._inputs.features import as_matrix
from sigmapath._inputs.matrices import read_distances
from sigmapath._storage.stored import Stored
from sigmapath._types import Csr, Floats, Ints, Matrix

# In median edges: the usual σ, and the range that is worth searching.
_USUAL_SIGMA, _NARROWEST, _WIDEST = 0.33, 0.1, 3.0
# Past this many rows, walks to a label grow long and blur, so the usual σ falls as a power of n.
_FEW_ROWS, _DECLINE = 3000, 0.07
_LEAST_LEVELLED_WEIGHT = 1e-250
_ENOUGH_EDGES = 200_000  # for a median


@dataclass(frozen=True, repr=False, eq=False)
class NeighborGraph(Stored):
    """A graph from :func:`neighbor_graph`. An edge of length d weighs exp(−d²/σ²).

    Attributes
    ----------
    distances : scipy.sparse.csr_array
        A copy of the symmetric edge lengths, in the units of σ. Duplicate rows are joined by stored
        zeros.
    median_distance : float
        The median positive edge length, a natural unit for σ.
    bounds : (float, float)
        The default range of σ for loss curves: 0.1 to 3 median edges.
    n_components : int
        The number of components before any were joined.
    n_links : int
        The number of edges added to join components.
    edges : scipy.sparse.csr_array
        The lengths themselves, which must not be changed.
    geometry
        What links new rows, or None if the graph came from weights alone.
    component : ndarray of int
        Each row's component before any were joined, named by one of its rows.
    duplicate_of : ndarray of int
        The first row that equals each row.
    counts : ndarray of int
        How many of the user's rows each row stands for.
    from_weights : bool
        Whether σ = 1 gives back a user's weights.
    shuffled : bool
        Whether the rows already stand in ``random_order``.
    """

    edges: Csr
    geometry: Geometry | None
    component: Ints
    n_components: int
    n_links: int
    duplicate_of: Ints
    counts: Ints
    from_weights: bool = False
    shuffled: bool = False

    def __len__(self) -> int:
        return self.edges.shape[0]

    def __repr__(self) -> str:
        return f"<NeighborGraph: {len(self)} points, {self.edges.nnz // 2} edges>"

    @property
    def distances(self) -> Csr:
        return self.edges.copy()

    @cached_property
    def median_distance(self) -> float:
        lengths = self.edges.data
        if self.shuffled:
            lengths = lengths[:_ENOUGH_EDGES]
        lengths = lengths[lengths > 0]
        return float(np.median(lengths, overwrite_input=True)) if lengths.size else 1.0

    @property
    def bounds(self) -> tuple[float, float]:
        unit = 1 / _USUAL_SIGMA if self.from_weights else self.median_distance
        return max(_NARROWEST * unit, self.least_sigma), max(_WIDEST * unit, 2 * self.least_sigma)

    @property
    def usual_sigma(self) -> float:
        """The σ to take when the labels say nothing."""
        if self.from_weights:
            return 1.0
        usual = _USUAL_SIGMA * self.median_distance / max(1, len(self) / _FEW_ROWS) ** _DECLINE
        return max(usual, self.least_sigma)

    @cached_property
    def least_sigma(self) -> float:
        """Below it, (length / σ)² overflows."""
        # The rest of the exponent range is for Delalleau, whose edges are longer than the graph's.
        return max(1e-100 * float(self.edges.data.max(initial=0)), 1e-300)

    @property
    def features(self) -> Matrix | None:
        """The rows' features, if the graph has them."""
        geometry = self.geometry
        return geometry.data if geometry and geometry.metric != "precomputed" else None

    @cached_property
    def derived(self) -> dict[type, Any]:
        """What labelers have worked out from the graph alone, by its type. It is not pickled."""
        return {}

    @cached_property
    def random_order(self) -> Ints:
        """The rows, in an order that looks random but follows the graph and not their numbers."""
        if self.shuffled:
            return np.arange(len(self))
        degrees = np.diff(self.edges.indptr)
        # In float32, sums that differ by rounding alone tie.
        spread = np.log1p(self.edges.sum(axis=1) / self.median_distance).astype(np.float32)
        return np.lexsort((spread, degrees))[np.random.default_rng(0).permutation(len(self))]

    def weights(self, sigma: float, *, positive: bool = False) -> Csr:
        """The symmetric matrix of edge weights, exp(−d²/σ²).

        Parameters
        ----------
        sigma : float
            The bandwidth.
        positive : bool
            Keep every edge at any σ: weights under about 1e-125 level off smoothly towards 1e-250,
            where they would otherwise go on to underflow.
        """
        ceiling = -math.log(_LEAST_LEVELLED_WEIGHT) if positive else math.inf
        edges, threads = self.edges, thread_count(None)
        values = _core.gaussian_weights(edges.data, self.check_sigma(sigma), ceiling, threads)
        return sparse.csr_array((values, edges.indices.copy(), edges.indptr.copy()), edges.shape)

    def average(self, values: Floats, sigma: float, n_jobs: int | None = None) -> Floats:
        """Each row's weighted mean of its neighbours' values, right however small σ is.

        Parameters
        ----------
        values : ndarray of shape (n, columns)
            A line for each row of the graph.
        sigma : float
            The bandwidth.
        n_jobs : int, optional
            Threads, as in :func:`neighbor_graph`.
        """
        if np.ndim(values) != 2 or len(values) != len(self):
            raise ValueError(f"values must have shape ({len(self)}, columns)")
        edges, sigma = self.edges, self.check_sigma(sigma)
        threads = thread_count(n_jobs)
        return _core.extend(edges.indptr, edges.indices, edges.data, sigma, values, threads)

    @allow_underflow
    def links(self, X: Any, n_jobs: int | None = None) -> Links:
        """Link new rows to the graph, by the rule that built it.

        Parameters
        ----------
        X : array-like or sparse matrix
            Features, or distances to the graph's rows if its metric is "precomputed".
        n_jobs : int, optional
            Threads, as in :func:`neighbor_graph`.

        Returns
        -------
        links
            Its ``rows`` and ``lengths`` have a line for each new row, nearest first.
        """
        geometry = self.linker()
        matrix = (read_distances if self.features is None else as_matrix)(X, copy=False)
        width = geometry.data.shape[1] if geometry.columns is None else geometry.columns.max() + 1
        if matrix.shape[1] < width or (geometry.columns is None and matrix.shape[1] > width):
            raise ValueError(f"X has {matrix.shape[1]} columns, and the graph was built on {width}")
        return geometry.link(matrix, thread_count(n_jobs))

    def linker(self) -> Geometry:
        """What links new rows to the graph. It raises if the graph came from weights alone."""
        if self.geometry is None:
            raise ValueError(
                "new rows cannot be linked to a graph that came from weights alone. Read the "
                "answers in transduction_, or fit with features too: fit(X, y, graph=A)"
            )
        return self.geometry

    def check_sigma(self, sigma: Any) -> float:
        """σ as a float, or an error that names the usable range.

        Parameters
        ----------
        sigma : float
            The bandwidth.
        """
        if positive(sigma, "sigma") < self.least_sigma:
            raise ValueError(
                f"sigma={sigma:g} is too small to compute with: the usable range for this graph is "
                f"{1.01 * self.least_sigma:.3g} to 1e+308, and its median edge is "
                f"{self.median_distance:.3g}"
            )
        return float(sigma)
