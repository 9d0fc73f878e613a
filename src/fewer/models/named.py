"""Models by name."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from sklearn import ensemble
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fewer.data.problem import Problem
from fewer.data.seeding import seeded
from fewer.errors import InputError
from fewer.models.plain.intake import with_model

MODELS = ("forest", "tree", "linear", "boosting", "lightgbm", "xgboost", "knn")
FEW_ROWS, SMALL_ROWS = 500, 1_000
ROWS_PER_TREE = 30_000
CELLS_WORTH_THREADS = 1_000_000
"""On a smaller table a booster's threads mostly wait for each other, and on a busy machine they wait very long."""


def named_model(name: str, task: str, n_rows: int, n_columns: int, *, is_sparse: bool = False) -> Any:
    classifies, scaler = task == "classification", StandardScaler(with_mean=not is_sparse)
    threads = 1 if n_rows * n_columns < CELLS_WORTH_THREADS else None
    match name:
        case "forest":
            return default_forest(task, n_rows, n_columns)
        case "tree":
            # A leaf of one row gives probabilities of 0 and 1, which AUC and log loss can do little with.
            leaf = max(1, round(n_rows**0.5 / 2))
            return (DecisionTreeClassifier if classifies else DecisionTreeRegressor)(min_samples_leaf=leaf)
        case "linear":
            return make_pipeline(scaler, LogisticRegression(max_iter=1000) if classifies else Ridge())
        case "boosting":
            return ensemble.HistGradientBoostingClassifier() if classifies else ensemble.HistGradientBoostingRegressor()
        case "lightgbm":
            library = _installed(name)
            return (library.LGBMClassifier if classifies else library.LGBMRegressor)(verbose=-1, n_jobs=threads)
        case "xgboost":
            library = _installed(name)
            return (library.XGBClassifier if classifies else library.XGBRegressor)(
                enable_categorical=True, n_jobs=threads
            )
        case "knn":
            neighbours = max(1, min(15, round(n_rows**0.5 / 2)))
            return make_pipeline(scaler, (KNeighborsClassifier if classifies else KNeighborsRegressor)(neighbours))
    raise InputError(f"There is no model {name!r}; use one of {', '.join(MODELS)}.")


def default_forest(task: str, n_rows: int, n_columns: int) -> Any:
    """With more rows, fewer trees and larger leaves rank as well. More columns take more trees to try."""
    for_width = min(n_columns // 2, 200_000 // n_rows, 400) // 50 * 50
    options: dict[str, Any] = {"n_estimators": max(100 if n_rows < SMALL_ROWS else 50, for_width)}
    if n_rows >= FEW_ROWS:
        options["min_samples_leaf"] = 3
    if n_rows > ROWS_PER_TREE:
        options |= {"min_samples_leaf": 5, "max_samples": ROWS_PER_TREE}
    if task == "classification":
        return ensemble.RandomForestClassifier(**options)
    return ensemble.RandomForestRegressor(max_features=1 / 3, **{"min_samples_leaf": 2} | options)


def with_quick_forest(problem: Problem) -> Problem:
    """The problem of the forest that ranks columns on another model's behalf."""
    forest = seeded(default_forest(problem.target.task, *problem.columns.X.shape), problem.seed)
    return with_model(replace(problem, fit_params={}), forest)


def _installed(library: str) -> Any:
    try:
        return import_module(library)
    except ImportError as error:
        raise InputError(f"The model {library!r} needs that package; run `pip install {library}`.") from error
