"""Least squares and ridge without a fit of the estimator, on one thread."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from fewer.data.problem import Fold, Problem
from fewer.data.units import Subset, ascending
from fewer.engine.blas import one_blas_thread
from fewer.engine.linear.fold import BLOCK_CELLS, WIDEST_GRAM, LinearFold, LinearTable
from fewer.engine.linear.metrics import Truth, rounded
from fewer.engine.linear.neighbourhood import Fits, Neighbourhood
from fewer.engine.linear.solve import ShrinkingFit, fit
from fewer.models.answers import ImportanceKind, Importances, Path, Scores, Step, describe
from fewer.models.fitter import Fitter
from fewer.models.linear.models import has_native_metric, linear_model, why_not_linear
from fewer.models.linear.permutation import Shuffled
from fewer.models.linear.steps import FeatureLayout, plan_steps
from fewer.models.plain.importance import held_out_folds
from fewer.models.plain.permutation import donor_rows, mean_losses, permutation_rng
from fewer.models.plain.training import Fitted, View
from fewer.ranking.elimination import Descent


class LinearFitter(Fitter):
    engine = "native"
    repairs = True
    is_linear = True

    @classmethod
    def why_not(cls, problem: Problem) -> str | None:
        return why_not_linear(problem)

    @one_blas_thread
    def score(self, subsets: Sequence[Subset], folds: Sequence[int], near: Subset | None = None) -> Scores:
        scores = Scores(np.full((len(subsets), len(folds)), np.nan), {})
        plan = plan_steps(self._layout, subsets, near or frozenset(), len(self.problem.folds[0].test))
        alone = {row: self._layout.features(subsets[row]) for row in plan.alone}
        for column, fold in enumerate(folds):
            prepared, values = self._fold(fold)[0], scores.values[:, column]
            for row, features in alone.items():
                self.check()
                values[row], error = self._judge_one(features, fit(prepared, features).coefficients, fold)
                if error:
                    scores.errors.setdefault(row, error)
            for base, steps in plan.stacked:
                around = Neighbourhood(prepared, base)
                for step in steps:
                    self.check()
                    values[step.rows] = self._judge(step.take(around), fold, subsets, step.rows, scores.errors)
        return scores

    @one_blas_thread
    def importances(
        self, subset: Subset, fold: int | None, kind: ImportanceKind, shadow_seed: int | None = None
    ) -> Importances:
        if shadow_seed is not None or not self._can_rank(kind):
            return super().importances(subset, fold, kind, shadow_seed)
        units = ascending(subset)
        return Importances(self._follow(fold, units, kind)(units, True).importances)

    @one_blas_thread
    def eliminate(
        self, folds: Sequence[int | None], start: Subset, sizes: Sequence[int], kind: ImportanceKind, required: Subset
    ) -> list[Path]:
        if not self._can_rank(kind):
            return super().eliminate(folds, start, sizes, kind, required)
        units = ascending(start)
        return [
            Descent(self.problem, fold, start, sizes, kind, required).run(self._follow(fold, units, kind))
            for fold in folds
        ]

    @one_blas_thread
    def step(self, subset: Subset, fold: int | None, kind: ImportanceKind | None) -> Step:
        if not self._can_rank(kind or "model"):
            return super().step(subset, fold, kind)
        units = ascending(subset)
        return self._follow(fold, units, kind or "model")(units, kind is not None)

    def on_folds(self, folds: Sequence[Fold]) -> Self:
        other = super().on_folds(folds)
        vars(other).pop("_folds", None)
        return other

    def cost(self, size: int) -> float:
        train, test = map(len, self.problem.folds[0])
        n_features = len(self._layout.unit_of_feature)
        features = size * n_features / len(self.problem.units)
        side = min(features, train)
        products = 5e-9 * train * features if n_features > WIDEST_GRAM or features >= train else 0
        return 2e-6 + test * (2e-9 + 2e-10 * features) + side**2 * (1e-8 + 3e-11 * side) + products

    def memory(self) -> int:
        n_features, folds = len(self._layout.unit_of_feature), self.problem.folds
        cells = n_features * self.problem.columns.n_rows
        gram_and_design = min(n_features, WIDEST_GRAM) ** 2 + min(cells, BLOCK_CELLS)
        return 8 * (cells + n_features * sum(len(fold.test) for fold in folds) + (len(folds) + 1) * gram_and_design)

    def _can_rank(self, kind: ImportanceKind) -> bool:
        return kind == "model" or self._has_native_metric

    def _follow(self, fold: int | None, start: np.ndarray, kind: ImportanceKind) -> Callable[[np.ndarray, bool], Step]:
        """A function that scores and ranks the units `start`, and then ever fewer of them, by updating its fits."""
        self.check()
        layout, features = self._layout, self._layout.mask(start).nonzero()[0]
        own = ShrinkingFit(self._fold(fold)[0], features)
        rng = permutation_rng(self.problem, fold)
        judges = [
            Shuffled(*self._prepare(inner), features, donor_rows(self.problem, inner, rng))
            for inner in ([] if kind == "model" else held_out_folds(self.problem, fold))
        ]

        def follow(units: np.ndarray, rank: bool) -> Step:
            self.check()
            if len(units) < len(start):
                kept = layout.mask(units)[own.features]
                for each in (own, *(judge.fit for judge in judges)):
                    each.keep(kept)
            coefficients, owners = own.coefficients, layout.unit_of_feature[own.features]
            score, error = (np.nan, "") if fold is None else self._judge_one(own.features, coefficients, fold)
            if not rank:
                return Step(score, np.empty(0), error)
            if kind == "model":
                return Step(score, rounded(np.bincount(owners, coefficients**2)[units]), error)
            return Step(score, mean_losses([judge.losses(owners) for judge in judges]), error)

        return follow

    def _judge(
        self, fits: Fits, fold: int, subsets: Sequence[Subset], rows: np.ndarray, errors: dict[int, str]
    ) -> np.ndarray:
        """The scores of `fits`, which are the models of `subsets` at `rows`. A scorer's failures go to `errors`."""
        prepared, truth = self._fold(fold)
        if self._has_native_metric:
            return truth.score(fits.predict(prepared))
        scores = np.empty(len(rows))
        for model, row in enumerate(rows.tolist()):
            self.check()
            features = self._layout.features(subsets[row])
            scores[model], error = self._judge_one(features, fits.coefficients(model, features), fold)
            if error:
                errors.setdefault(row, error)
        return scores

    def _judge_one(self, features: np.ndarray, coefficients: np.ndarray, fold: int) -> tuple[float, str]:
        """One model's score, and why the scorer failed if it did."""
        prepared, truth = self._fold(fold)
        if self._has_native_metric:
            return truth.score(prepared.predict((features, coefficients[None])))[0], ""
        try:
            return self._as_fitted(features, coefficients, fold).score(), ""
        except Exception as error:
            if self.raise_errors:
                raise
            return np.nan, describe(error)

    def _as_fitted(self, features: np.ndarray, coefficients: np.ndarray, fold: int) -> Fitted:
        """The estimator with these coefficients and the test rows that it would be given, for a scorer to call."""
        problem, table, prepared = self.problem, self.problem.columns, self._fold(fold)[0]
        model = clone(problem.estimator)
        model.coef_, model.n_features_in_ = coefficients, len(features)
        model.intercept_ = prepared.target_mean - prepared.means[features] @ model.coef_
        if table.is_frame and table.all_numbers and not table.has_gaps:
            X = table.take(problem.folds[fold].test, features)
            validate_data(model, X, skip_check_array=True)
        else:
            X = prepared.test_values(features).T
        return Fitted(problem, model, problem.folds[fold], View(None, X, self._sources[features]))

    def _fold(self, fold: int | None) -> tuple[LinearFold, Truth]:
        if fold not in self._folds:
            rows = self.problem.training_rows(None)
            self._folds[fold] = self._prepare(Fold(rows, rows[:1]) if fold is None else self.problem.folds[fold])
        return self._folds[fold]

    def _prepare(self, fold: Fold) -> tuple[LinearFold, Truth]:
        problem, prepared = self.problem, LinearFold(linear_model(self.problem.estimator), self._table, *fold)
        weights = None if problem.test_weights is None else problem.test_weights[fold.test]
        return prepared, Truth(problem.metric.name, self._table.y[fold.test], weights, prepared.target_mean)

    @cached_property
    def _has_native_metric(self) -> bool:
        return has_native_metric(self.problem)

    @cached_property
    def _folds(self) -> dict[int | None, tuple[LinearFold, Truth]]:
        return {}

    @cached_property
    def _table(self) -> LinearTable:
        problem, table = self.problem, self.problem.columns
        dtype = np.float32 if not table.is_frame and table.X.dtype == np.float32 else np.float64
        values = np.ascontiguousarray(problem.features.matrix(np.arange(table.n_columns), dtype).T)
        return LinearTable(values, problem.y.astype(float, copy=False), problem.weights)

    @cached_property
    def _sources(self) -> np.ndarray:
        """For each feature, its column of X."""
        return np.arange(self.problem.columns.n_columns).repeat(self.problem.features.widths)

    @cached_property
    def _layout(self) -> FeatureLayout:
        return FeatureLayout(self.problem.units.of_column[self._sources])
