"""Our choices where the user makes none: the model, the metric and the folds."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from fewer.data.folds import shuffled_folds
from fewer.data.problem import Fold, Problem
from fewer.data.seeding import seeded

N_FOLDS = 5
FEW_ROWS, SMALL_ROWS = 500, 1_000
ROWS_PER_TREE = 30_000


def default_forest(task: str, n_rows: int, n_columns: int) -> Any:
    """With more rows, fewer trees and larger leaves rank as well. More columns take more trees to try."""
    for_width = min(n_columns // 2, 200_000 // n_rows, 400) // 50 * 50
    options: dict[str, Any] = {"n_estimators": max(100 if n_rows < SMALL_ROWS else 50, for_width)}
    if n_rows >= FEW_ROWS:
        options["min_samples_leaf"] = 3
    if n_rows > ROWS_PER_TREE:
        options |= {"min_samples_leaf": 5, "max_samples": ROWS_PER_TREE}
    if task == "classification":
        return RandomForestClassifier(**options)
    return RandomForestRegressor(max_features=1 / 3, **{"min_samples_leaf": 2} | options)


def quick_forest(problem: Problem) -> Any:
    """The forest that ranks columns on another model's behalf."""
    return seeded(default_forest(problem.task, problem.columns.n_rows, problem.columns.n_columns), problem.seed)


def default_scoring(estimator: Any, y: np.ndarray) -> str:
    """Never plain accuracy, which rewards ignoring a rare class."""
    if not is_classifier(estimator):
        return "neg_root_mean_squared_error"
    gives_probabilities = hasattr(estimator, "predict_proba")
    if y.ndim > 1:
        return "f1_macro"
    if len(np.unique(y)) == 2 and (gives_probabilities or hasattr(estimator, "decision_function")):
        return "roc_auc"
    return "neg_log_loss" if gives_probabilities else "balanced_accuracy"


def default_repeats(estimator: Any, search: Any, n_rows: int) -> int:
    """On few rows one set of folds makes a ragged curve. More are worth it where we know that they are cheap."""
    return 3 if estimator in (None, "forest") and search == "auto" and n_rows < FEW_ROWS else 1


def default_folds(y: np.ndarray, task: str, groups: np.ndarray | None, seed: int, repeats: int = 1) -> list[Fold]:
    stratify = task == "classification" and y.ndim == 1
    sets = (shuffled_folds(y, groups, N_FOLDS, stratify=stratify, seed=seed + repeat) for repeat in range(repeats))
    return [fold for folds in sets for fold in folds]
