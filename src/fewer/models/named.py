"""Models by name."""

from importlib import import_module
from typing import Any

from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from fewer.errors import InputError
from fewer.selection.defaults import default_forest

MODELS = ("forest", "tree", "linear", "boosting", "lightgbm", "xgboost", "knn")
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
            return HistGradientBoostingClassifier() if classifies else HistGradientBoostingRegressor()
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


def _installed(library: str) -> Any:
    try:
        return import_module(library)
    except ImportError as error:
        raise InputError(f"The model {library!r} needs that package; run `pip install {library}`.") from error
