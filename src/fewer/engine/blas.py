"""Keeps BLAS to one thread during linear algebra.

The work is many small products that alternate between NumPy's BLAS and SciPy's. Each has a pool of threads that spin
while they wait, so with both pools awake a search can take over ten times as long.

threadpoolctl obeys only the first living thread that sets a limit, so enter this before handing work to other threads.
"""

import threading
from contextlib import ContextDecorator
from functools import cached_property

from threadpoolctl import LibController, ThreadpoolController


class _OneBlasThread(ContextDecorator):
    """The limit holds for the whole process, so the first caller to enter sets it and the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock, self._callers = threading.Lock(), 0
        self._counts: dict[LibController, int] = {}

    def __enter__(self) -> None:
        # `threadpoolctl.threadpool_limits` does the same, in the time of a small fit.
        with self._lock:
            if not self._callers:
                self._counts = {library: count for library in self._libraries if (count := library.num_threads) != 1}
                for library in self._counts:
                    library.set_num_threads(1)
            self._callers += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._callers -= 1
            if not self._callers:
                for library, count in self._counts.items():
                    library.set_num_threads(count)

    @cached_property
    def _libraries(self) -> list[LibController]:
        return ThreadpoolController().select(user_api="blas").lib_controllers


one_blas_thread = _OneBlasThread()
