"""Every search with every native model.

Each cell is scikit-learn's CPU time over ours, on one thread and 3 folds, for the same fits; the target is 10x. Ours is
the whole `fit` with racing off and 150 candidates (30 for a tall forest). scikit-learn's fits are timed on one fold at
three sizes and interpolated over the fits that we made. Forests have 10 trees. No kernel or default was tuned on these
simulated tables. Ridge regresses on the class code.
"""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier

import fewer
from benchmarks.measure import Row, cpu_seconds, times
from benchmarks.tables import one_hot

FOLDS, CANDIDATES = 3, 150
MODELS = {
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(10, random_state=0),
    "extra trees": ExtraTreesClassifier(10, random_state=0),
    "ridge": Ridge(),
}
SEARCHES = ("exhaustive", "forward", "backward", "hill-climbing", "annealing", "genetic", "pareto", "random")


def tables() -> Iterator[tuple[str, Any, np.ndarray]]:
    def simulated(n_rows: int, n_columns: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
        return make_classification(n_rows, n_columns, n_informative=8, flip_y=0.05, random_state=7, **options)

    yield "small, 300 x 12", *simulated(300, 12)
    yield "tall, 20,000 x 14", *simulated(20_000, 14)
    yield "wide, 150 x 1,000", *simulated(150, 1000)
    X, y = simulated(3000, 20)
    mixed = pd.DataFrame(X).add_prefix("x")
    for column in range(12):
        mixed[f"x{column}"] = pd.qcut(X[:, column], 2 + column % 6, labels=False).astype(str)
    yield "mixed, 3,000 x 20", mixed, y
    yield "12 classes, 2,000 x 25", *simulated(2000, 25, n_classes=12)


def peer_curve(model: Any, X: Any, y: np.ndarray, subsets: np.ndarray) -> Callable[[Any], float]:
    """scikit-learn's seconds for one fit at each of some sizes, measured on the smallest, middle and largest subset."""
    by_size, fold = subsets[np.argsort(subsets.sum(axis=1))], [np.split(np.arange(len(y)), [len(y) * 2 // 3])]
    picked = by_size[[0, len(by_size) // 2, -1]]
    parts = [X[:, mask] if isinstance(X, np.ndarray) else one_hot(X.loc[:, mask]) for mask in picked]
    measured = [cpu_seconds(lambda part=part: cross_val_score(model, part, y, cv=fold))[0] for part in parts]
    return lambda sizes: float(np.interp(sizes, picked.sum(axis=1), measured).sum())


def cells(model: Any, X: Any, y: np.ndarray) -> Iterator[tuple[str, float]]:
    scoring = "r2" if isinstance(model, Ridge) else "accuracy"
    options = {"cv": FOLDS, "scoring": scoring, "size": "best", "racing": False, "engine": "native", "random_state": 0}
    is_costly = hasattr(model, "n_estimators") and len(y) > 10_000
    for search in (*SEARCHES, "elimination(importance=model)"):
        selector = fewer.Selector(model, search, max_evaluations=30 if is_costly else CANDIDATES, **options)
        clone(selector).set_params(max_evaluations=2).fit(X, y)
        ours, _ = cpu_seconds(lambda selector=selector: selector.fit(X, y))
        history, fits = selector.history_, FOLDS + ("elimination" in search)
        curve = peer_curve(model, X, y, history["support"])
        yield search.partition("(")[0], fits * curve(history["n_features"]) / ours

    matrix = one_hot(X)
    curve = peer_curve(model, matrix, y, np.tri(matrix.shape[1], dtype=bool))
    with patch.object(type(model), "fit"):  # the final fit is the same on both sides
        ours, rfecv = cpu_seconds(lambda: fewer.RFECV(model, step=1 + matrix.shape[1] // 100, cv=FOLDS).fit(matrix, y))
    sizes = rfecv.cv_results_["n_features"]
    yield "RFECV", (FOLDS * curve(sizes) + curve(sizes[sizes > rfecv.n_features_])) / ours


def run(data: Path) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    for table, X, y in tables():
        for name, model in MODELS.items():
            ratios = {job: f"**{times(ratio)}**" if ratio < 10 else times(ratio) for job, ratio in cells(model, X, y)}
            yield {"table": table, "model": name, **ratios}
