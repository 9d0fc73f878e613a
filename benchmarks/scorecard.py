"""The default selection on 21 public tables.

Each table is split 70/30 three times. `Selector` with its defaults sees the training rows, and a fresh scikit-learn
forest on its columns is scored on the rest: ROC AUC, accuracy or R². The peers' figures are stored with the tables.
The defaults were tuned on these tables, mostly with other splits of them. The target is a mean of 0.815 with 20
columns, no table of 500 rows over 0.02 below all columns, and a tenth of RFECV's CPU time.
"""

import runpy
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, seconds

SELECTORS = {"all": "all columns", "rfecv": "RFECV", "boruta": "Boruta", "fewer": "fewer"}


def run(data: Path) -> Iterator[Row]:
    scorecard = runpy.run_path(str(data.parent / "scorecard.py"))
    results = scorecard["run"](data, list(SELECTORS))
    for table, row in results.iterrows():
        cells = {shown: f"{row['score', name]:.3f} with {row['kept', name]:,.0f}" for name, shown in SELECTORS.items()}
        loss = f"{row['score', 'fewer'] - row['score', 'all']:+.3f}"
        yield {"table": table, **cells, "fewer less all": loss}
    summary = scorecard["summary"](results).to_dict("index")
    totals = {shown: list(summary[name].values()) for name, shown in SELECTORS.items()}
    yield {"table": "mean score"} | {shown: f"{score:.4f}" for shown, (score, _, _) in totals.items()}
    yield {"table": "columns, geometric mean"} | {shown: f"{kept:.1f}" for shown, (_, kept, _) in totals.items()}
    yield {"table": "CPU time"} | {shown: seconds(cpu) for shown, (_, _, cpu) in list(totals.items())[1:]}
