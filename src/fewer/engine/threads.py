"""One pool of threads for all the work of a fit, however it is nested, and the one way to stop that work."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np

from fewer.errors import Stopped

Item = TypeVar("Item")
Result = TypeVar("Result")

_at_work = threading.local()


class Threads:
    """Runs kernels on at most `count` threads.

    The caller only waits, because Python cannot deliver Ctrl-C to a thread that is inside a kernel. Kernels poll
    `stop_flag` at every node.
    """

    def __init__(self, count: int) -> None:
        self.count, self.stop_flag = count, np.zeros(1, np.int32)
        self._is_stopped, self._failure = False, None
        self._busy: set[int] = set()
        self._pool = ThreadPoolExecutor(count, "fewer")

    @staticmethod
    def current() -> "Threads":
        """Those whose job is running on this thread, or else one new thread."""
        return getattr(_at_work, "threads", None) or Threads(1)

    @property
    def available(self) -> int:
        """How many threads could start on the caller's work now."""
        return self.count - len(self._busy - {threading.get_ident()})

    def stop(self) -> None:
        """Make running and later work raise `Stopped`. Any thread may call it."""
        self._is_stopped = True
        self.stop_flag[0] = 1

    def check(self) -> None:
        if self._is_stopped:
            raise Stopped("max_time")

    def map(self, job: Callable[[Item], Result], items: Sequence[Item], *, is_brief: bool = False) -> list[Result]:
        """The results in order. A job may call `map` too: it does that work itself, helped by any idle threads.

        Brief work is done by the caller, since handing it over would take longer.
        """
        nested = threading.get_ident() in self._busy
        if self.stop_flag[0] and not nested:
            # Abandoned kernels may still be on their way out, so they keep the raised flag.
            self.stop_flag, self._failure = np.zeros(1, np.int32), None
        self.check()
        results: list[Any] = [None] * len(items)
        pending, flag = iter(range(len(items))), self.stop_flag

        def work() -> None:
            try:
                while not flag[0] and (position := next(pending, None)) is not None:
                    results[position] = job(items[position])
            except Exception as failure:
                # The flag makes the other jobs raise `Stopped`, which must not hide the cause.
                self._failure, flag[0] = self._failure if flag[0] else failure, 1

        def help_out() -> None:
            self._busy.add(threading.get_ident())
            _at_work.threads = self
            try:
                work()
            finally:
                _at_work.threads = None
                self._busy.discard(threading.get_ident())

        helpers = [self._pool.submit(help_out) for _ in range(0 if is_brief else min(self.count, len(items)) - nested)]
        try:
            if nested:
                work()
            elif is_brief:
                help_out()
            for helper in helpers:
                if nested and helper.cancel():
                    continue
                while not wait([helper], timeout=0.1).done:  # an endless wait would not wake for Ctrl-C everywhere
                    pass
                helper.result()
        except BaseException:
            flag[0] = 1
            raise
        if flag[0]:
            raise Stopped("max_time") if nested or self._failure is None else self._failure
        return results

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Threads, (self.count,)
