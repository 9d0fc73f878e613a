"""One fit of the user's estimator: the right rows, the subset's columns, and the encoding that the model needs."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from fewer.data.columns import Columns, Holds
from fewer.data.encoder import Encoder
from fewer.data.problem import Fold, Problem
from fewer.data.units import Subset
from fewer.models.plain.fit_params import FitParams
from fewer.models.plain.intake import intake
from fewer.models.plain.narrowing import first_step, lists_columns, narrowed

MAX_CACHED_CELLS = 2**25


@dataclass(frozen=True)
class View:
    """A subset's columns on one fold, as the model is given them."""

    train: Any
    test: Any
    sources: np.ndarray
    """For each column of `train`, the position in X that it comes from."""
    encoder: Encoder | None = None


@dataclass(frozen=True)
class Fitted:
    problem: Problem
    model: Any
    fold: Fold
    view: View

    def score(self, X: Any = None) -> float:
        """On the fold's test rows, or on an altered copy of them."""
        problem, rows = self.problem, self.fold.test
        options = FitParams(problem.score_params, problem.columns).of(rows, None)
        if problem.test_weights is not None:
            options["sample_weight"] = problem.test_weights[rows]
        target = () if problem.y is None else (problem.y[rows],)
        return float(problem.metric.scorer(self.model, self.view.test if X is None else X, *target, **options))


class Trainer:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.encoder = intake(problem) if problem.encodes else None
        self.params = FitParams(problem.fit_params, problem.columns).with_weights(problem.estimator, problem.weights)
        self._lists_columns = lists_columns(problem.estimator)
        self._encoded: dict[int, tuple[Fold, View]] = {}

    def fit(self, subset: Subset, fold: Fold) -> Fitted:
        columns = self.problem.units.columns(subset)
        view = self.view(columns, fold)
        model = self._model(view.sources)
        options = self.params.of(fold.train, columns, view.encoder)
        target = () if self.problem.y is None else (self.problem.y[fold.train],)
        model.fit(view.train, *target, **options)
        return Fitted(self.problem, model, fold, view)

    def model(self, columns: np.ndarray) -> Any:
        """The unfitted estimator for these columns of X."""
        if self.encoder is None or not (self._lists_columns or self.encoder.text == "code"):
            return self._model(columns)
        return self._model(columns[clone(self.encoder).fit(self.problem.columns.take(None, columns)).sources_])

    def _model(self, sources: np.ndarray) -> Any:
        """For features made from these columns of X, where a date or text may make several."""
        estimator, table = self.problem.estimator, self.problem.columns
        if self._lists_columns:
            model = narrowed(estimator, table, sources)
        else:
            model = clone(estimator) if self._flat_clone is None else copy.copy(self._flat_clone)
        if self.encoder is not None and self.encoder.text == "code":
            # LightGBM warns about the usual name of this parameter, but not about its alias.
            coded = np.flatnonzero(table.holds[sources] == Holds.LEVELS).tolist()
            first_step(model).set_params(categorical_column=coded or None)
        return model

    def view(self, columns: np.ndarray, fold: Fold) -> View:
        table = self.problem.columns
        if self.encoder is None:
            return View(table.take(fold.train, columns), table.take(fold.test, columns), columns)
        if not self._caches:
            return self._encode(columns, fold)
        if id(fold) not in self._encoded:
            if len(self._encoded) > len(self.problem.folds):
                return self._encode(columns, fold)
            # The fold is stored too, which keeps its id from being reused.
            self._encoded[id(fold)] = fold, self._encode(np.arange(table.n_columns), fold)
        whole = self._encoded[id(fold)][1]
        present = np.flatnonzero(np.isin(whole.sources, columns))
        return View(
            Columns(whole.train).take(None, present), Columns(whole.test).take(None, present), whole.sources[present]
        )

    @cached_property
    def _flat_clone(self) -> Any:
        """A clone, if it holds nothing mutable. A copy of it is then as good as another clone, and far quicker."""
        model = clone(self.problem.estimator)
        is_known = type(model).__module__.startswith("sklearn.")
        is_flat = is_known and all(isinstance(value, str | int | float | None) for value in vars(model).values())
        return model if is_flat else None

    @cached_property
    def _caches(self) -> bool:
        """Whether each fold is encoded once for all columns, and then only sliced."""
        table = self.problem.columns
        cells = table.n_rows * int(self.problem.features.widths.sum()) * len(self.problem.folds)
        return cells <= MAX_CACHED_CELLS and not self.params.has_validation_set

    def _encode(self, columns: np.ndarray, fold: Fold) -> View:
        table, encoder = self.problem.columns, clone(self.encoder)
        train = encoder.fit_transform(table.take(fold.train, columns))
        return View(train, encoder.transform(table.take(fold.test, columns)), columns[encoder.sources_], encoder)
