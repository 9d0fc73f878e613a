"""What the three drop-ins share: scikit-learn's arguments, turned into a fitter."""

import pickle
import warnings
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import joblib
import numpy as np
from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names
from sklearn.model_selection import check_cv
from sklearn.utils import assert_all_finite, check_consistent_length, check_random_state
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import has_fit_parameter

from fewer.data.columns import Columns
from fewer.data.problem import Problem
from fewer.data.split import Fold, Split, as_folds
from fewer.data.target import Target
from fewer.data.units import Units
from fewer.engine.threads import Threads
from fewer.errors import InputError
from fewer.metrics.scoring import by_scorer, metric_for
from fewer.models.fitter import Fitter
from fewer.models.plain.catboost_intake import catboosts_of, has_dates, told_of
from fewer.models.plain.column_lists import ColumnLists


class Routed(NamedTuple):
    """The keyword arguments of `fit`, by where they go."""

    fit: Mapping[str, Any] = {}
    split: Mapping[str, Any] = {}
    score: Mapping[str, Any] = {}


def routing_is_on() -> bool:
    return get_config()["enable_metadata_routing"]


def route(selector: Any, params: Mapping[str, Any]) -> Routed:
    """For a selector that cross-validates. Without metadata routing, only `groups` has somewhere to go."""
    if routing_is_on():
        routed = process_routing(selector, "fit", **params)
        return Routed(routed["estimator"]["fit"], routed["splitter"]["split"], routed["scorer"]["score"])
    if others := sorted(params.keys() - {"groups"}):
        raise InputError(
            f"Passing {', '.join(others)} to {type(selector).__name__}.fit is only supported if "
            "enable_metadata_routing=True; set that with sklearn.set_config."
        )
    return Routed(split=params)


def needs_frame(estimator: Any, X: Any) -> bool:
    """Whether the estimator's settings would be of no use on the array that scikit-learn makes of a frame."""
    if not is_into_dataframe(X):
        return False
    table = Columns(X)
    if list(catboosts_of(estimator)) and has_dates(table):
        raise InputError("CatBoost takes no dates; turn them into numbers, or use Selector, which does that.")
    return ColumnLists(estimator, table).passes_names or bool(
        told_of(estimator, table, "cat_features", "text_features")
    )


def with_names(table: Columns, selector: Any) -> Columns:
    """Settings may name the columns of a frame that has since become an array."""
    if hasattr(selector, "feature_names_in_"):
        table.names = selector.feature_names_in_.tolist()
    return table


def make_folds(selector: Any, X: Any, y: np.ndarray | None, routed: Routed) -> list[Fold]:
    splitter = check_cv(selector.cv, y, classifier=is_classifier(selector.estimator))
    return as_folds(splitter.split(X, y, **routed.split), X.shape[0])


def make_fitter(
    estimator: Any,
    table: Columns,
    y: Any,
    folds: Iterable[Fold],
    routed: Routed,
    *,
    scoring: Any,
    engine: str,
    threads: int,
    raise_errors: bool,
    importance_getter: Callable[[Any], np.ndarray] | None = None,
) -> Fitter:
    """As in scikit-learn, the estimator is given X as it is, and keeps its own random state."""
    check_consistent_length(table.X, y)
    fit_params, score_params = dict(routed.fit), dict(routed.score)
    weights = _take_weights(fit_params, table) if has_fit_parameter(estimator, "sample_weight") else None
    test_weights = _take_weights(score_params, table)
    values = None if y is None else np.asarray(y)
    flat = values[:, 0] if values is not None and values.shape[1:] == (1,) else values
    target = Target.of(flat, "classification" if is_classifier(estimator) else "regression", y)
    if scoring == "average_precision" and target.n_classes > 2:
        scoring = get_scorer(scoring)  # scikit-learn averages it over many classes
    is_plain = target.is_vector and not score_params
    metric = metric_for(
        scoring,
        estimator,
        target.n_classes,
        is_vector=is_plain,
        is_weighted=test_weights is not None,
        n_targets=0 if score_params else target.n_quantities,
    )
    posed = table, target, Units(table), estimator, metric, Split(), list(folds), _seed(estimator)
    problem = Problem(*posed, None, weights, test_weights, fit_params, score_params, importance_getter)
    # A native forest has no threads of its own to give, so it takes those that the estimator asked for.
    own_threads = joblib.effective_n_jobs(n_jobs) if (n_jobs := getattr(estimator, "n_jobs", None)) else 1
    threads = threads if own_threads <= threads else min(own_threads, joblib.cpu_count())
    fitter = Fitter(problem, engine, Threads(threads), raise_errors=raise_errors)
    if fitter.engine == "native":
        if table.has_gaps:
            assert_all_finite(_as_floats(table), allow_nan=True, input_name="X")
        for difference in fitter.backend.differences():
            warnings.warn(difference, stacklevel=3)
        return fitter
    # Its own scorer gives scikit-learn's figures to the last bit.
    if metric.formula and metric.name in get_scorer_names() and (flat is not values or not _prefers_ours(problem)):
        metric = by_scorer(metric, check_scoring(estimator, scoring and metric.name))
    return fitter.with_problem(replace(problem, target=replace(target, values=values), metric=metric))


def _prefers_ours(problem: Problem) -> bool:
    """Where scikit-learn's scorer would raise, or where a plain count is as exact and quicker."""
    target, metric = problem.target, problem.metric
    if metric.name == "neg_log_loss":
        return any(len(target.take(rows).counts) < target.n_classes for fold in problem.folds for rows in fold)
    is_count = metric.name == "accuracy" and problem.test_weights is None
    return is_count or (bool(metric.for_many) and 1 not in target.classes.tolist())


def _as_floats(table: Columns) -> Any:
    if is_pandas_dataframe(table.X):
        return table.X.to_numpy(float, na_value=np.nan)
    return np.asarray(table.X, float) if table.is_frame else table.X


def _take_weights(params: dict[str, Any], table: Columns) -> np.ndarray | None:
    if params.get("sample_weight") is None:
        params.pop("sample_weight", None)
        return None
    weights = np.asarray(params["sample_weight"], float)
    if weights.shape != (table.n_rows,):
        return None  # what such weights mean, or that they are wrong, is for the estimator to say
    del params["sample_weight"]
    return weights


def _seed(estimator: Any) -> int:
    """Read off the generator's state, so that `numpy.random.seed` fixes the result and yet no generator moves."""
    state = getattr(estimator, "random_state", 0)
    if state is None or isinstance(state, np.random.RandomState):
        return zlib.crc32(pickle.dumps(check_random_state(state).get_state(legacy=False)))
    return int(state) if isinstance(state, int | np.integer) else 0
