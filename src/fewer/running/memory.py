"""Says before a job starts that it cannot fit in memory."""

from contextlib import suppress
from pathlib import Path

import psutil

from fewer.errors import InputError
from fewer.models.fitter import Fitter
from fewer.running.workers import Workers

CGROUP = Path("/sys/fs/cgroup")
LIMIT_FILES = {"memory.max": "memory.stat", "memory/memory.limit_in_bytes": "memory/memory.stat"}


def check_memory(fitter: Fitter, workers: Workers) -> None:
    if workers.is_remote:
        return
    each, free = fitter.backend.memory(), free_bytes()
    if (needed := each * workers.slots(fitter)) > free:
        remedy = (
            f"run at most {free // each} jobs at once" if each <= free else "use a sample of the rows, or fewer columns"
        )
        raise InputError(
            f"This job needs about {needed / 1e9:.3g} GB of memory and {free / 1e9:.3g} GB is free; {remedy}."
        )


def free_bytes() -> int:
    """psutil sees the whole machine, and not a container's limit. Cached files count as free in both."""
    free = psutil.virtual_memory().available
    for limit, statistics in LIMIT_FILES.items():
        with suppress(OSError, ValueError):  # no such file, or "max"
            most = int((CGROUP / limit).read_text())
            used = dict(map(str.split, (CGROUP / statistics).read_text().splitlines()))
            free = min(free, max(0, most - int(used.get("anon") or used.get("total_rss", 0))))
    return free
