"""Whether the real model would stop at `max_iter`, short of the optimum that the engine gives."""

import warnings

import numpy as np

from fewer.data.problem import Problem
from fewer.engine.threads import Threads
from fewer.models.families import final_model
from fewer.models.judging import cause_of
from fewer.models.plain.backend import PlainBackend

SAMPLE_ROWS = 600


def stops_short(problem: Problem) -> bool:
    """It takes one real fit on all columns, and on a tall table only if one on a sample comes near the limit."""
    if (limit := final_model(problem.estimator).max_iter) is None or limit < 0:
        return False
    if problem.columns.n_rows > 2 * SAMPLE_ROWS and 2 * _iterations(problem.sampled(SAMPLE_ROWS)) < limit:
        return False
    return _iterations(problem) >= limit


def _iterations(problem: Problem) -> int:
    learner = PlainBackend(problem, Threads(1)).prepare(problem.folds[0])
    try:
        with warnings.catch_warnings(action="ignore"):
            model = final_model(learner.fit(learner.view(np.arange(problem.columns.n_columns))).model)
    except Exception as failure:
        cause_of(failure, raise_errors=False)
        return 0
    return 0 if model.n_iter_ is None else int(np.max(model.n_iter_))
