"""Related rows and drift.

`select` with its defaults, on 50 simulated tables of about 500 rows for each kind, half with two classes and half with
a quantity. The chosen columns' model is then fitted on the table and scored on 2,000 new rows: of new people, or from
the next tenth of the time. A table counts if that score lies in the reported 95% interval. The independent tables have
few levels, correlated or derived columns, clusters, dates or categories, and a weak to an almost exact signal. The
cost is the processor time of choosing the split, as a share of the rest of a default run.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score, root_mean_squared_error

from benchmarks.measure import Row, cpu_seconds
from benchmarks.related_tables import DRIFTING, RELATED, Case, independent
from fewer import Report, select
from fewer.api import job

TABLES = 50
INDEPENDENT_TABLES = 200
SEED = 2027
TIMED_FILES = [
    ("titanic.csv", "Survived"),
    ("bike_day.csv", "cnt"),
    ("telco_churn.csv", "Churn"),
    ("ames_housing.csv", "SalePrice"),
]


def score_on_new_rows(report: Report, case: Case) -> float:
    table, new = (part.select(report.features) for part in (case.table, case.new))
    model = report.to_pipeline().fit(table, case.table["y"])
    if report.findings.task == "classification":
        return roc_auc_score(case.new["y"], model.predict_proba(new)[:, 1])
    return root_mean_squared_error(case.new["y"], model.predict(new))


def coverage(name: str, make: Callable[[np.random.Generator, bool], Case]) -> Row:
    covered = flattered = stricter = 0
    for number in range(TABLES):
        case = make(np.random.default_rng([SEED, number]), number % 2 == 0)
        # The scores are complete when the substitutes are sought, so the run ends there.
        stop = [lambda progress: progress.stage == "substitutes"]
        report = select(case.table, "y", random_state=number, callbacks=stop, **case.options)
        found, truth = report.findings, score_on_new_rows(report, case)
        low, high = found.selected_interval.low, found.selected_interval.high
        covered += low <= truth <= high
        flattered += truth < low if found.higher_is_better else truth > high
        stricter += is_stricter(report)
    ours = f"{covered / TABLES:.0%} ({flattered} flattered, {stricter} split more strictly)"
    return {"job": f"within the interval: {name}", "target": "at least 90%", "ours": ours}


def is_stricter(report: Report) -> bool:
    return report.findings.split.detected or report.findings.split.copies > 0


def false_alarms() -> Row:
    tables = (independent(np.random.default_rng([SEED, number]), number) for number in range(INDEPENDENT_TABLES))
    # The split is decided before the search, which is stopped here.
    count = sum(is_stricter(select(table, "y", random_state=0, callbacks=[lambda _: True])) for table in tables)
    return {
        "job": "independent rows: a stricter split",
        "target": "at most 3%",
        "ours": f"{count} of {INDEPENDENT_TABLES}",
    }


def cost(name: str, data: Path | pl.DataFrame, target: str) -> Row:
    choose_split, spent = job.choose_split, []

    def timed(*arguments: Any, **options: Any) -> Any:
        seconds, splitting = cpu_seconds(lambda: choose_split(*arguments, **options))
        spent.append(seconds)
        return splitting

    with patch.object(job, "choose_split", timed):
        whole, _ = cpu_seconds(lambda: select(data, target, random_state=0, n_jobs=1))
    return {"job": f"cost: {name}", "target": "at most 7%", "ours": f"{spent[0] / (whole - spent[0]):.1%}"}


def run(data: Path) -> Iterator[Row]:
    for name, make in (RELATED | DRIFTING).items():
        yield coverage(name, make)
    yield false_alarms()
    for name, target in TIMED_FILES:
        yield cost(name, data / "raw" / name, target)
