"""Trees and forests on the tree engine."""

import copy
import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from fewer.data.problem import Problem
from fewer.data.split import Fold
from fewer.data.units import Subset
from fewer.engine.trees.arrays.fold import TreeFold
from fewer.engine.trees.arrays.settings import Settings
from fewer.engine.trees.arrays.workspace import forest_bytes
from fewer.engine.trees.detours import Judges
from fewer.engine.trees.forest import Forest, Importance, Slots
from fewer.models.backend import KEPT_BYTES, Backend, Batch, Learner, Measure, Model, Positions
from fewer.models.predictions import Predictions, Probabilities, Values
from fewer.models.trees.cost import tree_seconds
from fewer.models.trees.parameters import training_weights, tree_fold, tree_settings, why_not_trees
from fewer.models.trees.table import SlotMap, TreeTable
from fewer.models.trees.walking import walk_scores, walk_seconds

MAX_UNPACKED_CELLS = 2**27
MIN_OUT_OF_BAG = 0.2


class TreeBackend(Backend):
    permutes = True
    _shadowed: tuple[np.ndarray, int] | None = None

    @classmethod
    def why_not(cls, problem: Problem) -> str | None:
        return why_not_trees(problem)

    def prepare(self, fold: Fold) -> Learner:
        slots = self._table.map_for(self.features(fold))
        return TreeLearner(self, fold, ShadowSlots(slots, *self._shadowed) if self._shadowed else slots)

    def cost(self, size: int) -> float:
        features = max(1, math.ceil(size * self._mean_width))
        return tree_seconds(self.settings, len(self.problem.folds[0].train), features, self.problem.target.n_classes)

    def memory(self) -> int:
        table = self.problem.columns
        cells = table.n_rows * int(self.problem.widths.sum())
        return 200 * table.n_rows + 4 * (min(cells, MAX_UNPACKED_CELLS) if table.is_sparse else cells)

    def model_bytes(self) -> int:
        return self._model_bytes

    def serves(self, subsets: Sequence[Subset]) -> bool:
        """Ranks are dense, so a large sparse table is left to scikit-learn until a subset of it is small."""
        table = self.problem.columns
        return not table.is_sparse or table.n_rows * len(frozenset().union(*subsets)) <= MAX_UNPACKED_CELLS

    def can_bag(self, fold: Fold) -> bool:
        """A weighted bootstrap hardly ever leaves out a heavy row, nor any bootstrap the whole of a large group."""
        if not self.settings.bootstrap or self.problem.follows_time:
            return False
        groups = self.groups[fold.train]
        left_out = np.exp(-np.bincount(groups)[groups]).mean()
        return bool(left_out >= MIN_OUT_OF_BAG) and training_weights(self.problem, fold.train) is None

    def walk_cost(self, n_free: int, n_required: int) -> float | None:
        return walk_seconds(self.problem, self.settings, self.cost(n_free + n_required), n_free)

    def beside_shadows(self, units: np.ndarray, seed: int) -> Backend:
        """Shuffling the ranks saves making them again."""
        other = copy.copy(self)
        vars(other).update(_table=self._table, _shadowed=(units, seed), settings=replace(self.settings, seed=int(seed)))
        return other

    @cached_property
    def settings(self) -> Settings:
        return tree_settings(self.problem)

    @cached_property
    def groups(self) -> np.ndarray:
        given = self.problem.split.groups
        return np.arange(len(self.problem.target)) if given is None else np.unique(given, return_inverse=True)[1]

    @cached_property
    def _table(self) -> TreeTable:
        # Two threads may both get here, and must end up with the same table.
        return vars(self).setdefault("_table", TreeTable(self.problem, by_value=self.settings.random_cuts))

    @cached_property
    def _mean_width(self) -> float:
        return float(self.problem.widths.mean())

    @cached_property
    def _model_bytes(self) -> int:
        return forest_bytes(tree_fold(self.problem, self.settings, self.problem.folds[0]))


class ShadowSlots(SlotMap):
    """A table of some units' features and a shuffled copy of each, which is only ever fitted whole."""

    def __init__(self, real: SlotMap, units: np.ndarray, seed: int) -> None:
        self.ranked = real.ranked.beside_shadows(real.slots(units), np.random.default_rng(seed))

    def slots(self, units: np.ndarray | Subset) -> Slots:
        return np.arange(self.ranked.count, dtype=np.uint32)


class TreeLearner(Learner):
    def __init__(self, backend: TreeBackend, fold: Fold, slots: SlotMap) -> None:
        self.backend, self.rows, self.map = backend, fold, slots
        self.fold: TreeFold = tree_fold(backend.problem, backend.settings, fold)
        self._forest, self._moving = self.plant(), threading.Lock()
        self._repairs = forest_bytes(self.fold) * len(backend.problem.folds) <= KEPT_BYTES

    def predict(self, batch: Batch) -> Iterator[tuple[Positions, Predictions]]:
        subsets, parent = batch.planned(self.map.plan)
        if parent is not None and self._repairs:
            with self._moving:
                if not self._forest.holds(parent):
                    self._forest.move_to(parent)
        yield slice(None), self.predictions(self._forest.fit(subsets).predictions)

    def follow(self, keeps: bool) -> Model:
        return TreeModel(self, keeps)

    def walk(self, free: Sequence[int], required: Subset) -> np.ndarray:
        problem, slots = self.backend.problem, self.map.slots(required.union(free))
        bits = np.zeros(len(problem.units), np.int64)
        bits[list(free)] = 1 << np.arange(len(free))
        return walk_scores(self._forest, slots, bits, problem.metric, problem.truth(self.rows.test))

    def plant(self) -> Forest:
        return Forest(self.map.ranked, self.fold, self.backend.threads)

    def predictions(self, outputs: np.ndarray) -> Predictions:
        fold = self.fold
        return Probabilities(outputs) if fold.rules.n_classes else Values(outputs[..., 0] * fold.span + fold.low)


class TreeModel(Model):
    def __init__(self, learner: TreeLearner, keeps: bool) -> None:
        self._learner, self._forest, self._keeps = learner, learner.plant(), keeps

    def fit(self, units: np.ndarray, measure: Measure | None) -> Predictions:
        forest, self._slots = self._forest, self._learner.map.slots(units)
        how: Importance = None if measure is None else "impurity"
        if measure in ("held-out", "out-of-bag"):
            how = self._judges._replace(out_of_bag=measure == "out-of-bag")
        outputs, self._by_slot = forest.move_to(self._slots, how) if self._keeps else forest.fit([self._slots], how)
        return self._learner.predictions(outputs)

    def importances(self) -> np.ndarray:
        units = self._forest.table.arrays.units[self._slots]
        return np.bincount(units, self._by_slot[self._slots])[np.bincount(units) > 0]

    @cached_property
    def _judges(self) -> Judges:
        backend, train = self._learner.backend, self._learner.rows.train
        target, given = backend.problem.target, backend.problem.test_weights
        weights = np.ones(len(target)) if given is None else given.astype(float)
        if target.n_classes:  # every class counts alike, so that a rare one is seen
            weights /= np.maximum(1, np.bincount(target.numbers[train], minlength=target.n_classes))[target.numbers]
        return Judges(False, target.numbers, weights, backend.groups)
