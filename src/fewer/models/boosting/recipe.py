"""One model in the engine's terms. Each library has a subclass, which refuses whatever it cannot honour."""

import re
import sys
from abc import ABC, abstractmethod
from dataclasses import replace
from numbers import Integral
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.utils.class_weight import compute_sample_weight

from fewer.data.problem import Problem
from fewer.engine.boosting.arrays.fold import Labels
from fewer.engine.boosting.arrays.settings import BoostingSettings, LossKind
from fewer.models.boosting.given import Given, UnhonouredError

Counted = Literal["splits", "gain", "mean gain"]


class Translation(ABC):
    versions: ClassVar[tuple[tuple[int, int], tuple[int, int]] | None] = None
    """From and up to which release the library's defaults are known."""
    takes_gaps: ClassVar[bool] = True
    rounds_targets: ClassVar[bool] = False
    """To single floats."""
    shares_importance: ClassVar[bool] = False
    """Whether importances add up to 1."""
    counts_all_rounds: ClassVar[bool] = False
    """Whether they include the rounds that early stopping went back on."""
    listed_categories: ClassVar[str] = ""
    """The names of the setting that says which columns are categories, and below, of the monotone constraints."""
    listed_directions: ClassVar[str] = ""

    knows_only_pandas: ClassVar[bool] = False
    """Whether it reads categories from no other frame, and an ordered one as a number."""
    list_replaces_dtypes: ClassVar[bool] = False
    """Whether the listed categories are the only ones. If not, the list and the dtypes must agree."""

    most_levels = 4000
    reads_categories = True
    """Whether a frame's category columns are split as such."""
    needs_numbered_classes = False
    class_weight: Any = None
    own_importance: Counted | None = "gain"
    """What `feature_importances_` gives."""
    model_importance: Counted = "gain"
    """What `importance="model"` gives."""
    validation: tuple[Any, Any] | None = None
    """A table and its target, given for early stopping."""

    def __init__(self, problem: Problem, estimator: Any) -> None:
        self.problem, self.estimator, self.n_classes = problem, estimator, problem.target.n_classes
        library = sys.modules[type(estimator).__module__.partition(".")[0]]
        self.version = tuple(map(int, re.findall(r"\d+", library.__version__)[:2]))
        if self.versions and not self.versions[0] <= self.version < self.versions[1]:
            raise UnhonouredError(f"it does not know {library.__name__} {library.__version__}")
        given, of_fit = Given(estimator.get_params()), Given(problem.fit_params)
        given.ignore(f"{self.listed_categories} {self.listed_directions}")  # they are read column by column
        self.seed = int(state if isinstance(state := given.take("random_state"), Integral) else problem.seed) % 2**32
        self.settings = replace(self.read(given, of_fit), seed=self.seed)
        given.finish()
        of_fit.finish()

    @abstractmethod
    def read(self, given: Given, of_fit: Given) -> BoostingSettings: ...

    def settings_for(self, n_rows: int, labels: Labels) -> BoostingSettings:
        """`n_rows` includes any that `set_aside` took."""
        return self.settings

    def set_aside(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of the rows that train, and those that judge early stopping."""
        return rows, rows[:0]

    def weights(self, rows: np.ndarray) -> np.ndarray | None:
        """By row of the table, for a fit on these rows: row weights times class weights."""
        weights, target = self.problem.weights, self.problem.target
        if self.class_weight is None:
            return None if weights is None else np.asarray(weights, float)
        whole = np.zeros(len(target))
        whole[rows] = compute_sample_weight(self.class_weight, self.class_names(target.numbers[rows]))
        return whole if weights is None else whole * weights

    def class_names(self, numbers: np.ndarray) -> np.ndarray:
        """What the keys of `class_weight` are."""
        return self.problem.target.classes[numbers]

    def emphasis(self, targets: np.ndarray) -> tuple[float, float]:
        """More weight for each of two classes, which neither bins nor validation see."""
        return 1, 1

    def first_scores(self, loss: LossKind, targets: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        if loss == LossKind.SQUARED:
            return np.array([np.average(targets, weights=weights)])
        sizes = np.bincount(targets, weights)
        logs = np.log(np.maximum(sizes / sizes.sum(), 1e-15))
        return np.diff(logs) if loss == LossKind.LOGISTIC else logs - logs.mean()

    def by_task(self, quantities: Any, two_classes: Any, many_classes: Any) -> Any:
        return many_classes if self.n_classes > 2 else two_classes if self.n_classes else quantities
