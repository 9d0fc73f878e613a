"""One pool of threads for all the work of a fit, however it is nested."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")


class StoppedError(Exception):
    """The work was abandoned, so its results are incomplete."""


class Threads:
    """Runs kernels on at most `count` threads.

    The caller only waits, because Python cannot deliver Ctrl-C to a thread that is inside a kernel. Kernels poll
    `stop_flag` at every node.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        self.stop_flag = np.zeros(1, np.int32)
        self._busy: set[int] = set()
        self._pool = ThreadPoolExecutor(count, "fewer")

    @property
    def available(self) -> int:
        """How many threads could start on the caller's work now."""
        return self.count - len(self._busy - {threading.get_ident()})

    def stop(self) -> None:
        self.stop_flag[0] = 1

    def resume(self) -> None:
        # Abandoned kernels may still be on their way out, so they keep the raised flag.
        self.stop_flag = np.zeros(1, np.int32)

    def map(self, job: Callable[[Item], Result], items: Sequence[Item], *, is_brief: bool = False) -> list[Result]:
        """The results in order. A job may call `map` too: it does that work itself, helped by any idle threads.

        Brief work is done by the caller, since handing it over would take longer.
        """
        results: list[Any] = [None] * len(items)
        pending = iter(range(len(items)))
        flag = self.stop_flag

        def work() -> None:
            while not flag[0] and (position := next(pending, None)) is not None:
                results[position] = job(items[position])

        def help_out() -> None:
            self._busy.add(threading.get_ident())
            try:
                work()
            finally:
                self._busy.discard(threading.get_ident())

        nested = threading.get_ident() in self._busy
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
            raise StoppedError
        return results
