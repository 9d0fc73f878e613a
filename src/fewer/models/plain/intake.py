"""What a model can be given: the table as it is, or encoded."""

import warnings
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_dataframe
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fewer.data.columns import Holds
from fewer.data.encoder import Encoder
from fewer.data.problem import Problem
from fewer.models.plain.narrowing import column_transformer, first_step
from fewer.models.plain.numbered_classes import NumberedClasses
from fewer.models.plain.threads import libraries

TRIAL_ROWS = 200


def intake(problem: Problem) -> Encoder | None:
    """The unfitted encoder that must stand before the estimator, or None."""
    estimator, table = problem.estimator, problem.columns
    if (table.is_plain and not table.has_gaps) or column_transformer(estimator):
        return None
    first = first_step(estimator.estimator if isinstance(estimator, NumberedClasses) else estimator)
    if "lightgbm" in libraries(first) and not is_pandas_dataframe(table.X):
        # It reads category dtypes from pandas alone, and aborts the process on another frame's.
        return None if table.is_plain else Encoder(text="code")
    if libraries(first) & {"lightgbm", "xgboost"} or getattr(first, "categorical_features", None) is not None:
        offers = [None, Encoder(text="category" if table.is_frame else "one-hot"), Encoder()]
    elif type(estimator).__module__.startswith("sklearn.") and not _has_a_pipeline(estimator):
        # No trial: these would read categories such as 1, 2, 3 as numbers, and some cannot take infinities.
        return Encoder(fill_gaps=not get_tags(estimator).input_tags.allow_nan)
    else:
        wants_numbers = type(first).__name__.endswith("Scaler") and not table.is_plain
        offers = [None, Encoder(), Encoder(fill_gaps=True)][wants_numbers:]
    rows = _trial_rows(problem)
    return next((offer for offer in offers[:-1] if _accepts(problem, offer, rows)), offers[-1])


def _has_a_pipeline(estimator: Any) -> bool:
    return any(isinstance(value, Pipeline) for value in [estimator, *estimator.get_params().values()])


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
