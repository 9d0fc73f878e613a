"""Logistic regression as a whole job.

`select` runs on the telco table with each model on one thread; its CPU time is that of a second run in the process, so
start-up is left out. Memory is the peak of a fresh process, libraries included, on a simulated table.
"""

from collections.abc import Iterator
from pathlib import Path

from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import fewer
from benchmarks.measure import Row, cpu_seconds, in_own_process, seconds

SELECTORS = {
    "`RFECV`": lambda n_columns: fewer.RFECV(LogisticRegression(), step=max(1, n_columns // 100)),
    '`Selector("linear")`': lambda _: fewer.Selector("linear", random_state=0),
    '`Selector("linear", "lasso")`': lambda _: fewer.Selector("linear", "lasso", random_state=0),
}


def fit(name: str, n_rows: int, n_columns: int) -> float:
    X, y = make_classification(n_rows, n_columns, n_informative=10, random_state=0)
    return cpu_seconds(lambda: SELECTORS[name](n_columns).fit(X, y))[0]


def select(data: Path, model: str) -> float:
    file = data / "raw" / "telco_churn.csv"
    return [cpu_seconds(lambda: fewer.select(file, "Churn", model=model, n_jobs=1))[0] for _ in range(2)][-1]


def run(data: Path) -> Iterator[Row]:
    for model, target in {"forest": "", "linear": "faster than the forest"}.items():
        yield {"job": f"`select`, {model}", "target": target, "time": seconds(select(data, model))}
    for shape in ((100_000, 100), (200, 20_000)):
        for name in SELECTORS:
            took, peak = in_own_process(fit, name, *shape)
            job = f"{name}, {shape[0]:,} x {shape[1]:,}"
            yield {"job": job, "target": "under 1 GB", "time": seconds(took), "memory": f"{peak:,.0f} MB"}
