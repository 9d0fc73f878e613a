"""The question that one fit asks: the data, the model, the metric and the folds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import GroupShuffleSplit

from fewer.data.columns import Columns
from fewer.data.encoding import Features
from fewer.data.sampling import sample_rows
from fewer.data.units import Units
from fewer.metrics.scoring import Metric


class Fold(NamedTuple):
    """Positions of rows."""

    train: np.ndarray
    test: np.ndarray


@dataclass(frozen=True, eq=False)
class Problem:
    """Use `dataclasses.replace` for the same data with another model or other folds."""

    columns: Columns
    y: np.ndarray
    """The target with its own labels."""
    units: Units
    estimator: Any
    """Never fitted: fitters clone it."""
    metric: Metric
    folds: Sequence[Fold]
    seed: int = 0
    groups: np.ndarray | None = None
    weights: np.ndarray | None = None
    """Row weights for fitting."""
    test_weights: np.ndarray | None = None
    """Row weights for scoring."""
    fit_params: Mapping[str, Any] = field(default_factory=dict)
    """Passed to the estimator's `fit`. Values with one entry per row are sliced with the rows."""
    score_params: Mapping[str, Any] = field(default_factory=dict)
    """Passed to the scorer, and sliced likewise."""
    encodes: bool = True
    """Whether text and gaps are encoded for a model that cannot take them. If not, the model gets X as it is."""

    @property
    def task(self) -> str:
        return "classification" if is_classifier(self.estimator) else "regression"

    @cached_property
    def features(self) -> Features:
        """The table as numbers, with levels learnt from all rows."""
        return Features(self.columns)

    @cached_property
    def follows_time(self) -> bool:
        """Whether the folds test on later rows only, as far as their shape shows."""
        grows = len({len(train) + len(test) for train, test in self.folds}) > 1
        return grows or all(train.max() < test.min() for train, test in self.folds)

    def sampled(self, count: int) -> Self:
        """About `count` of the rows, each in the folds that it was in. What is meant for the model is left out."""
        rows = sample_rows(self.y, self.task == "classification" and self.y.ndim == 1, count, self.seed, count // 8)
        place = np.full(self.columns.n_rows, -1)
        place[rows] = np.arange(len(rows))
        folds = [Fold(*(place[part][place[part] >= 0] for part in fold)) for fold in self.folds]
        by_row = {name: getattr(self, name) for name in ("y", "groups", "weights", "test_weights")}
        return replace(
            self,
            columns=Columns(self.columns.take(rows, None)),
            folds=[fold for fold in folds if len(fold.train) and len(fold.test)],
            fit_params={},
            **{name: None if values is None else values[rows] for name, values in by_row.items()},
        )

    def training_rows(self, fold: int | None) -> np.ndarray:
        """None stands for all rows."""
        return np.arange(self.columns.n_rows) if fold is None else self.folds[fold].train

    def inner_folds(self, fold: int | None, count: int) -> list[Fold]:
        """Up to `count` splits of a fold's training rows.

        They are cut from the other folds, so they keep whatever those keep: groups, time order, class shares.
        """
        rows = self.training_rows(fold)
        inside = np.zeros(self.columns.n_rows, bool)
        inside[rows] = True
        inner = []
        for train, test in reversed(self.folds):
            part = Fold(train[inside[train]], test[inside[test]])
            if len(part.train) and len(part.test):
                inner.append(part)
            if len(inner) == count:
                break
        return inner or [self._last_resort(rows, fold)]

    def _last_resort(self, rows: np.ndarray, fold: int | None) -> Fold:
        groups = rows if self.groups is None else self.groups[rows]
        in_order = self.task == "regression" and fold is not None and rows.max() < self.folds[fold].test.min()
        if in_order or len(np.unique(groups)) < 2:
            return Fold(*np.split(rows, [len(rows) * 3 // 4]))
        train, test = next(GroupShuffleSplit(1, test_size=0.25, random_state=self.seed).split(rows, groups=groups))
        return Fold(rows[train], rows[test])
