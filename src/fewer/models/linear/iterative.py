"""Logistic regression, linear SVMs and the lasso on the iterative solver. Unclear fits are the real model's."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer

from fewer.data.problem import Problem
from fewer.data.split import Fold
from fewer.engine.linear.iterative.machines import Machine
from fewer.engine.linear.iterative.solver import LARGEST_BLOCK
from fewer.engine.linear.iterative.state import AMBIGUOUS, SOLVED
from fewer.models.backend import Backend, Batch, Donors, Learner, Measure, Model, Positions
from fewer.models.linear.layout import FeatureLayout, listed_units
from fewer.models.linear.margins import Margins
from fewer.models.linear.recipes import posed, steps_of, why_not_iterative
from fewer.models.linear.stopping import stops_short
from fewer.models.plain.backend import View
from fewer.models.predictions import Predictions, Values

SHUFFLED_AT_ONCE = 2**18


class IterativeBackend(Backend):
    is_exact = False

    @classmethod
    def why_not(cls, problem: Problem) -> str | None:
        return why_not_iterative(problem)

    def prepare(self, fold: Fold) -> Learner:
        try:
            return IterativeLearner(self, fold)
        except (ValueError, TypeError):  # odd rows, such as one class alone: the real model knows what to say of them
            return self.real.prepare(fold)

    def differences(self) -> list[Warning]:
        model = steps_of(self.problem.estimator)[-1]
        message = (
            f"scikit-learn's {type(model).__name__} stops at max_iter={model.max_iter} on this table, short of the "
            "optimum by which the columns are chosen. Scale the columns or raise max_iter to reach it."
        )
        return [ConvergenceWarning(message)] if stops_short(self.problem) else []

    def cost(self, size: int) -> float:
        n_rows, features = len(self.problem.folds[0].train), size * self._n_features / len(self.problem.units)
        side = min(features, n_rows, LARGEST_BLOCK)
        steps = 30 if type(steps_of(self.problem.estimator)[-1]).__name__ in ("SVC", "SVR") else 5
        per_step = n_rows * (2e-9 + 2e-10 * features * self._density) + side**2 * (5e-10 + 2e-12 * side)
        return 1e-5 + self._n_outputs * steps * per_step

    def memory(self) -> int:
        return (len(self.problem.folds) + 1) * self.model_bytes()

    def model_bytes(self) -> int:
        n_rows, copies = self.problem.columns.n_rows, 1
        if type(steps_of(self.problem.estimator)[-1]).__name__ == "SVC":
            copies = max(1, self.problem.target.n_classes - 1)
        side = min(self._n_features, n_rows, LARGEST_BLOCK)
        table = n_rows * self._n_features * min(1, 1.5 * self._density)
        return int(8 * copies * (table + self._n_outputs * (10 * n_rows + 3 * side**2)))

    @cached_property
    def _n_features(self) -> int:
        return int(self.problem.widths.sum())

    @cached_property
    def _n_outputs(self) -> int:
        target = self.problem.target
        return target.n_classes if target.n_classes > 2 else target.values.size // len(target)

    @cached_property
    def _density(self) -> float:
        table = self.problem.columns
        return table.X.nnz / (table.n_rows * table.n_columns) if table.is_sparse else 1.0


def model_input(problem: Problem, fold: Fold) -> tuple[Any, Any, np.ndarray]:
    """The training and held-out rows of all columns as they reach the last step, and each feature's column."""
    view = View(problem, fold, np.arange(problem.columns.n_columns))
    tables, sources = [view.train, view.test] if len(fold.test) else [view.train], view.sources
    tables = [sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X, float) for X in tables]
    del view
    for step in steps_of(problem.estimator)[:-1]:
        step = clone(step).set_output(transform="default").fit(tables[0])
        tables = [step.transform(X) for X in tables]
        if type(step) is SimpleImputer:  # it drops empty columns, and may mark gaps
            names = step.get_feature_names_out(np.arange(len(sources)).astype(str))
            sources = sources[[int(name.rpartition("_")[2]) for name in names]]
    if not all(np.isfinite(X.sum()) for X in tables):
        raise ValueError("X has missing values")
    return tables[0], tables[1] if len(fold.test) else tables[0][:0].copy(), sources


class IterativeLearner(Learner):
    def __init__(self, backend: IterativeBackend, fold: Fold) -> None:
        problem, target = backend.problem, backend.problem.target
        self._backend, self._fold, self.threads = backend, fold, backend.threads
        X, X_test, sources = model_input(problem, fold)
        y, weights = target.numbers[fold.train], np.ones(len(fold.train))
        weights = weights if problem.weights is None else problem.weights[fold.train].astype(float)
        self._present, y = np.unique(y, return_inverse=True) if target.n_classes else (np.empty(0, int), y)
        if len(self._present) == 1 or not weights.any():
            raise ValueError("there is nothing to learn")
        recipe, parts = posed(steps_of(problem.estimator)[-1], y, weights, target.classes[self._present])
        self.machine = Machine(recipe, X if weights.all() else X[weights > 0], parts, X_test)
        self.layout = FeatureLayout(problem.units.of_column[sources], len(problem.units))

    def predict(self, batch: Batch) -> Iterator[tuple[Positions, Predictions]]:
        features, sizes = self.layout.listed(*batch.planned(listed_units))
        near = self.layout.features(batch.near) if batch.near else None
        statuses, margins = self.machine.predict(features, sizes, near, self.threads.stop_flag)
        is_native = self.can_predict(statuses) & (sizes > 0)
        if is_native.any():
            yield (
                (slice(None), self.predictions(margins))
                if is_native.all()
                else (
                    is_native.nonzero()[0],
                    self.predictions(margins[is_native]),
                )
            )
        for row in (~is_native).nonzero()[0].tolist():
            self.threads.check()
            for _, predictions in self.real.predict(Batch([batch.subsets[row]], None, False)):
                yield [row], predictions

    def follow(self, keeps: bool) -> Model:
        return IterativeModel(self)

    def can_predict(self, statuses: Any) -> Any:
        is_ambiguous = statuses == AMBIGUOUS
        return (statuses == SOLVED) | (is_ambiguous & bool(is_ambiguous.any() and self.machine.optima_agree))

    def predictions(self, margins: np.ndarray) -> Predictions:
        target = self._backend.problem.target
        if target.n_classes:
            return Margins(margins, self.machine.recipe, self._present, target.classes)
        return Values(margins[:, 0] if target.is_vector else margins.swapaxes(1, 2))

    def changes(self, donors: Donors) -> Any:
        """[feature, held-out row]: what borrowing its donor's value adds."""
        held_out = self.machine.held_out
        if not donors.from_training:
            return held_out[:, donors.positions] - held_out
        X, X_test, _ = model_input(self._backend.problem, self._fold)
        return (X[donors.positions] - X_test).T

    @cached_property
    def real(self) -> Learner:
        return self._backend.real.prepare(self._fold)


class IterativeModel(Model):
    def __init__(self, learner: IterativeLearner) -> None:
        self._learner, self._fits, self._changes = learner, learner.machine.follower(), None

    def fit(self, units: np.ndarray, measure: Measure | None) -> Predictions:
        learner = self._learner
        self._units, self._features, self._real = units, learner.layout.features(units), None
        self._fitted = learner.machine.move(self._fits, self._features, learner.threads.stop_flag)
        self._is_solved = self._fitted.status == SOLVED and len(self._features) > 0
        if self._is_solved or (len(self._features) and learner.can_predict(self._fitted.status)):
            return learner.predictions(self._fitted.margins[None].copy())
        self._real = learner.real.follow(False)
        return self._real.fit(units, measure)

    def importances(self) -> np.ndarray:
        if not self._is_solved:
            return self._real_model().importances()
        coefficients = self._fitted.coefficients
        squares = coefficients[0] ** 2 if len(coefficients) == 1 else np.einsum("of,of->f", coefficients, coefficients)
        # Single precision is all that the solver promises, and it makes the copies of a column tie.
        return self._learner.layout.summed(squares, self._features, self._units).astype(np.float32).astype(float)

    def shuffled(self, donors: Donors) -> Iterable[tuple[Positions, Predictions]]:
        """Shuffling a unit moves only its own term of the margins."""
        if not self._is_solved:
            yield from self._real_model().shuffled(donors)
            return
        learner, (_, coefficients, margins) = self._learner, self._fitted
        self._changes = learner.changes(donors) if self._changes is None else self._changes
        places = np.searchsorted(self._units, learner.layout.unit_of_feature[self._features])
        n_outputs, stride = len(margins), max(1, SHUFFLED_AT_ONCE // margins.size)
        cells = (places * n_outputs + np.c_[:n_outputs]).ravel(), np.tile(self._features, n_outputs)
        terms = sparse.csr_array((coefficients.ravel(), cells), (len(self._units) * n_outputs, self._changes.shape[0]))
        for first in range(0, len(self._units), stride):
            own = terms if stride >= len(self._units) else terms[first * n_outputs : (first + stride) * n_outputs]
            shifts = own @ self._changes
            shifts = shifts.toarray() if sparse.issparse(shifts) else shifts
            yield slice(first, first + stride), learner.predictions(shifts.reshape(-1, *margins.shape) + margins)

    def _real_model(self) -> Model:
        if self._real is None:
            self._real = self._learner.real.follow(False)
            self._real.fit(self._units, None)
        return self._real
