"""Reading and typing a clean CSV file.

CPU time of `fewer.table.read` over that of polars' own `read_csv`, the best of two runs each. Of every ten columns,
six hold decimals, three whole numbers and one a category. Ours includes the encoding check and the kind of every cell.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.measure import Row, cpu_seconds, seconds, times
from fewer.reading import read

SHAPES = [(1_000_000, 50), (200, 20_000)]
COLOURS = pl.Series(["red", "green", "blue", "light grey", "dark grey"])


def clean_table(rows: int, columns: int) -> pl.DataFrame:
    random = np.random.default_rng(0)

    def column(position: int) -> pl.Series:
        if position % 10 < 6:
            return pl.Series(random.normal(size=rows).round(5))
        if position % 10 < 9:
            return pl.Series(random.integers(0, 5000, rows))
        return COLOURS.gather(random.integers(0, len(COLOURS), rows))

    return pl.DataFrame([column(position).alias(f"x{position}") for position in range(columns)])


def run(data: Path) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        clean_table(100, 10).write_csv(path)
        read(path)
        for rows, columns in SHAPES:
            clean_table(rows, columns).write_csv(path)
            ours = min(cpu_seconds(lambda: read(path))[0] for _ in range(2))
            peer = min(cpu_seconds(lambda: pl.read_csv(path))[0] for _ in range(2))
            yield {
                "job": f"{rows:,} rows by {columns:,} columns",
                "target": "at most 3x",
                "ours": seconds(ours),
                "peer": seconds(peer),
                "ratio": times(ours / peer),
            }
