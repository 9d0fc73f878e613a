"""Large tables.

Each job runs in a fresh process on one thread, on a float32 table with 10 planted columns. Times are CPU seconds.
The memory of `select` is the whole process's peak, libraries and table included. scikit-learn's fit is 4 trees
scaled to 100. For ten times the rows (5,000 to 50,000, by 30 columns), memory is the search's own peak.
"""

import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier

import fewer
from benchmarks.measure import Row, cpu_seconds, in_own_process, seconds, times

PLANTED = 10
SEARCHES = {
    "auto": "forest",
    "elimination(step=0.3)": "forest",
    "boruta(rounds=10)": "forest",
    "filter(mutual-information)": "tree",
    "forward": "tree",
    "hill-climbing(iterations=200)": "tree",
    "genetic(20, 10)": "tree",
}


def planted(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_columns, n_rows), np.float32).T
    y = rng.integers(0, 2, n_rows)
    X[:, :PLANTED] += np.float32(0.5 if n_rows > 1000 else 0.9) * y[:, None].astype(np.float32)
    return X, y


def default_select(n_rows: int, n_columns: int) -> tuple[float, str]:
    X, y = planted(n_rows, n_columns)
    frame = pl.DataFrame({f"x{column}": X[:, column] for column in range(n_columns)} | {"y": y})
    spent, report = cpu_seconds(lambda: fewer.select(frame, "y", random_state=0))
    found = sum(int(name[1:]) < PLANTED for name in report.features)
    return spent, f"{found} planted among {len(report.features)}"


def growth(search: str, model: str) -> Row:
    def measured(n_rows: int) -> tuple[float, int]:
        X, y = planted(n_rows, 30)
        selector = fewer.Selector(model, search, max_features=10, random_state=0)
        tracemalloc.start()
        selector.fit(X, y)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return cpu_seconds(lambda: selector.fit(X, y))[0], peak

    (short, small), (long, large) = measured(5000), measured(50_000)
    figures = f"{times(long / short)} the time, {times(large / small)} the memory"
    return {"job": f"ten times the rows: {search}, {model}", "target": "15x, 11x", "measured": figures}


def first_steps_of_rfecv() -> None:
    """Where the kept forests are largest. The final fit is left out, since it is scikit-learn's own."""
    selector = fewer.RFECV(RandomForestClassifier(), min_features_to_select=98, cv=5, n_jobs=2, engine="native")
    with patch.object(RandomForestClassifier, "fit"):
        selector.fit(*planted(100_000, 100))


def run(data: Path) -> Iterator[Row]:
    for n_rows in (300, 70_000):  # compiles for both widths of rank
        fewer.Selector("forest", "elimination(step=0.9)").fit(*planted(n_rows, PLANTED))
    (spent, found), megabytes = in_own_process(default_select, 1_000_000, 100)
    peer = 25 * cpu_seconds(lambda: RandomForestClassifier(4).fit(*planted(1_000_000, 100)))[0]
    target = f"one scikit-learn forest ({seconds(peer)}), 1,907 MB"
    yield {
        "job": "`select`, 1,000,000 x 100",
        "target": target,
        "measured": f"{seconds(spent)}, {megabytes:,.0f} MB, {found}",
    }
    (narrow, _), _ = in_own_process(default_select, 200, 5000)
    (wide, found), megabytes = in_own_process(default_select, 200, 50_000)
    figures = f"{seconds(wide)}, which is {times(wide / narrow)}; {megabytes:,.0f} MB, {found}"
    yield {"job": "`select`, 200 x 50,000", "target": "12x the time of 200 x 5,000, 2,000 MB", "measured": figures}
    yield from (growth(search, model) for search, model in SEARCHES.items())
    _, megabytes = in_own_process(first_steps_of_rfecv)
    yield {
        "job": "forest RFECV, 100,000 x 100, first steps, two threads",
        "target": "2,000 MB",
        "measured": f"{megabytes:,.0f} MB",
    }
