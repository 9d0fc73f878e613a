"""Least squares and ridge without a fit of the estimator, on one thread."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from fewer.engine.linear.fold import WIDEST_GRAM, LinearFold
from fewer.engine.linear.metrics import Truth, rounded
from fewer.engine.linear.neighbourhood import Fits, Neighbourhood
from fewer.engine.linear.solve import ShrinkingFit
from fewer.engine.linear.threads import one_blas_thread
from fewer.scoring.answers import ImportanceKind, Importances, Path, Scores, Step, describe
from fewer.scoring.fitter import Fitter
from fewer.scoring.linear.models import has_native_metric, linear_model, why_not_linear
from fewer.scoring.linear.steps import Layout, plan_steps
from fewer.scoring.plain.importance import held_out_folds
from fewer.scoring.plain.training import Fitted, View
from fewer.scoring.problem import Fold, Problem
from fewer.scoring.stepwise import eliminate_stepwise
from fewer.scoring.units import Subset, ascending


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
        n_test_rows = len(self.problem.folds[0].test)
        for base, steps in plan_steps(self._layout, subsets, near or frozenset(), n_test_rows):
            for column, fold in enumerate(folds):
                around = Neighbourhood(self._fold(fold)[0], base)
                for step in steps:
                    self.check()
                    scores.values[step.rows, column] = self._judge(
                        step.take(around), fold, subsets, step.rows, scores.errors
                    )
        return scores

    @one_blas_thread
    def importances(
        self, subset: Subset, fold: int | None, kind: ImportanceKind, shadow_seed: int | None = None
    ) -> Importances:
        if shadow_seed is not None or not self._can_rank(kind):
            return super().importances(subset, fold, kind, shadow_seed)
        self.check()
        return Importances(self._follow(fold, subset, kind)(subset, True).importances)

    @one_blas_thread
    def eliminate(
        self, folds: Sequence[int | None], start: Subset, sizes: Sequence[int], kind: ImportanceKind, required: Subset
    ) -> list[Path]:
        if not self._can_rank(kind):
            return super().eliminate(folds, start, sizes, kind, required)
        followers = [self._follow(fold, start, kind) for fold in folds]

        def fit_each(subsets: list[Subset], rank: bool) -> list[Step]:
            self.check()
            return [follow(subset, rank) for follow, subset in zip(followers, subsets, strict=True)]

        return deque(eliminate_stepwise(self.problem, fit_each, folds, start, sizes, kind, required), maxlen=1).pop()

    @one_blas_thread
    def step(self, subset: Subset, fold: int | None, kind: ImportanceKind | None) -> Step:
        if not self._can_rank(kind or "model"):
            return super().step(subset, fold, kind)
        self.check()
        return self._follow(fold, subset, kind or "model")(subset, kind is not None)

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
        grams = (len(folds) + 1) * min(n_features, WIDEST_GRAM) ** 2
        return 8 * (n_features * (self.problem.columns.n_rows + sum(len(fold.test) for fold in folds)) + grams)

    def _can_rank(self, kind: ImportanceKind) -> bool:
        return kind == "model" or has_native_metric(self.problem)

    def _follow(self, fold: int | None, start: Subset, kind: ImportanceKind) -> Callable[[Subset, bool], Step]:
        """A function that scores and ranks `start`, and then ever smaller parts of it, by updating its fits."""
        layout, features = self._layout, self._layout.mask(start).nonzero()[0]
        prepared = self._fold(fold)[0]
        inner = [self._prepare(each) for each in held_out_folds(self.problem, fold)] if kind != "model" else []
        fits = [ShrinkingFit(each, features) for each in (prepared, *(each for each, _ in inner))]
        rng = np.random.default_rng([self.problem.seed, 0 if fold is None else fold + 1])
        shuffles = [rng.permutation(len(truth.y)) for _, truth in inner]

        def follow(subset: Subset, rank: bool) -> Step:
            if not (kept := layout.mask(subset)[fits[0].features]).all():
                for fit in fits:
                    fit.keep(kept)
            features, coefficients = fits[0].features, fits[0].coefficients
            score, importances, errors = np.nan, np.empty(0), {}
            if fold is not None:
                (score,) = self._judge(Fits.single(features, coefficients), fold, [subset], [0], errors)
            if rank and kind == "model":
                importances = np.bincount(layout.unit_of_feature[features], coefficients**2)[ascending(subset)]
                importances = rounded(importances)
            elif rank:
                losses = np.array([self._losses(*each) for each in zip(fits[1:], inner, shuffles, strict=True)])
                known = losses[np.isfinite(losses).all(axis=1)]
                importances = known.mean(axis=0) if len(known) else np.zeros(len(subset))
            return Step(score, importances, errors.get(0, ""))

        return follow

    def _losses(self, fit: ShrinkingFit, inner: tuple[LinearFold, Truth], shuffle: np.ndarray) -> np.ndarray:
        """The fall in score when each unit is shuffled, which moves only that unit's term of the prediction."""
        (fold, truth), units = inner, self._layout.unit_of_feature[fit.features]
        order = np.argsort(units, kind="stable")
        terms = fold.held_out[fit.features[order]] * fit.coefficients[order, None]
        firsts = np.diff(units[order], prepend=-1).nonzero()[0]
        terms = terms if len(firsts) == len(terms) else np.add.reduceat(terms, firsts)
        predictions = terms.sum(axis=0) + fold.target_mean
        shuffled = terms.take(shuffle, axis=1) - terms + predictions
        return truth.score(predictions[None]) - truth.score(shuffled)

    def _judge(
        self, fits: Fits, fold: int, subsets: Sequence[Subset], rows: Sequence[int] | np.ndarray, errors: dict[int, str]
    ) -> np.ndarray:
        """The scores of `fits`, which are the models of `subsets` at `rows`. A scorer's failures go to `errors`."""
        prepared, truth = self._fold(fold)
        if has_native_metric(self.problem):
            return truth.score(fits.predict(prepared))
        scores = np.full(len(rows), np.nan)
        for model, row in enumerate(rows):
            self.check()
            try:
                scores[model] = self._as_fitted(subsets[row], *fits.coefficients(model), fold).score()
            except Exception as error:
                if self.raise_errors:
                    raise
                errors.setdefault(int(row), describe(error))
        return scores

    def _as_fitted(self, subset: Subset, features: np.ndarray, coefficients: np.ndarray, fold: int) -> Fitted:
        """The estimator with these coefficients and the test rows that it would be given, for a scorer to call."""
        problem, table, prepared = self.problem, self.problem.columns, self._fold(fold)[0]
        order = np.argsort(features)
        order = order[self._layout.mask(subset)[features[order]]]
        features, model = features[order], clone(problem.estimator)
        model.coef_, model.n_features_in_ = coefficients[order], len(features)
        model.intercept_ = prepared.target_mean - prepared.means[features] @ model.coef_
        if table.is_frame and table.all_numbers and not table.has_gaps:
            X = table.take(problem.folds[fold].test, features)
            validate_data(model, X, skip_check_array=True)
        else:
            X = prepared.test_values(features).T
        return Fitted(problem, model, problem.folds[fold], View(None, X, problem.units.columns(subset)))

    def _fold(self, fold: int | None) -> tuple[LinearFold, Truth]:
        if fold not in self._folds:
            rows = self.problem.training_rows(None)
            self._folds[fold] = self._prepare(Fold(rows, rows[:1]) if fold is None else self.problem.folds[fold])
        return self._folds[fold]

    def _prepare(self, fold: Fold) -> tuple[LinearFold, Truth]:
        problem, y = self.problem, self.problem.y.astype(float, copy=False)
        prepared = LinearFold(linear_model(problem.estimator), self._values, y, problem.weights, *fold)
        weights = None if problem.test_weights is None else problem.test_weights[fold.test]
        return prepared, Truth(problem.metric.name, y[fold.test], weights)

    @cached_property
    def _folds(self) -> dict[int | None, tuple[LinearFold, Truth]]:
        return {}

    @cached_property
    def _values(self) -> np.ndarray:
        table = self.problem.columns
        dtype = np.float32 if not table.is_frame and table.X.dtype == np.float32 else np.float64
        return np.ascontiguousarray(self.problem.features.matrix(np.arange(table.n_columns), dtype).T)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.problem.units.of_column.repeat(self.problem.features.widths))
