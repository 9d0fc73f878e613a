"""Every search with every native model.

Each cell is scikit-learn's CPU time over ours, on one thread and 3 folds, for the same fits; those under the target of
10x are bold. Ours is the whole `fit` with racing off and 150 candidates (30 for a tall forest). The peer's fits are
timed on one fold at three sizes and interpolated over the fits that we made. Forests have 10 trees. The last column is
the row's lowest ratio against scikit-learn-intelex's forests, where the target is 2x. Nothing was tuned on these
simulated tables. Regressors take the class code as their target. `SVC` and `SVR` get at most 2,500 rows.
Gradient boosting has 10 rounds. LightGBM has 20, is its own peer, and has a target of 5x.
"""

import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.base import clone, is_regressor
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC, SVR, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fewer
from benchmarks.measure import Row, cpu_seconds, times
from benchmarks.tables import one_hot

FOLDS, CANDIDATES, SVM_ROWS = 3, 150, 2500
MODELS = {
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(10, random_state=0),
    "extra trees": ExtraTreesClassifier(10, random_state=0),
    "ridge": Ridge(),
    "ridge classifier": RidgeClassifier(),
    "logistic": LogisticRegression(),
    "LinearSVC": LinearSVC(random_state=0),
    "SVC": SVC(kernel="linear"),
    "SVR": SVR(kernel="linear"),
    "lasso": Lasso(0.01),
    "elastic net": ElasticNet(0.01),
    "LightGBM": LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1, random_state=0),
    "gradient boosting": GradientBoostingClassifier(n_estimators=10, random_state=0),
}
SEARCHES = ("exhaustive", "forward", "backward", "hill-climbing", "annealing", "genetic", "pareto", "random")


def tables() -> Iterator[tuple[str, Any, np.ndarray]]:
    def simulated(n_rows: int, n_columns: int, **options: Any) -> tuple[np.ndarray, np.ndarray]:
        return make_classification(n_rows, n_columns, n_informative=8, flip_y=0.05, random_state=11, **options)

    yield "small, 350 x 13", *simulated(350, 13)
    yield "tall, 25,000 x 15", *simulated(25_000, 15)
    yield "wide, 130 x 1,200", *simulated(130, 1200)
    X, y = simulated(3500, 22)
    mixed = pd.DataFrame(X).add_prefix("x")
    for column in range(13):
        mixed[f"x{column}"] = pd.qcut(X[:, column], 2 + column % 6, labels=False).astype(str)
    yield "mixed, 3,500 x 22", mixed, y
    yield "10 classes, 2,400 x 24", *simulated(2400, 24, n_classes=10)


class Job(NamedTuple):
    """Our seconds, and the fits that a peer would need: on `X`, with `sizes` columns, of which `samples` are masks."""

    name: str
    seconds: float
    X: Any
    samples: np.ndarray
    sizes: np.ndarray


def peer_seconds(model: Any, job: Job, y: np.ndarray) -> float:
    X, fold = job.X, [np.split(np.arange(len(y)), [len(y) * 2 // 3])]
    picked = job.samples[np.argsort(job.samples.sum(axis=1))][[0, len(job.samples) // 2, -1]]
    parts = [X[:, mask] if isinstance(X, np.ndarray) else one_hot(X.loc[:, mask]) for mask in picked]
    measured = [cpu_seconds(lambda part=part: cross_val_score(model, part, y, cv=fold))[0] for part in parts]
    return float(np.interp(job.sizes, picked.sum(axis=1), measured).sum())


def searches(model: Any, X: Any, y: np.ndarray) -> Iterator[Job]:
    scoring = "r2" if is_regressor(model) else "accuracy"
    options = {"cv": FOLDS, "scoring": scoring, "size": "best", "racing": False, "engine": "native", "random_state": 0}
    is_costly = hasattr(model, "n_estimators") and len(y) > 10_000
    for search in (*SEARCHES, "elimination(importance=model)"):
        selector = fewer.Selector(model, search, max_evaluations=30 if is_costly else CANDIDATES, **options)
        clone(selector).set_params(max_evaluations=2).fit(X, y)
        ours, _ = cpu_seconds(lambda selector=selector: selector.fit(X, y))
        history, fits = selector.history_, FOLDS + ("elimination" in search)
        yield Job(search.partition("(")[0], ours, X, history["support"], history["n_features"].repeat(fits))


def drop_ins(model: Any, X: np.ndarray, y: np.ndarray) -> Iterator[Job]:
    width, nested = X.shape[1], np.tri(X.shape[1], dtype=bool)
    # The final fit is the same on both sides, so it is left out, unless our look at max_iter needs the real model.
    is_real = (getattr(model, "max_iter", None) or 0) > 0
    with nullcontext() if is_real else patch.object(type(model), "fit"):
        ours, rfecv = cpu_seconds(lambda: fewer.RFECV(model, step=1 + width // 100, cv=FOLDS).fit(X, y))
    sizes = rfecv.cv_results_["n_features"]
    yield Job("`RFECV`", ours, X, nested, np.r_[sizes.repeat(FOLDS), sizes[sizes > rfecv.n_features_ - is_real]])
    ours, _ = cpu_seconds(lambda: fewer.SequentialFeatureSelector(model, n_features_to_select=3, cv=FOLDS).fit(X, y))
    yield Job("`Sequential…`", ours, X, nested[:3], np.repeat([1, 2, 3], FOLDS * (width - np.arange(3))))


def run(data: Path) -> Iterator[Row]:
    import daal4py
    import sklearnex.ensemble

    daal4py.daalinit(1)
    warnings.simplefilter("ignore")
    for table, all_X, all_y in tables():
        for name, model in MODELS.items():
            X, y = (each[: SVM_ROWS if hasattr(model, "kernel") else None] for each in (all_X, all_y))
            jobs, row = [*searches(model, X, y), *drop_ins(model, one_hot(X), y)], {"table": table, "model": name}
            for job in jobs:
                ratio = peer_seconds(model, job, y) / job.seconds
                row[job.name] = f"**{times(ratio)}**" if ratio < (5 if name == "LightGBM" else 10) else times(ratio)
            if intel := getattr(sklearnex.ensemble, type(model).__name__, None):
                peer = intel(10, random_state=0, n_jobs=1)
                row["Intel"] = times(min(peer_seconds(peer, job, y) / job.seconds for job in jobs))
            yield row
