"""What every benchmark shares: the clock, and the shape of a result."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
Row = dict[str, str]
"""One line of a benchmark's table: heading to cell."""


def cpu_seconds(job: Callable[[], T]) -> tuple[float, T]:
    began = time.process_time()
    result = job()
    return time.process_time() - began, result


def wall_seconds(job: Callable[[], T]) -> tuple[float, T]:
    began = time.perf_counter()
    result = job()
    return time.perf_counter() - began, result


def seconds(value: float) -> str:
    return f"{value:,.0f} s" if value >= 100 else f"{value:.3g} s"


def times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2f}x"
