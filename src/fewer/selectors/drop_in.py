"""What the three drop-ins share: scikit-learn's arguments, turned into a fitter."""

import pickle
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import check_cv
from sklearn.utils import assert_all_finite, check_consistent_length, check_random_state
from sklearn.utils.metadata_routing import process_routing
from sklearn.utils.validation import has_fit_parameter

from fewer.data.columns import Columns
from fewer.data.problem import Fold, Problem
from fewer.data.units import Units
from fewer.errors import InputError
from fewer.metrics.scoring import Metric
from fewer.models.engines import choose_fitter
from fewer.models.fitter import Fitter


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


def make_folds(selector: Any, X: Any, y: np.ndarray | None, routed: Routed) -> list[Fold]:
    splitter = check_cv(selector.cv, y, classifier=is_classifier(selector.estimator))
    rows = np.arange(X.shape[0])
    if not (folds := [Fold(rows[train], rows[test]) for train, test in splitter.split(X, y, **routed.split)]):
        raise InputError("cv gave no splits; a generator serves only one fit, so pass a list or a splitter.")
    return folds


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
) -> Fitter:
    """As in scikit-learn, the estimator is given X as it is, and keeps its own random state."""
    check_consistent_length(table.X, y)
    fit_params, score_params = dict(routed.fit), dict(routed.score)
    weights = _take_weights(fit_params, table) if has_fit_parameter(estimator, "sample_weight") else None
    test_weights = _take_weights(score_params, table)
    flat_y = y[:, 0] if np.shape(y)[1:] == (1,) else y
    problem = Problem(
        table,
        flat_y,
        Units(table),
        estimator,
        _metric(scoring, estimator, flat_y),
        list(folds),
        seed=_seed(estimator),
        weights=weights,
        test_weights=test_weights,
        fit_params=fit_params,
        score_params=score_params,
        encodes=False,
    )
    # A native forest has no threads of its own to give, so it takes those that the estimator asked for.
    own_threads = joblib.effective_n_jobs(n_jobs) if (n_jobs := getattr(estimator, "n_jobs", None)) else 1
    threads = threads if own_threads <= threads else min(own_threads, joblib.cpu_count())
    fitter = choose_fitter(problem, engine, threads, raise_errors=raise_errors)
    if fitter.engine == "native":
        assert_all_finite(np.asarray(table.X, float) if table.is_frame else table.X, allow_nan=True, input_name="X")
    else:
        fitter.problem = replace(problem, y=y)
    return fitter


def _take_weights(params: dict[str, Any], table: Columns) -> np.ndarray | None:
    if params.get("sample_weight") is None:
        params.pop("sample_weight", None)
        return None
    weights = np.asarray(params["sample_weight"], float)
    if weights.shape != (table.n_rows,):
        return None  # what such weights mean, or that they are wrong, is for the estimator to say
    del params["sample_weight"]
    return weights


def _metric(scoring: Any, estimator: Any, y: Any) -> Metric:
    if scoring == "average_precision" and len(np.unique(y)) > 2:
        scoring = get_scorer(scoring)  # scikit-learn averages it over many classes
    return Metric.of(scoring, estimator, y)


def _seed(estimator: Any) -> int:
    """Read off the generator's state, so that `numpy.random.seed` fixes the result and yet no generator moves."""
    state = getattr(estimator, "random_state", 0)
    if state is None or isinstance(state, np.random.RandomState):
        return zlib.crc32(pickle.dumps(check_random_state(state).get_state(legacy=False)))
    return int(state) if isinstance(state, int | np.integer) else 0
