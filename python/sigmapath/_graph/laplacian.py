"""The solver's face: linear systems in a graph's Laplacian."""

from typing import Any

import numpy as np
from scipy import sparse

from sigmapath import _core
from sigmapath._graph.build import edges_from_weights
from sigmapath._inputs.arguments import allow_underflow, one_of, positive, thread_count
from sigmapath._inputs.matrices import read_weights
from sigmapath._inputs.progress import step_done
from sigmapath._types import Bools, Csr, Floats, Ints

# Scores that are solved this finely tell a tie, which is 1e-11 wide, from a flip.
TIE_TOLERANCE = 3e-13
_NOTHING = np.empty((0, 0))
_ROUNDING = 4e-15
_MOST_REFINEMENTS = 100


class Dirichlet:
    """A graph's Laplacian with some rows fixed, at any σ. It trusts its arguments."""

    def __init__(
        self,
        edges: Csr,
        boundary: Ints,
        shift: Floats | None = None,
        solver: str = "auto",
        threads: int = 1,
    ) -> None:
        """`boundary` lists distinct rows. With a `shift`, σ must be 1."""
        one_of(solver, "solver", ("auto", "cg"))
        self.boundary = boundary
        self.place = np.full(edges.shape[0], -1, dtype=np.int32)  # on the boundary
        self.place[boundary] = np.arange(len(boundary))
        diagonal = np.empty(0) if shift is None else shift
        self.core = _core.Solver(
            edges, self.place, diagonal, getattr(_core.Method, solver), threads
        )
        step_done()
        self.open_rows = self.core.open_rows()
        self._node = np.full(edges.shape[0], -1, dtype=np.int32)
        self._node[self.open_rows] = np.arange(len(self.open_rows))

    def solve(
        self,
        sigma: float,
        values: Csr,
        tolerance: float,
        threads: int,
        *,
        rows: Ints | None = None,
        source: Floats = _NOTHING,
        guess: Floats = _NOTHING,
        relative: bool = False,
    ) -> tuple[Floats, int]:
        """The solution at some rows or all, with zeros where nothing reaches, and CG's steps."""
        wanted = slice(None) if rows is None else rows
        solution, steps = self.core.solve(
            sigma, values, source, guess, self._node[wanted], tolerance, relative, threads
        )
        step_done()
        fixed = np.flatnonzero((place := self.place[wanted]) >= 0)
        solution[fixed] = values[place[fixed]].toarray()
        return solution, steps


class Laplacian:
    """Solves (D − W + shift) x = source, with x fixed on a boundary.

    W holds the weights and D their row sums. The matrix is factored once, and each solve is right
    however widely the weights range.

    Parameters
    ----------
    weights : array-like or sparse matrix of shape (n, n)
        Such as ``graph.weights(sigma)``.
    boundary : array-like of int, optional
        Distinct rows at which x is given.
    shift : float or array-like of shape (n,), optional
        Added to the diagonal. It must not be negative.
    solver : {"auto", "cg"}
        "auto" eliminates exactly where that is cheaper than preconditioned conjugate gradients.
    n_jobs : int, optional
        Threads, as in :func:`neighbor_graph`.

    Attributes
    ----------
    degrees : ndarray of shape (n,)
        The diagonal of D.
    reached : ndarray of bool
        The rows on the boundary, or with a path to it or to a shift. x is 0 at the others.
    n_iterations : int
        The steps of conjugate gradients in the last solve, or 0 if it was exact.

    Examples
    --------
    >>> path = [[0, 1, 0], [1, 0, 3], [0, 3, 0]]
    >>> Laplacian(path, boundary=[0, 2]).solve(values=[10, 30]).round(9).tolist()
    [10.0, 25.0, 30.0]
    """

    @allow_underflow
    def __init__(
        self,
        weights: Any,
        boundary: Any = (),
        shift: Any = 0.0,
        *,
        solver: str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._weights = read_weights(weights)
        n = self._weights.shape[0]
        rows = np.asarray(boundary)
        if rows.ndim != 1 or (
            rows.size
            and (
                rows.dtype.kind not in "iu"
                or not 0 <= rows.min() <= rows.max() < n
                or len(np.unique(rows)) < len(rows)
            )
        ):
            raise ValueError(f"boundary must list distinct rows from 0 to {n - 1}")
        if np.shape(shift) not in ((), (n,)) or not np.all(
            np.isfinite(shift) & np.greater_equal(shift, 0)
        ):
            raise ValueError(f"shift must be a finite number, or {n} of them, and not negative")
        self._shift = np.full(n, shift, dtype=np.float64)
        self._threads = thread_count(n_jobs)
        self._unit = float(self._weights.data.max(initial=0)) or 1.0
        self._system = Dirichlet(
            edges_from_weights(self._weights),
            rows.astype(np.intp),
            self._shift / self._unit,
            solver,
            self._threads,
        )
        self._system.core.keep([1.0], TIE_TOLERANCE, self._threads)
        self.degrees: Floats = self._weights.sum(axis=1)
        self.reached: Bools = self._system.place >= 0
        self.reached[self._system.open_rows] = True
        self.n_iterations = 0

    @allow_underflow
    def solve(
        self,
        values: Any = None,
        source: Any = None,
        guess: Any = None,
        *,
        tolerance: float = TIE_TOLERANCE,
        rowwise: bool = False,
    ) -> Floats:
        """Solve for one column or several.

        Parameters
        ----------
        values : array-like of shape (boundary rows,) or (boundary rows, columns), optional
            x on the boundary. The default is 0.
        source : array-like of shape (n,) or (n, columns), optional
            The right-hand side. Its entries on the boundary play no part.
        guess : array-like of the shape of x, optional
            Where the iteration starts.
        tolerance : float
            On each entry's estimated error, relative to its own size plus its column's usual size.
        rowwise : bool
            Go on until each row is right relative to its own sum, however far x has decayed there.
            It is for systems with a shift at every row, and no negative values or sources.

        Returns
        -------
        x : ndarray of shape (n,) or (n, columns)
        """
        n, fixed = len(self.degrees), len(self._system.boundary)
        given = next((part for part in (values, source) if part is not None), None)
        if given is None:
            raise ValueError("solve needs values, a source, or both")
        tail = np.shape(given)[1:]
        parts = (("values", values, fixed), ("source", source, n), ("guess", guess, n))
        values, source, guess = (_columns(name, part, (rows, *tail)) for name, part, rows in parts)
        x = self._solve(values, source, guess, positive(tolerance, "tolerance"))
        if rowwise:
            self._refine(x, source, tolerance)
        return x.reshape(n, *tail)

    def _solve(self, values: Floats, source: Floats, guess: Floats, tolerance: float) -> Floats:
        # In units of each column's usual size, the core's absolute tolerance is a relative one.
        free = self._system.open_rows
        pull = (self.degrees + self._shift)[free].mean() if free.size else 1
        size = np.maximum(
            np.abs(values).max(axis=0, initial=0),
            np.abs(source[free]).max(axis=0, initial=0) / pull,
        )
        size[size == 0] = 1
        x, self.n_iterations = self._system.solve(
            1.0,
            sparse.csr_array(values / size),
            tolerance,
            self._threads,
            source=source / size / self._unit if source.any() else _NOTHING,
            guess=guess / size if guess.any() else _NOTHING,
        )
        return x * size

    def _refine(self, x: Floats, source: Floats, tolerance: float) -> None:
        """Solves for the residual of the rows that are not yet right, which gains some decades."""
        diagonal, free = (self.degrees + self._shift)[:, None], self._system.open_rows
        allowed = np.maximum(tolerance * self._shift[:, None], _ROUNDING * diagonal)
        still = np.zeros((len(self._system.boundary), x.shape[1]))
        for _ in range(_MOST_REFINEMENTS):
            residual = source + self._weights @ x - diagonal * x
            wrong = np.abs(residual) > allowed * x.sum(axis=1, keepdims=True).clip(1e-290)
            wrong &= np.abs(residual) > 1e-290
            if not wrong[free].any():
                return
            x += self._solve(still, residual * wrong, np.zeros_like(x), 1e-9)
        raise _core.NotConverged("the linear solve did not reach its tolerance at every row")


def _columns(name: str, part: Any, shape: tuple[int, ...]) -> Floats:
    array = np.zeros(shape) if part is None else np.asarray(part, dtype=np.float64)
    if array.shape != shape or array.ndim > 2 or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite and of shape {shape}, with one axis or two")
    return array if array.ndim == 2 else array[:, None]
