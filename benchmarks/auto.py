"""The automatic search with other models.

CPU time on one thread. The tree's peer is one scikit-learn cross-validation on all 500 columns of the large problem;
its columns are scored by scikit-learn's tree on reshuffled folds of the same rows, and on 10,000 new rows. LightGBM's
peer is scikit-learn's RFECV with steps of a twentieth of the columns, on at most 3,000 rows; both sides select on 70%
of them, and LightGBM is scored on the rest by ROC AUC or R².
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import clone
from sklearn.feature_selection import RFECV
from sklearn.metrics import get_scorer
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks.measure import Row, compared, cpu_seconds
from benchmarks.tables import large_problem, public
from fewer import Selector


def with_a_tree() -> Row:
    X, y = large_problem()
    tree = DecisionTreeClassifier(random_state=0)
    selector = Selector(tree, max_features=10, scoring="accuracy", cv=3, random_state=0)
    clone(selector).fit(X[:200, :40], y[:200])
    ours, _ = cpu_seconds(lambda: selector.fit(X, y))
    peer, _ = cpu_seconds(lambda: cross_val_score(tree, X, y, cv=3))
    reshuffled = cross_val_score(tree, selector.transform(X), y, cv=StratifiedKFold(3, shuffle=True, random_state=1))
    outcome = f"{selector.support_.sum()} columns: {reshuffled.mean():.3f} reshuffled; {on_new_rows(selector)}"
    return compared("large problem, a tree, at most 10 columns", "1x, 0.905", ours, peer) | {"outcome": outcome}


def on_new_rows(selector: Selector) -> str:
    """The generator cannot extend a table, so the search is redone on half of one twice as tall."""
    X, y = large_problem(20_000)
    chosen = clone(selector).fit(X[:10_000], y[:10_000]).transform(X)
    few, every = (
        clone(selector.estimator).fit(each[:10_000], y[:10_000]).score(each[10_000:], y[10_000:])
        for each in (chosen, X)
    )
    return f"new rows {few:.3f}, against {every:.3f} with all"


def with_lightgbm(data: Path, name: str, metric: str) -> Row:
    X, y = public(data, name, 3000)
    X = X.apply(lambda column: column if column.dtype.kind in "biuf" else column.astype("category").cat.codes)
    X, cut = X.to_numpy(float), len(y) * 7 // 10
    model = (LGBMRegressor if metric == "r2" else LGBMClassifier)(n_jobs=1, verbose=-1, random_state=0)

    def judged(selector: Any) -> tuple[float, str]:
        spent, _ = cpu_seconds(lambda: selector.fit(X[:cut], y[:cut]))
        chosen = X[:, selector.support_]
        score = get_scorer(metric)(clone(model).fit(chosen[:cut], y[:cut]), chosen[cut:], y[cut:])
        return spent, f"{score:.3f} with {np.sum(selector.support_)}"

    Selector(model, scoring=metric).fit(X[:100], y[:100])
    ours, our_outcome = judged(Selector(model, scoring=metric, random_state=0))
    peer, peer_outcome = judged(RFECV(model, step=max(1, X.shape[1] // 20), scoring=metric))
    return compared(f"LightGBM, {name}", "3x, no lower", ours, peer) | {
        "outcome": f"{our_outcome}; peer {peer_outcome}"
    }


def run(data: Path) -> Iterator[Row]:
    yield with_a_tree()
    for name, metric in (
        ("telco_churn", "roc_auc"),
        ("spambase", "roc_auc"),
        ("ames_housing", "r2"),
        ("madelon", "roc_auc"),
    ):
        yield with_lightgbm(data, name, metric)
