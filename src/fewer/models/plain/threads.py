"""Keeps a model's own threads from multiplying with the workers'."""

from typing import Any

from sklearn.base import clone

THREAD_PARAMETERS = ("n_jobs", "nthread", "num_threads", "thread_count")
ALL_CORES_BY_DEFAULT = ("lightgbm", "xgboost")


def libraries(estimator: Any) -> set[str]:
    """The packages that its class and its base classes come from."""
    return {base.__module__.partition(".")[0] for base in type(estimator).__mro__}


def with_threads(estimator: Any, threads: int) -> Any:
    """A clone that uses at most this many threads, in every nested estimator too."""
    parameters = estimator.get_params()
    changes = {}
    for name, value in parameters.items():
        owner, _, parameter = name.rpartition("__")
        if parameter not in THREAD_PARAMETERS:
            continue
        if value is None:
            too_many = not libraries(parameters.get(owner, estimator)).isdisjoint(ALL_CORES_BY_DEFAULT)
        else:
            too_many = not 0 < value <= threads
        if too_many:
            changes[name] = threads
    return clone(estimator).set_params(**changes)
