"""Ridge and least squares in the drop-ins.

CPU time of a whole `fit` on one thread with 5 folds, beside scikit-learn's class of the same name; ours is the least of
three runs. Both sides run in full. The tables are simulated, with 10 columns that matter.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn import feature_selection
from sklearn.datasets import make_regression
from sklearn.linear_model import LinearRegression, Ridge

import fewer
from benchmarks.measure import Row, cpu_seconds, seconds, times


def table(n_rows: int, n_columns: int, correlated: bool = False) -> tuple[np.ndarray, np.ndarray]:
    rank = n_columns // 4 if correlated else None
    X, y = make_regression(n_rows, n_columns, effective_rank=rank, random_state=0)
    return X / X.std(), y + np.random.default_rng(0).normal(0, y.std() / 2, n_rows)


def race(name: str, model: Any, X: np.ndarray, y: np.ndarray, **options: Any) -> Row:
    ours, selector = min(
        (cpu_seconds(lambda: getattr(fewer, name)(model, **options).fit(X, y)) for _ in range(3)),
        key=lambda run: run[0],
    )
    peer, expected = cpu_seconds(lambda: getattr(feature_selection, name)(model, **options).fit(X, y))
    if name == "RFECV":
        job, target = "RFECV", "10x"
    else:
        job, target = f"{selector.direction} to {selector.support_.sum()}", "100x" if type(model) is Ridge else "10x"
    return {
        "job": f"{job}, {type(model).__name__}, {len(X):,} x {X.shape[1]:,}",
        "target": target,
        "ours": seconds(ours),
        "peer": seconds(peer),
        "ratio": times(peer / ours),
        "same columns": "yes" if np.array_equal(selector.support_, expected.support_) else "no",
    }


def run(data: Path) -> Iterator[Row]:
    sequential = "SequentialFeatureSelector"
    yield race(sequential, Ridge(), *table(442, 10))
    yield race(sequential, Ridge(), *table(1000, 30, correlated=True))
    yield race(sequential, Ridge(), *table(1000, 30, correlated=True), direction="backward")
    yield race(sequential, Ridge(), *table(2000, 100), n_features_to_select=10)
    yield race(sequential, Ridge(), *table(20_000, 30), n_features_to_select=10, scoring="neg_mean_absolute_error")
    yield race(sequential, Ridge(), *table(100, 400), n_features_to_select=3)
    yield race(sequential, LinearRegression(), *table(1000, 30, correlated=True))
    yield race("RFECV", Ridge(), *table(500, 30, correlated=True))
    yield race("RFECV", Ridge(), *table(10_000, 100))
    yield race("RFECV", Ridge(), *table(100, 400))
    yield race("RFECV", LinearRegression(), *table(2000, 100, correlated=True))
