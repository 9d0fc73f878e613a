"""Keeps BLAS to one thread during linear algebra.

The work is many small products that alternate between NumPy's BLAS and SciPy's. Each has a pool of threads that spin
while they wait, so with both pools awake a search can take over ten times as long.
"""

import threading
from contextlib import ContextDecorator, ExitStack
from functools import cached_property

from threadpoolctl import ThreadpoolController


class _OneBlasThread(ContextDecorator):
    """The limit holds for the whole process, so the first caller to enter sets it and the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock, self._callers, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._callers:
                self._limit.enter_context(self._libraries.limit(limits=1))
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                self._limit.close()

    @cached_property
    def _libraries(self) -> ThreadpoolController:
        return ThreadpoolController().select(user_api="blas")


one_blas_thread = _OneBlasThread()
