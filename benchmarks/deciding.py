"""Scoring a million rows, and what the review adds to a run.

CPU time on one thread, with the libraries imported. `predict` reads a CSV file of 20 columns, loads the saved model and
writes CSV. It is set against the pipeline's own `predict` plus reading the file, either as `apply` does or by polars'
bare `read_csv`. The review is the held-out curve and predictions, the effects and the other baselines, timed inside a
default `select` and set against the rest of that run. The model is fitted only when it is used or saved. Saving it also
imports skops, which takes about a second.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import polars as pl

import fewer
from benchmarks.measure import Row, cpu_seconds, seconds, times
from benchmarks.reading import clean_table
from fewer.assess.review.gathering import Review

SCORED_ROWS = 1_000_000
SHAPES = [(1_000, 20), (5_000, 40)]


def labelled(rows: int, columns: int) -> pl.DataFrame:
    table, noise = clean_table(rows, columns), np.random.default_rng(1).normal(size=rows)
    signal = pl.col("x0") + pl.col("x1") * pl.col("x2") + pl.col("x6") / 2500 + (pl.col("x9") == "red")
    return table.with_columns(y=signal + noise > 1)


def row(job: str, target: str, ours: float, peer: float) -> Row:
    return {"job": job, "target": target, "ours": seconds(ours), "against": seconds(peer), "ratio": times(ours / peer)}


def scoring(folder: Path, model: str) -> Iterator[Row]:
    file, result = folder / "rows.csv", folder / model
    pipeline = fewer.select(
        labelled(1_000, 20), "y", model=model, search="elimination", random_state=0, out=result
    ).model
    ours, _ = cpu_seconds(lambda: fewer.predict(result, file, folder / f"{model}.csv"))
    own, _ = cpu_seconds(partial(pipeline.predict, pl.read_csv(file)))
    for reader, read in (("`apply`", partial(fewer.apply, result, file)), ("polars", partial(pl.read_csv, file))):
        yield row(f"predict, {model}, against reading by {reader}", "under 2x", ours, cpu_seconds(read)[0] + own)


def reviewing(rows: int, columns: int) -> Iterator[Row]:
    spent = []

    def timed(method: Callable) -> Callable:
        return lambda *arguments: spent.append(cpu_seconds(lambda: method(*arguments))[0])

    table, shape = labelled(rows, columns), f"{rows:,} rows by {columns} columns"
    with patch.multiple(Review, on_folds=timed(Review.on_folds), explain=timed(Review.explain)):
        whole, report = cpu_seconds(lambda: fewer.select(table, "y", random_state=0))
    yield row(f"the review, {shape}", "at most 0.15x", sum(spent), whole - sum(spent))
    yield row(f"fitting the model, {shape}", "", cpu_seconds(lambda: report.model)[0], whole - sum(spent))


def run(data: Path) -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        fewer.select(labelled(600, 10), "y", random_state=0)  # loads the compiled engine
        for rows, columns in SHAPES:
            yield from reviewing(rows, columns)
        clean_table(SCORED_ROWS, 20).write_csv(folder / "rows.csv")
        for model in ("forest", "linear"):
            yield from scoring(folder, model)
