"""Whole commands.

Wall time of a fresh process on two cores, the median of three. A first run has an empty compiler cache. The telco
peer is scikit-learn's `RFECV(RandomForestClassifier(), cv=5, n_jobs=2)` on the one-hot columns, run once.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFECV

from benchmarks.measure import Row, seconds, times, wall_seconds
from benchmarks.tables import one_hot, public

LIBRARIES = "import numba, polars, rich.console, scipy.stats, sklearn.ensemble, sklearn.feature_selection"


def process_seconds(*arguments: str, runs: int = 3, **environment: str) -> float:
    def once() -> None:
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=os.environ | environment)

    return statistics.median(wall_seconds(once)[0] for _ in range(runs))


def run(data: Path) -> Iterator[Row]:
    def row(job: str, target: str, measured: str) -> Row:
        return {"job": job, "target": target, "measured": measured}

    yield row("`fewer --help`", "0.3 s", seconds(process_seconds("-m", "fewer", "--help")))
    titanic = ("-m", "fewer", "select", str(data / "raw" / "titanic.csv"), "--target", "Survived")
    imports, warm = process_seconds("-c", LIBRARIES), process_seconds(*titanic)
    yield row("Titanic, beyond importing the libraries", "3 s", f"{seconds(warm - imports)} of {seconds(warm)}")
    with tempfile.TemporaryDirectory() as empty:
        cold = process_seconds(*titanic, runs=1, NUMBA_CACHE_DIR=empty)
    yield row("what a first run spends compiling", "30 s", seconds(cold - warm))

    with tempfile.TemporaryDirectory() as folder:
        telco = ("-m", "fewer", "select", str(data / "raw" / "telco_churn.csv"), "--target", "Churn")
        ours = statistics.median(process_seconds(*telco, "--out", f"{folder}/{run}", runs=1) for run in range(3))
    X, y = public(data, "telco_churn")
    peer, _ = wall_seconds(lambda: RFECV(RandomForestClassifier(), cv=5, n_jobs=2).fit(one_hot(X), y))
    figures = f"{times(peer / ours)}: {seconds(ours)} against {seconds(peer)}"
    yield row("telco with outer folds and report, against one RFECV", "5x", figures)
