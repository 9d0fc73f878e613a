"""Keeps a model's own threads from multiplying with the workers'."""

from typing import Any

from fewer.data.seeding import unfitted
from fewer.models.families import family_of, final_model, parts_of

THREAD_PARAMETERS = ("n_jobs", "nthread", "nthreads", "num_thread", "num_threads", "thread_count")


def with_threads(estimator: Any, threads: int) -> Any:
    """A clone that uses at most this many threads, in every nested estimator too."""
    changes = {}
    for prefix, part in parts_of(estimator):
        given = {name: value for name, value in part.get_params(deep=False).items() if name in THREAD_PARAMETERS}
        if part is final_model(part) and (name := family_of(part).threads) and given.get(name) is None:
            given[name] = -1
        changes |= {prefix + name: threads for name, n in given.items() if n is not None and not 0 < n <= threads}
    return unfitted(estimator).set_params(**changes)
