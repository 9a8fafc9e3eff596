"""Tasks that run side by side, and stop together."""

import threading
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import joblib
from joblib.parallel import get_active_backend

from sigmapath import _core
from sigmapath._inputs.arguments import thread_count

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def run_tasks(
    function: Callable[[_Item, int], _Result],
    items: Iterable[_Item],
    n_jobs: int | None,
    advance: Callable[[], object] = lambda: None,
) -> list[_Result]:
    """``function(item, threads)`` for each item, on joblib's threads or its configured backend.

    On an error or Ctrl-C, the other tasks have stopped by the time that it is raised.
    """
    threads = thread_count(n_jobs)
    # Preferring threads would otherwise make joblib forget the configured count.
    workers = get_active_backend()[1] if n_jobs is None else n_jobs
    if joblib.effective_n_jobs(workers) != 1:
        threads = 1
    group, results = _TaskGroup(), []
    # One tuple, because Dask would scatter a bare array and lose it with the worker that held it.
    tasks = (joblib.delayed(_run)((group, function, item, threads)) for item in items)
    try:
        for result in joblib.Parallel(workers, prefer="threads", return_as="generator")(tasks):
            results.append(result)
            advance()
    finally:
        group.stop()
    return results


class _TaskGroup:
    """Stops the tasks on this process's threads. joblib itself stops those in other processes."""

    def __init__(self) -> None:
        self._cancellation = _core.Cancellation()
        self._changed = threading.Condition()
        self._running: set[int] = set()

    def __reduce__(self) -> tuple[Any, ...]:
        return _TaskGroup, ()

    def run(self, task: Callable[[], _Result]) -> _Result:
        with self._changed:
            self._running.add(threading.get_ident())
        try:
            with self._cancellation:
                return task()
        finally:
            with self._changed:
                self._running.discard(threading.get_ident())
                self._changed.notify()

    def stop(self) -> None:
        self._cancellation.request()
        with self._changed:
            self._changed.wait_for(lambda: self._running <= {threading.get_ident()})


def _run(task: tuple[_TaskGroup, Callable[[Any, int], _Result], Any, int]) -> _Result:
    group, function, item, threads = task
    return group.run(lambda: function(item, threads))
