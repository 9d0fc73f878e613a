"""The fitter's questions, answered by the tree engine."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from fewer.data.problem import Fold, Problem
from fewer.data.units import Subset, ascending
from fewer.engine.blas import one_blas_thread
from fewer.engine.threads import StoppedError, Threads
from fewer.engine.trees.arrays.fold import TreeFold
from fewer.engine.trees.arrays.ranks import RankedTable
from fewer.engine.trees.arrays.settings import Settings
from fewer.engine.trees.arrays.workspace import forest_bytes
from fewer.engine.trees.detours import Judges
from fewer.engine.trees.forest import Forest, Importance, Slots
from fewer.engine.trees.losses import count_tallies
from fewer.engine.trees.walk import can_walk, walk
from fewer.models.answers import ImportanceKind, Importances, Path, Scores, Step, Stopped, describe
from fewer.models.fitter import Fitter
from fewer.models.plain.importance import held_out_folds
from fewer.models.plain.training import Fitted
from fewer.models.trees.cost import tree_seconds, walk_seconds
from fewer.models.trees.metrics import HeldOut, is_native, loss_kind
from fewer.models.trees.models import training_weights, tree_settings, why_not_trees
from fewer.models.trees.predicted import Predicted
from fewer.models.trees.table import TreeTable
from fewer.ranking.elimination import Descent

KEPT_BYTES = 2**30
"""Forests are kept for repair while all of them fit in this, and refitted otherwise. The scores are the same."""

MAX_UNPACKED_CELLS = 2**27
MAX_WALK_TALLIES = 6
MIN_OUT_OF_BAG = 0.2
_PREDICTIONS_AT_ONCE = 2**19


class TreeFitter(Fitter):
    engine = "native"
    repairs = True
    _has_scored = False

    @classmethod
    def why_not(cls, problem: Problem) -> str | None:
        return why_not_trees(problem)

    def score(self, subsets: Sequence[Subset], folds: Sequence[int], near: Subset | None = None) -> Scores:
        if not subsets or self._stays_sparse(units := frozenset().union(*subsets)):
            return super().score(subsets, folds)
        self._prepare(units)
        listed = [ascending(subset) for subset in subsets]
        slots = [self._table.slots(each) for each in listed]
        is_brief = self._is_brief(len(subsets) * len(folds) * self.cost(len(units)))
        if near and self._repair_pays(subsets, near):
            parent = self._table.slots(ascending(near))
            behind = [self._forest(fold) for fold in folds if not self._forest(fold).holds(parent)]
            self._map(lambda forest: forest.move_to(parent), behind, is_brief=is_brief)
        scores = Scores(np.empty((len(subsets), len(folds))), {})

        def score_part(part: tuple[slice, int]) -> None:
            rows, column = part
            predictions = self._forest(folds[column]).fit(slots[rows]).predictions
            scores.values[rows, column], errors = self._judge(predictions, listed[rows], folds[column])
            scores.errors.update({rows.start + row: error for row, error in errors.items()})

        per_subset = max(len(self.problem.folds[fold].test) for fold in folds) * max(1, len(self._classes))
        length = min(_PREDICTIONS_AT_ONCE // max(1, per_subset), len(subsets) // (4 * self.threads - 3)) or 1
        starts = range(0, len(subsets), length)
        parts = [(slice(at, at + length), column) for at in starts for column in range(len(folds))]
        self._map(score_part, parts, is_brief=is_brief)
        self._has_scored = True
        return scores

    def walk_cost(self, n_free: int, n_required: int) -> float | None:
        kind = loss_kind(self.problem.metric.name, len(self._classes))
        if kind is None or not can_walk(self._settings) or count_tallies(kind, len(self._classes)) > MAX_WALK_TALLIES:
            return None
        return walk_seconds(self.cost(n_free + n_required), n_free)

    def score_every(self, free: Sequence[int], required: Subset, folds: Sequence[int]) -> np.ndarray:
        self._prepare(required.union(free))
        slots = self._table.slots(ascending(required.union(free)))
        ranked, bits = self._table.ranked.arrays, np.zeros(len(self.problem.units), np.int64)
        bits[list(free)] = 1 << np.arange(len(free))
        scores = np.empty((len(folds), 2 ** len(free)))

        def walk_fold(row: int) -> None:
            held_out, fold = self._held_out(folds[row]), self._forest(folds[row]).fold
            scores[row] = held_out.score_tallies(walk(ranked, fold, slots, bits, held_out.loss, self._pool.stop_flag))

        self._map(walk_fold, range(len(folds)))
        return scores

    def importances(
        self, subset: Subset, fold: int | None, kind: ImportanceKind, shadow_seed: int | None = None
    ) -> Importances:
        if self._stays_sparse(subset):
            return super().importances(subset, fold, kind, shadow_seed)
        self._prepare(subset)
        table, slots, settings = self._table.ranked, self._table.slots(ascending(subset)), self._settings
        if shadow_seed is not None:
            table = table.beside_shadows(slots, np.random.default_rng(shadow_seed))
            slots, settings = np.arange(table.count, dtype=np.uint32), replace(settings, seed=int(shadow_seed))
        importance, splits = self._measure(fold, kind)
        forests = [self._plant(table, settings, split) for split in splits or [self._rows(fold)]]
        by_slot = self._map(lambda forest: forest.fit([slots], importance).importances, forests)
        by_unit = _by_unit(table, slots, np.mean(by_slot, axis=0))
        return Importances(by_unit[: len(subset)], None if shadow_seed is None else by_unit[len(subset) :])

    @one_blas_thread
    def eliminate(
        self, folds: Sequence[int | None], start: Subset, sizes: Sequence[int], kind: ImportanceKind, required: Subset
    ) -> list[Path]:
        if self._stays_sparse(start):
            return super().eliminate(folds, start, sizes, kind, required)
        self._prepare(start)

        def eliminate_in(fold: int | None) -> Path:
            return Descent(self.problem, fold, start, sizes, kind, required).run(self._follow(fold, kind))

        return self._map(eliminate_in, folds)

    def step(self, subset: Subset, fold: int | None, kind: ImportanceKind | None) -> Step:
        if self._stays_sparse(subset):
            return super().step(subset, fold, kind)
        units, rank = ascending(subset), kind is not None
        return self._map(lambda fold: self._follow(fold, kind or "model")(units, rank), [fold])[0]

    def on_folds(self, folds: Sequence[Fold]) -> Self:
        other = super().on_folds(folds)
        vars(other).update(_table=self._table, _pool=self._pool, _forests={}, _held_outs={})
        return other

    def with_estimator(self, estimator: Any) -> Self:
        other = super().with_estimator(estimator)
        vars(other).update(_pool=self._pool)
        if other._settings.random_cuts == self._settings.random_cuts:
            vars(other).update(_table=self._table)
        return other

    def cost(self, size: int) -> float:
        features = math.ceil(size * self._table.mean_width)
        return tree_seconds(self._settings, len(self.problem.folds[0].train), max(1, features), len(self._classes))

    def memory(self) -> int:
        n_rows = self.problem.columns.n_rows
        cells = n_rows * int(self._table.unit_widths.sum())
        return 200 * n_rows + 4 * (min(cells, MAX_UNPACKED_CELLS) if self.problem.columns.is_sparse else cells)

    def stop(self) -> None:
        super().stop()
        self._pool.stop()

    def _prepare(self, units: Subset) -> None:
        """On a worker thread, so that Ctrl-C neither waits for it nor lands inside the compiler."""
        if not self._table.has(ascending(units)):
            self._map(self._table.prepare, [ascending(units)])

    def _is_brief(self, seconds: float) -> bool:
        """Too brief to keep Ctrl-C waiting or to be worth sharing. The first fit is not: it may have to compile."""
        return self._has_scored and seconds < (0.02 if self.threads == 1 else 0.001)

    def _map(self, job: Callable[[Any], Any], items: Sequence[Any], *, is_brief: bool = False) -> list[Any]:
        if self._pool.stop_flag[0]:
            self._pool.resume()
        self.check()
        try:
            return self._pool.map(job, items, is_brief=is_brief)
        except StoppedError:
            raise Stopped("max_time") from None

    def _follow(self, fold: int | None, kind: ImportanceKind) -> Callable[[np.ndarray, bool], Step]:
        """A function that scores and ranks one subset after another, repairing the forests where they fit in memory."""
        table, (importance, splits) = self._table.ranked, self._measure(fold, kind)
        scorer, *rankers = (self._plant(table, self._settings, split) for split in [self._rows(fold), *splits])
        keeps = forest_bytes(scorer.fold) * (1 + len(rankers)) * self.threads <= KEPT_BYTES

        def fit(forest: Forest, slots: Slots, importance: Importance) -> Any:
            return forest.move_to(slots, importance) if keeps else forest.fit([slots], importance)

        def follow(units: np.ndarray, rank: bool) -> Step:
            slots, score, errors = self._table.slots(units), np.nan, {}
            fits = [fit(scorer, slots, importance if rank and not rankers else None)]
            if fold is not None:
                (score,), errors = self._judge(fits[0].predictions, [units], fold)
            if not rank:
                return Step(score, np.empty(0), errors.get(0, ""))
            fits = [fit(ranker, slots, importance) for ranker in rankers] or fits
            by_slot = sum(each.importances for each in fits) / len(fits)
            return Step(score, _by_unit(table, slots, by_slot), errors.get(0, ""))

        return follow

    def _measure(self, fold: int | None, kind: ImportanceKind) -> tuple[Importance, list[Fold]]:
        """How importance is measured, and on which splits of the training rows if the fold's own model cannot do it."""
        if kind == "model":
            return "impurity", []
        problem, rows = self.problem, self.problem.training_rows(fold)
        weights = np.ones(len(problem.y)) if problem.test_weights is None else problem.test_weights.astype(float)
        if len(self._classes):  # every class counts alike, so that a rare one is seen
            weights /= np.maximum(1, np.bincount(self._targets[rows], minlength=len(self._classes)))[self._targets]
        # A weighted bootstrap hardly ever leaves out a heavy row, nor any bootstrap the whole of a large group.
        is_even = self._settings.bootstrap and self._weights(rows) is None
        groups = self._groups
        left_out = np.exp(-np.bincount(groups[rows])[groups[rows]]).mean()
        out_of_bag = is_even and not problem.follows_time and left_out >= MIN_OUT_OF_BAG
        return Judges(out_of_bag, self._targets, weights, groups), [] if out_of_bag else held_out_folds(problem, fold)

    def _judge(
        self, predictions: np.ndarray, subsets: Sequence[np.ndarray], fold: int
    ) -> tuple[np.ndarray, dict[int, str]]:
        """The scores of predictions[subset, row, output], and why any failed."""
        if is_native(self.problem.metric.name, len(self._classes)):
            return self._held_out(fold).score(predictions), {}
        scores, errors = np.full(len(subsets), np.nan), {}
        for row, units in enumerate(subsets):
            self.check()
            try:
                scores[row] = self._as_fitted(predictions[row], frozenset(units.tolist()), fold).score()
            except Exception as error:
                if self.raise_errors:
                    raise
                errors[row] = describe(error)
        return scores, errors

    def _as_fitted(self, answers: np.ndarray, subset: Subset, fold: int) -> Fitted:
        problem, rows, scale = self.problem, self.problem.folds[fold], self._forest(fold).fold
        if not len(self._classes):
            answers = scale.low + scale.span * answers[:, 0]
        elif len(self._classes) == 2:
            answers = np.hstack([1 - answers, answers])
        view = self.trainer.view(problem.units.columns(subset), rows)
        model = Predicted(
            problem.estimator, view.test, answers, self._classes, lambda: self.trainer.fit(subset, rows).model
        )
        return Fitted(problem, model, rows, view)

    def _repair_pays(self, subsets: Sequence[Subset], near: Subset) -> bool:
        is_close = 3 * len(near ^ subsets[0]) <= len(near)
        return is_close and forest_bytes(self._forest(0).fold) * len(self.problem.folds) <= KEPT_BYTES

    def _stays_sparse(self, units: Subset) -> bool:
        """Ranks are dense, so a large sparse table is left to scikit-learn until a subset of it is small."""
        return self.problem.columns.is_sparse and self.problem.columns.n_rows * len(units) > MAX_UNPACKED_CELLS

    def _rows(self, fold: int | None) -> Fold:
        return (
            Fold(self.problem.training_rows(None), np.empty(0, np.intp)) if fold is None else self.problem.folds[fold]
        )

    def _weights(self, rows: np.ndarray) -> np.ndarray | None:
        weights = None if self.problem.weights is None else self.problem.weights[rows]
        return training_weights(self.problem.estimator, self._classes, self._targets[rows], weights)

    def _plant(self, table: RankedTable, settings: Settings, rows: Fold) -> Forest:
        fold = TreeFold(settings, self._targets, len(self._classes), *rows, self._weights(rows.train))
        return Forest(table, fold, self._pool)

    def _forest(self, fold: int) -> Forest:
        if fold not in self._forests:
            self._forests.setdefault(fold, self._plant(self._table.ranked, self._settings, self.problem.folds[fold]))
        return self._forests[fold]

    def _held_out(self, fold: int) -> HeldOut:
        if fold not in self._held_outs:
            metric, weights = self.problem.metric, self.problem.test_weights
            positive = int(len(self._classes) == 2 and self._classes[1] == metric.positive)
            weights = None if weights is None else weights[self.problem.folds[fold].test]
            self._held_outs[fold] = HeldOut(str(metric.name), positive, self._forest(fold).fold, weights)
        return self._held_outs[fold]

    @cached_property
    def _settings(self) -> Settings:
        return tree_settings(self.problem.estimator, self.problem.seed)

    @cached_property
    def _classes(self) -> np.ndarray:
        """Empty for regression."""
        return np.unique(self.problem.y) if self.problem.task == "classification" else np.empty(0)

    @cached_property
    def _targets(self) -> np.ndarray:
        return np.searchsorted(self._classes, self.problem.y) if len(self._classes) else self.problem.y.astype(float)

    @cached_property
    def _groups(self) -> np.ndarray:
        given = self.problem.groups
        return np.arange(len(self._targets)) if given is None else np.unique(given, return_inverse=True)[1]

    @cached_property
    def _table(self) -> TreeTable:
        return TreeTable(self.problem, by_value=self._settings.random_cuts)

    @cached_property
    def _pool(self) -> Threads:
        return Threads(self.threads)

    @cached_property
    def _forests(self) -> dict[int, Forest]:
        return {}

    @cached_property
    def _held_outs(self) -> dict[int, HeldOut]:
        return {}


def _by_unit(table: RankedTable, slots: Slots, by_slot: np.ndarray) -> np.ndarray:
    units = table.arrays.units[slots]
    return np.bincount(units, by_slot[slots])[np.bincount(units) > 0]
