"""Tells the user, once, if the real model would stop at `max_iter`, short of the optimum that the engine gives."""

import logging
import threading
import warnings

import numpy as np

from fewer.data.problem import Problem
from fewer.engine.threads import Threads
from fewer.models.families import final_model
from fewer.models.judging import cause_of
from fewer.models.plain.backend import PlainBackend

SAMPLE_ROWS = 600

_told: set[str] = set()
_one_at_a_time = threading.Lock()


def tell_if_it_stops_short(problem: Problem) -> None:
    """It takes one real fit on all columns, and on a tall table only if one on a sample comes near the limit."""
    model = final_model(problem.estimator)
    if (limit := model.max_iter) is None or limit < 0:
        return
    message = (
        f"scikit-learn's {type(model).__name__} stops at max_iter={limit} on this table, short of the optimum. "
        "The columns are chosen by the optimum; scale them or raise max_iter, so that your model reaches it too."
    )
    with _one_at_a_time:
        if message in _told:
            return
        if problem.columns.n_rows > 2 * SAMPLE_ROWS and 2 * _iterations(problem.sampled(SAMPLE_ROWS)) < limit:
            return
        if _iterations(problem) >= limit:
            _told.add(message)
            logging.getLogger("fewer").warning(message)


def _iterations(problem: Problem) -> int:
    learner = PlainBackend(problem, Threads(1)).prepare(problem.folds[0])
    try:
        with warnings.catch_warnings(action="ignore"):
            model = final_model(learner.fit(learner.view(np.arange(problem.columns.n_columns))).model)
    except Exception as failure:
        cause_of(failure, raise_errors=False)
        return 0
    return 0 if model.n_iter_ is None else int(np.max(model.n_iter_))
