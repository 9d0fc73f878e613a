"""What a model can be given: the table as it is, or encoded."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fewer.scoring.narrowing import column_transformer
from fewer.scoring.numbered_classes import NumberedClasses
from fewer.scoring.problem import Problem
from fewer.table.columns import Holds
from fewer.table.encoder import Encoder

TRIAL_ROWS = 200


def intake(problem: Problem) -> Encoder | None:
    """The unfitted encoder that must stand before the estimator, or None."""
    estimator, table = problem.estimator, problem.columns
    is_plain = table.all_numbers and (table.is_frame or table.X.dtype != object)
    if (is_plain and not table.has_gaps) or column_transformer(estimator):
        return None
    library = type(estimator).__module__.partition(".")[0]
    if (
        library in ("lightgbm", "xgboost")
        or isinstance(estimator, NumberedClasses)
        or type(estimator).__name__.startswith("HistGradientBoosting")
    ):
        offers = [None, Encoder(categories=table.is_frame), Encoder()]
    elif library == "sklearn" and not isinstance(estimator, Pipeline) and not _wraps_a_pipeline(estimator):
        # No trial: these would read categories such as 1, 2, 3 as numbers, and some cannot take infinities.
        return Encoder(fill_gaps=not get_tags(estimator).input_tags.allow_nan)
    else:
        offers = [None, Encoder(), Encoder(fill_gaps=True)]
    rows = _trial_rows(problem)
    return next((offer for offer in offers[:-1] if _accepts(problem, offer, rows)), offers[-1])


def _wraps_a_pipeline(estimator: Any) -> bool:
    return any(isinstance(value, Pipeline) for value in estimator.get_params().values())


def _trial_rows(problem: Problem) -> np.ndarray:
    """An even sample, with a gap from each column that has one and some rows of each class."""
    table = problem.columns
    rows = [np.linspace(0, table.n_rows - 1, TRIAL_ROWS).astype(np.intp)]
    if table.has_gaps:
        blocks = table.blocks(table.holds == Holds.NUMBERS)
        rows += [np.isnan(table.numbers(block)).argmax(axis=0)[: TRIAL_ROWS * 50] for block in blocks]
    if problem.task == "classification" and problem.y.ndim == 1:
        rows += [np.flatnonzero(problem.y == label)[:10] for label in np.unique(problem.y)]
    return np.unique(np.concatenate(rows))


def _accepts(problem: Problem, encoder: Encoder | None, rows: np.ndarray) -> bool:
    """Tags do not say what a pipeline or another library's model takes, so it is tried on a few rows."""
    X, model = problem.columns.take(rows, None), clone(problem.estimator)
    model.set_params(**{name: None for name in model.get_params() if name.endswith("early_stopping_rounds")})
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            model.fit(X if encoder is None else clone(encoder).fit_transform(X), problem.y[rows])
    except Exception:
        return False
    return True
