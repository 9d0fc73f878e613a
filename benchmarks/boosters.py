"""Boosted trees.

Each cell is the library's CPU time over ours, on one thread, with default settings and the same 5 folds. Text is given
as categories, or one-hot to `GradientBoosting*`. The first four columns score 20 random subsets, four each of a tenth,
three, five, seven and nine tenths of the columns. Ours is the whole call, binning included; the library fits one subset
of each size on one fold, and that is scaled up. The last is `RFECV(step=1)` around LightGBM, with categories as
numbers and without the final fit, which is the same on both sides; the library's fits are timed on one fold at six
sizes and interpolated. Past 150 columns, both sides have only that one fold. The targets are for the geometric means,
and no cell may be under 3x. The engine was tuned on the first nine tables.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.stats import gmean
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from xgboost import XGBClassifier, XGBRegressor

import fewer
from benchmarks.measure import Row, cpu_seconds, times
from benchmarks.tables import one_hot, public

TABLES = {
    "german_credit": True,
    "spambase": True,
    "telco_churn": True,
    "ames_housing": False,
    "communities_crime": False,
    "madelon": True,
    "adult": True,
    "arrhythmia": True,
    "bike_hour": False,
    "online_shoppers": True,
    "parkinsons_telemonitoring": False,
    "secom": True,
}
"""And whether each has classes."""
TARGETS = {
    "LightGBM": "5x",
    "XGBoost": "5x",
    "`HistGradientBoosting*`": "10x",
    "`GradientBoosting*`": "20x",
    "`RFECV`": "8x",
}
FOLDS, REPEATS, WIDEST = 5, 4, 150


def boosters(classify: bool) -> dict[str, Any]:
    task = "Classifier" if classify else "Regressor"
    models = [
        (LGBMClassifier if classify else LGBMRegressor)(n_jobs=1, verbose=-1),
        (XGBClassifier if classify else XGBRegressor)(n_jobs=1, enable_categorical=True),
        getattr(ensemble, f"HistGradientBoosting{task}")(),
        getattr(ensemble, f"GradientBoosting{task}")(),
    ]
    return {name: model.set_params(random_state=0) for name, model in zip(TARGETS, models, strict=False)}


def with_categories(data: Path, name: str, max_rows: int | None = None) -> tuple[pd.DataFrame, np.ndarray]:
    X, y = public(data, name, max_rows)
    X = X.apply(lambda column: column if column.dtype.kind in "biuf" else column.astype("category"))
    return X.set_axis([f"x{at}" for at in range(X.shape[1])], axis=1), pd.factorize(y)[0] if TABLES[name] else y


def folds_for(model: Any, y: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return list((StratifiedKFold if is_classifier(model) else KFold)(FOLDS).split(y, y))


def many_subsets(model: Any, X: pd.DataFrame, y: np.ndarray) -> float:
    rng, width, folds = np.random.default_rng(0), X.shape[1], folds_for(model, y)
    sizes = np.ceil(np.linspace(0.1, 0.9, 5) * width).astype(int)
    subsets = [np.sort(rng.choice(width, size, replace=False)) for size in np.tile(sizes, REPEATS)]
    options = {"scoring": "accuracy" if is_classifier(model) else "r2"}
    fewer.score_subsets(model, X, y, subsets[:1], cv=folds[:2], engine="native", **options)
    ours, _ = cpu_seconds(lambda: fewer.score_subsets(model, X, y, subsets, cv=folds, engine="native", **options))
    encode = one_hot if type(model).__name__.startswith("Gradient") else pd.DataFrame
    parts = [encode(X.iloc[:, subset]) for subset in subsets[: len(sizes)]]
    peer, _ = cpu_seconds(lambda: [cross_val_score(model, part, y, cv=folds[:1], **options) for part in parts])
    return peer * REPEATS * FOLDS / ours


def elimination(model: Any, frame: pd.DataFrame, y: np.ndarray) -> float:
    X = frame.apply(lambda column: column.cat.codes if column.dtype == "category" else column).to_numpy(float)
    width = X.shape[1]
    folds = folds_for(model, y)[: 1 if width > WIDEST else FOLDS]
    with patch.object(type(model), "fit"):
        fewer.RFE(model, step=0.4).fit(X[:300], y[:300])
        ours, rfecv = cpu_seconds(lambda: fewer.RFECV(model, cv=folds, engine="native").fit(X, y))
    order, sizes = rfecv.cv_results_["split0_ranking"][0].argsort(), np.linspace(1, width, 6).astype(int)
    fits = [
        cpu_seconds(lambda size=size: cross_val_score(clone(model), X[:, order[:size]], y, cv=folds[:1]))[0]
        for size in sizes
    ]
    every_size = np.arange(1, width + 1)
    return float(
        np.interp(np.r_[every_size.repeat(len(folds)), every_size[rfecv.n_features_ :]], sizes, fits).sum() / ours
    )


def run(data: Path) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    ratios = []
    for name, classify in TABLES.items():
        (X, y), models = with_categories(data, name), boosters(classify)
        ratios.append(
            [*(many_subsets(model, X, y) for model in models.values()), elimination(models["LightGBM"], X, y)]
        )
        yield {"table": f"{name}, {len(y):,} x {X.shape[1]}"} | dict(zip(TARGETS, map(times, ratios[-1]), strict=True))
    yield {"table": "geometric mean"} | dict(zip(TARGETS, map(times, gmean(ratios)), strict=True))
    yield {"table": "target"} | TARGETS
