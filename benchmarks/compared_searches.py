"""The searches side by side.

`fewer.compare` with a tree and 1,000 evaluations for each search. Scores are held-out: the search is redone in each
of 3 outer folds. Columns, evaluations and seconds are those of one run on all rows, on one thread.
"""

from collections.abc import Iterator
from pathlib import Path

import fewer
from benchmarks.measure import Row, seconds

SEARCHES = [
    "auto",
    "forward",
    "elimination",
    "hill-climbing",
    "annealing",
    "genetic",
    "pareto",
    "random",
    "filter(mrmr, top=10)",
    "filter(forest, top=20), hill-climbing",
]


def run(data: Path) -> Iterator[Row]:
    for name in ("ionosphere", "madelon"):
        found = fewer.compare(
            data / f"{name}.parquet", "target", SEARCHES, model="tree", folds=3, max_evaluations=1000, random_state=0
        ).findings
        table = f"{name}, {found.metric}"
        yield {
            "table": table,
            "search": "all columns",
            "held-out": f"{found.scores.all:.3f}",
            "columns": str(found.n_candidates),
        }
        for each in found.searches:
            yield {
                "table": table,
                "search": f"`{each.name}`",
                "held-out": f"{each.score:.3f}",
                "columns": str(len(each.features)),
                "evaluations": f"{each.search.evaluations:,}",
                "time": seconds(each.search.seconds),
            }
