"""A search's history as CSV that a spreadsheet can open safely."""

import csv
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from io import StringIO
from typing import Any

import numpy as np
import polars as pl

from fewer.reading.formats.formulas import escaped

_HEADER = ("candidate", "stage", "status", "n_features", "optimistic_score", "score_std", "features")
_ROWS_PER_CHUNK = 10_000


def history_csv(
    history: Mapping[str, Any], names: Sequence[str], higher_is_better: bool = True, most_rows: int | None = None
) -> Iterator[str]:
    """The file's text, in chunks of whole lines: one row for each candidate, with an error as a positive number.

    A candidate's columns are one JSON list. That keeps any name whole, and no such cell starts like a formula.
    A history longer than `most_rows` is cut to the best candidates of each size.
    """
    quoted = np.array([json.dumps(str(name), ensure_ascii=False) for name in names], dtype=object)
    scores = np.asarray(history["mean_test_score"]) * (1 if higher_is_better else -1)
    columns = (history["status"], history["n_features"], scores, history["std_test_score"])
    support = history["support"]
    written = np.sort(_best_of_each_size_first(history)[:most_rows])
    yield ",".join(_HEADER) + "\n"
    for first in range(0, len(written), _ROWS_PER_CHUNK):
        chunk = written[first : first + _ROWS_PER_CHUNK]
        stages = escaped(pl.Series(np.asarray(history["stage"][chunk]).tolist(), dtype=pl.String))
        figures = (np.asarray(column[chunk]).tolist() for column in columns)
        rows = zip(chunk + 1, stages, *figures, support[chunk], strict=True)
        text = StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            (
                number,
                stage,
                status,
                size,
                _figure(score),
                _figure(std),
                f"[{', '.join(quoted[chosen].tolist())}]",
            )
            for number, stage, status, size, score, std, chosen in rows
        )
        yield text.getvalue()


def _best_of_each_size_first(history: Mapping[str, Any]) -> np.ndarray:
    order = np.lexsort((-np.asarray(history["mean_test_score"]), history["n_features"]))
    sizes = np.asarray(history["n_features"])[order]
    rank_within_size = np.arange(len(order)) - np.searchsorted(sizes, sizes)
    return order[np.argsort(rank_within_size, kind="stable")]


def _figure(value: float) -> str:
    return f"{value:.9g}" if math.isfinite(value) else ""
