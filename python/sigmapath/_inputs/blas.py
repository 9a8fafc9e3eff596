"""BLAS splits its sums by the number of threads, which would change the last bits of a fit.

Its idle threads also spin for a while after a call, and take the processors from the core's.
"""

from contextlib import AbstractContextManager
from functools import cache

from threadpoolctl import ThreadpoolController

# Finding the libraries takes milliseconds.
_controller = cache(ThreadpoolController)


def one_blas_thread() -> AbstractContextManager[object]:
    return _controller().limit(limits=1, user_api="blas")
