"""scikit-learn's SequentialFeatureSelector with our sequential search. Only `fit` is ours."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass
from itertools import islice
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn import feature_selection
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import get_tags
from sklearn.utils.validation import validate_data

from fewer.data.columns import Columns
from fewer.data.units import Subset
from fewer.errors import InputError
from fewer.evaluation.evaluator import Evaluator
from fewer.running.workers import Workers
from fewer.search.sequential import Sequential
from fewer.selectors.drop_in import make_fitter, make_folds, needs_frame, route, with_names
from fewer.sklearn_private import check_parameters, with_any_scoring


@dataclass(eq=False, repr=False)
class SequentialFeatureSelector(feature_selection.SequentialFeatureSelector):
    """Greedy selection, with the interface of `sklearn.feature_selection.SequentialFeatureSelector`.

    Parameters
    ----------
    engine : "auto" uses the native engine where it can stand in for the estimator, "native" raises if it cannot, and
        "sklearn" fits the estimator itself.

    Attributes
    ----------
    engine_ : "native" or "sklearn".
    order_ : the positions of the features, in the order in which they were added or removed.
    scores_ : the mean score after each of those moves. It is optimistic, for the same folds chose the move.
    """

    _parameter_constraints = with_any_scoring(feature_selection.SequentialFeatureSelector)

    estimator: Any
    _: KW_ONLY
    n_features_to_select: str | float = "auto"
    tol: float | None = None
    direction: str = "forward"
    scoring: Any = None
    cv: Any = 5
    n_jobs: int | None = None
    engine: str = "auto"

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Add or remove one feature at a time. `params` other than `groups` need metadata routing."""
        check_parameters(self)
        if self.tol is not None and self.tol < 0 and self.direction == "forward":
            raise InputError("tol must be strictly positive when doing forward selection.")
        routed, must_be_finite = route(self, params), not get_tags(self).input_tags.allow_nan
        checks: dict[str, Any] = {"accept_sparse": "csc", "ensure_min_features": 2, "ensure_all_finite": must_be_finite}
        X = validate_data(self, X, skip_check_array=needs_frame(self.estimator, X), **checks)
        table = with_names(Columns(X), self)
        n_moves, folds = self._most_moves(X.shape[1]), make_folds(self, X, y, routed)
        with Workers(self.n_jobs) as workers:
            options: dict[str, Any] = {"scoring": self.scoring, "engine": self.engine, "threads": workers.threads}
            fitter = make_fitter(self.estimator, table, y, folds, routed, raise_errors=False, **options)
            with fitter.in_use():
                chosen, order, scores = self._move(evaluator := Evaluator(fitter, workers=workers), n_moves)
        _report_failures(evaluator, scores)
        self.support_ = fitter.problem.units.mask(chosen)
        self.n_features_to_select_ = self.support_.sum()
        self.order_, self.scores_, self.engine_ = np.array(order, int), np.array(scores, float), fitter.engine
        return self

    def _most_moves(self, width: int) -> int:
        wanted = self.n_features_to_select
        if isinstance(wanted, str):
            return width // 2 if self.tol is None else width - 1
        if isinstance(wanted, Integral) and wanted >= width:
            raise InputError(f"n_features_to_select must be < n_features, which is {width}.")
        if not (size := int(wanted if isinstance(wanted, Integral) else wanted * width)):
            raise InputError(f"n_features_to_select leaves none of the {width} features; raise it.")
        return size if self.direction == "forward" else width - size

    def _move(self, evaluator: Evaluator, n_moves: int) -> tuple[Subset, list[int], list[float]]:
        everything = frozenset(range(evaluator.n_units))
        current = frozenset() if self.direction == "forward" else everything
        least_gain = self.tol if self.n_features_to_select == "auto" else None
        last_score = float(evaluator.score([current])[0]) if current and least_gain is not None else -math.inf
        order, scores = [], []
        for subset, score in islice(Sequential(self.direction).moves(evaluator, current, everything), n_moves):
            if least_gain is not None and score - last_score < least_gain:
                break
            order.extend(subset ^ current)
            scores.append(score)
            current, last_score = subset, score
        return current, order, scores


def _report_failures(evaluator: Evaluator, scores: list[float]) -> None:
    history = evaluator.history
    cause = history.first_error or f"{evaluator.problem.metric} was NaN; use fewer folds or another metric."
    if scores and scores[-1] == -math.inf:
        raise InputError(f"No subset of the wanted size could be scored. The first cause: {cause}")
    if history.n_failed:
        message = f"{history.n_failed:,} of {history.count:,} subsets could not be scored. The first cause: {cause}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)
