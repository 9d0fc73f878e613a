"""Least squares and ridge on the linear engine."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from fewer.data.encoding import Features, medians
from fewer.data.problem import Problem
from fewer.data.split import Fold
from fewer.engine.linear.fold import BLOCK_CELLS, WIDEST_GRAM, LinearFold, LinearTable
from fewer.engine.linear.neighbourhood import Neighbourhood
from fewer.engine.linear.solve import ShrinkingFit, fit
from fewer.metrics.formulas import rounded
from fewer.models.backend import Backend, Batch, Donors, Learner, Measure, Model, Positions
from fewer.models.linear.layout import FeatureLayout
from fewer.models.linear.parameters import linear_model, why_not_ridge
from fewer.models.linear.steps import StepPlan, plan_steps
from fewer.models.predictions import Predictions, Values


class SharedTable:
    """The features of all the folds that encode the table alike."""

    def __init__(self, problem: Problem, features: Features) -> None:
        table, self._n_test_rows = problem.columns, len(problem.folds[0].test)
        dtype = np.float32 if not table.is_frame and table.X.dtype == np.float32 else np.float64
        values = np.ascontiguousarray(features.matrix(np.arange(table.n_columns), dtype).T)
        self.arrays = LinearTable(values, problem.target.numbers, problem.weights)
        self.layout = FeatureLayout(problem.units.of_column[features.sources], len(problem.units))
        self._gappy = np.isnan(values.min(axis=1)).nonzero()[0]

    def fills(self, train: np.ndarray) -> np.ndarray | None:
        if not len(self._gappy):
            return None
        fills = np.zeros(len(self.arrays.values))
        fills[self._gappy] = [medians(self.arrays.values[feature, train, None])[0] for feature in self._gappy]
        return fills

    def plan(self, batch: Batch) -> StepPlan:
        return plan_steps(self.layout, batch.subsets, batch.near or frozenset(), self._n_test_rows)


class RidgeBackend(Backend):
    spreads = "not"  # its many small products hold the GIL

    @classmethod
    def why_not(cls, problem: Problem) -> str | None:
        return why_not_ridge(problem)

    def prepare(self, fold: Fold) -> Learner:
        features = self.features(fold)
        if (table := self._tables.get(key := tuple(features.encodings.items()))) is None:
            table = SharedTable(self.problem, features)
            # A fold's own encoding is freed with the fold.
            self._tables = {key: table}
        return RidgeLearner(self, table, fold)

    def cost(self, size: int) -> float:
        train, test = map(len, self.problem.folds[0])
        features = size * self._n_features / len(self.problem.units)
        side = min(features, train)
        products = 5e-9 * train * features if self._n_features > WIDEST_GRAM or features >= train else 0
        return 2e-6 + test * (2e-9 + 2e-10 * features) + side**2 * (1e-8 + 3e-11 * side) + products

    def memory(self) -> int:
        n_features, folds, table = self._n_features, self.problem.folds, self.problem.columns
        cells = n_features * table.n_rows * (1 if table.all_numbers else len(folds))
        gram_and_design = min(n_features, WIDEST_GRAM) ** 2 + min(cells, BLOCK_CELLS)
        return 8 * (cells + n_features * sum(len(fold.test) for fold in folds) + (len(folds) + 1) * gram_and_design)

    def model_bytes(self) -> int:
        n_rows = self.problem.columns.n_rows
        return 8 * self._n_features * (n_rows + 3 * min(n_rows, self._n_features))

    def batch_length(self, n_subsets: int) -> int:
        return n_subsets

    @cached_property
    def _n_features(self) -> int:
        return int(self.problem.widths.sum())

    @cached_property
    def _tables(self) -> dict[tuple, SharedTable]:
        return {}


class RidgeLearner(Learner):
    def __init__(self, backend: RidgeBackend, table: SharedTable, rows: Fold) -> None:
        self.layout, self.rows, self._table, self._check = table.layout, rows, table, backend.threads.check
        self.fold = LinearFold(linear_model(backend.problem.estimator), table.arrays, *rows, table.fills(rows.train))

    def predict(self, batch: Batch) -> Iterator[tuple[Positions, Predictions]]:
        plan, fold = batch.planned(self._table.plan), self.fold
        for row, features in plan.alone.items():
            self._check()
            yield slice(row, row + 1), self.values(fold.predict((features, fit(fold, features).coefficients[None])))
        for base, steps in plan.stacked:
            around = Neighbourhood(fold, base)
            for step in steps:
                self._check()
                yield step.rows, self.values(step.take(around).predict(fold))

    def follow(self, keeps: bool) -> Model:
        return RidgeModel(self)

    def values(self, centred: np.ndarray) -> Values:
        centred += self.fold.target_mean
        return Values(centred)


class RidgeModel(Model):
    def __init__(self, learner: RidgeLearner) -> None:
        self._learner, self._fit, self._changes = learner, None, None

    def fit(self, units: np.ndarray, measure: Measure | None) -> Predictions:
        learner, kept = self._learner, self._learner.layout.mask(units)
        if self._fit is None:
            self._fit = ShrinkingFit(learner.fold, kept.nonzero()[0])
        elif len(units) < len(self._units):
            self._fit.keep(kept[self._fit.features])
        self._units, self._features, self._coefficients = units, self._fit.features, self._fit.coefficients
        return learner.values(self._predict() if len(learner.rows.test) else np.empty(0))

    def importances(self) -> np.ndarray:
        return rounded(self._learner.layout.summed(self._coefficients**2, self._features, self._units))

    def shuffled(self, donors: Donors) -> Iterator[tuple[Positions, Predictions]]:
        """Shuffling a unit moves only its own term of the prediction."""
        learner, owners = self._learner, self._learner.layout.unit_of_feature[self._features]
        if self._changes is None:
            lenders = (learner.rows.train if donors.from_training else learner.rows.test)[donors.positions]
            self._changes = learner.fold.centred(lenders) - learner.fold.held_out
        order = np.argsort(owners, kind="stable")
        shifts = self._changes[self._features[order]] * self._coefficients[order, None]
        if len(self._units) < len(shifts):
            shifts = np.add.reduceat(shifts, np.diff(owners[order], prepend=-1).nonzero()[0])
        shifts += self._predict()
        yield slice(None), learner.values(shifts)

    def _predict(self) -> np.ndarray:
        return self._learner.fold.predict((self._features, self._coefficients[None]))
