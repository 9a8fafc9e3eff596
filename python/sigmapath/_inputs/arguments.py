"""What every public call does first: check its arguments, and settle threads and randomness."""

import math
import multiprocessing
import os
import sys
from collections.abc import Callable, Collection, Iterable
from functools import cache, wraps
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import joblib
import numpy as np
from joblib.parallel import get_active_backend

from sigmapath._types import Seed

_P = ParamSpec("_P")
_R = TypeVar("_R")
_MOST_THREADS = 256
_cpu_count = cache(joblib.cpu_count)


def positive(value: Any, name: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ValueError(f"{name} must be a positive, finite number, not {value!r}")
    return float(value)


def whole_number(value: Any, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def neighbor_counts(n_neighbors: Any) -> list[int]:
    """One k or several, ascending."""
    listed = n_neighbors if isinstance(n_neighbors, Iterable) else [n_neighbors]
    counts = sorted({whole_number(k, "n_neighbors") for k in listed})
    if not counts:
        raise ValueError("n_neighbors must not be empty")
    return counts


def one_of(value: Any, name: str, options: Collection[Any]) -> None:
    if not isinstance(value, str | bool | np.bool_ | None) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")


def sigma_bounds(bounds: Any) -> tuple[float, float]:
    if np.shape(bounds) != (2,):
        raise ValueError(f"bounds must be a pair (low, high), not {bounds!r}")
    low, high = (positive(bound, "each of the bounds") for bound in bounds)
    if low >= high:
        raise ValueError(f"bounds must have low < high, not {bounds!r}")
    return low, high


def _openmp_limit(otherwise: int | None = None) -> int | None:
    """The outermost level of OMP_NUM_THREADS."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    # A local Dask cluster sets these two for its workers, and leaves them in its own process.
    left_by_dask = (
        limit == "1"
        and "MALLOC_TRIM_THRESHOLD_" in os.environ
        and "distributed" in sys.modules
        and multiprocessing.parent_process() is None
    )
    if left_by_dask:
        return otherwise
    return max(1, int(limit)) if limit.isdecimal() else None


_LIMIT_AT_IMPORT = _openmp_limit()


def thread_count(n_jobs: int | None) -> int:
    """None asks joblib.parallel_config, then OMP_NUM_THREADS, and then takes every core."""
    if n_jobs is None:
        backend, configured = get_active_backend()
        in_worker = bool(backend.nesting_level)
        if configured is None or (in_worker and configured < 0):
            limit = _openmp_limit(_LIMIT_AT_IMPORT) or (1 if in_worker else _cpu_count())
            return min(limit, _cpu_count())
        return thread_count(configured)
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}")
    count = int(n_jobs)
    return min(count, _MOST_THREADS) if count > 0 else max(1, _cpu_count() + 1 + count)


def allow_underflow(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Gaussian weights underflow by design, whatever NumPy's settings are in the caller."""

    # NumPy 1's errstate decorator shares its state between threads.
    @wraps(function)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        with np.errstate(under="ignore"):
            return function(*args, **kwargs)

    return wrapper


def generator(random_state: Seed) -> np.random.Generator:
    """A generator of our own, so that its state can be stored whatever the user passed."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        random_state = int.from_bytes(random_state.bytes(16), "little")
    elif random_state is not None:
        whole_number(random_state, "random_state", 0)
    return np.random.default_rng(random_state)
