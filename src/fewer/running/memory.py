"""Says before a job starts that it cannot fit in memory."""

import psutil

from fewer.errors import InputError
from fewer.models.fitter import Fitter
from fewer.running.workers import Workers


def check_memory(fitter: Fitter, workers: Workers) -> None:
    if workers.is_remote:
        return
    each, free = fitter.memory(), psutil.virtual_memory().available
    if (needed := each * workers.slots(fitter)) > free:
        remedy = (
            f"run at most {free // each} jobs at once" if each <= free else "use a sample of the rows, or fewer columns"
        )
        raise InputError(
            f"This job needs about {needed / 1e9:.3g} GB of memory and {free / 1e9:.3g} GB is free; {remedy}."
        )
