"""Whole jobs around LightGBM.

`Selector(LGBMClassifier())` runs beside probatus's `ShapRFECV`, which drops a fifth of the columns at each step, keeps
the size with the best mean score, and is told to use the quicker, path-dependent SHAP values. Both select with 5 folds
on 70% of at most 5,000 rows, and LightGBM is scored on the rest by ROC AUC. Those are CPU times on one thread. Threads
are compared by the clock, on 40 subsets. Memory is the peak that NumPy and Python allocate beyond a float32 table,
while 5 folds are binned and scored with all columns.
"""

import tracemalloc
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import gmean
from sklearn.base import clone
from sklearn.metrics import get_scorer

import fewer
from benchmarks.boosters import boosters, with_categories
from benchmarks.large import planted
from benchmarks.measure import Row, cpu_seconds, seconds, times, wall_seconds

MODEL = boosters(classify=True)["LightGBM"]


def beside_probatus(data: Path, name: str) -> tuple[Row, tuple[float, float]]:
    from probatus.feature_elimination import ShapRFECV

    X, y = with_categories(data, name, 5000)
    cut = len(y) * 7 // 10

    def by_shap() -> Any:
        search = ShapRFECV(MODEL, step=0.2, cv=5, scoring="roc_auc", n_jobs=1, random_state=0)
        search.fit(X[:cut], y[:cut], check_additivity=False, feature_perturbation="tree_path_dependent")
        return search.get_reduced_features_set("best")

    def held_out(columns: Any) -> float:
        return get_scorer("roc_auc")(clone(MODEL).fit(X[columns][:cut], y[:cut]), X[columns][cut:], y[cut:])

    fewer.Selector(MODEL).fit(X[:200], y[:200])
    ours, kept = cpu_seconds(
        lambda: fewer.Selector(MODEL, random_state=0).fit(X[:cut], y[:cut]).get_feature_names_out()
    )
    peer, theirs = cpu_seconds(by_shap)
    own_score, peer_score = held_out(kept), held_out(theirs)
    outcome = f"{own_score:.3f} with {len(kept)} columns; probatus {peer_score:.3f} with {len(theirs)}"
    measured = f"{times(peer / ours)}, in {seconds(ours)}; {outcome}"
    return {"job": f"beside probatus, {name}", "target": "", "measured": measured}, (
        peer / ours,
        own_score - peer_score,
    )


def two_threads(data: Path) -> Row:
    X, y = with_categories(data, "spambase")
    subsets = [np.flatnonzero(mask) for mask in np.random.default_rng(0).random((40, X.shape[1])) < 0.5]
    (one, alone), (two, shared) = (
        wall_seconds(lambda n_jobs=n_jobs: fewer.score_subsets(MODEL, X, y, subsets, n_jobs=n_jobs))
        for n_jobs in (1, 2)
    )
    result = "the same scores" if np.array_equal(alone, shared) else "other scores"
    return {"job": "two threads against one", "target": "1.75x, the same", "measured": f"{times(one / two)}, {result}"}


def memory() -> Row:
    X, y = planted(1_000_000, 100)
    tracemalloc.start()
    fewer.score_subsets(clone(MODEL).set_params(n_estimators=3), X, y, [range(100)], engine="native")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"job": "memory at 1,000,000 x 100", "target": "under 2x the table", "measured": times(peak / X.nbytes)}


def run(data: Path) -> Iterator[Row]:
    warnings.simplefilter("ignore")
    found = []
    for name in ("german_credit", "spambase", "telco_churn", "madelon", "adult", "online_shoppers", "secom"):
        row, figures = beside_probatus(data, name)
        found.append(figures)
        yield row
    ratios, leads = np.transpose(found)
    yield {
        "job": "beside probatus, mean",
        "target": "10x, no lower",
        "measured": f"{times(gmean(ratios))}; {leads.mean():+.3f}",
    }
    yield two_threads(data)
    yield memory()
