"""Columns that only name their rows, and what can be saved of them."""

from typing import cast

import numpy as np
import polars as pl

from fewer.reading.kinds.hints import names_a_key, names_a_moment, names_a_quantity
from fewer.reading.model import Column

ID_SHARE = 0.95
FEWEST_ID_ROWS = 10
"""Among fewer values, all may differ by chance."""
CLEAR = 3.7
"""In standard errors. A column of noise is so related to the target about once in a thousand tables."""
WAVES = 6
MOST_CLASSES = 10
MOST_ROWS = 20_000
IN_ORDER = 0.95


def identifier(cells: pl.Series, column: Column, y: pl.Series | None = None) -> str | None:
    """Says so if the column only names its rows. Being unique is not enough for a number: prices are unique too."""
    present = cells.len() - cells.null_count()
    if present < FEWEST_ID_ROWS or column.kind not in ("number", "category"):
        return None
    if column.kind == "number" and not _looks_assigned(cells, present):
        return None
    distinct = cells.drop_nulls().n_unique()
    if distinct <= ID_SHARE * present:
        return None
    if column.kind == "number" and y is not None and not names_a_key(cells.name) and _measures(cells, y):
        return None
    return f"an ID: {distinct:,} different values in {present:,} rows"


def predicts(numbers: pl.Series, y: pl.Series) -> bool:
    """Whether the target clearly rises, falls or swings with these numbers. `y` is of floats if it is a quantity."""
    rows = numbers.is_not_null().arg_true()
    rows = rows.gather(np.random.default_rng(0).permutation(rows.len())[:MOST_ROWS])
    numbers, y = numbers.gather(rows), y.gather(rows)
    places = numbers.rank().to_numpy() / rows.len()
    waves = np.cos(np.pi * np.outer(places, np.arange(1, min(WAVES + 1, numbers.n_unique()))))
    if y.dtype.is_float():
        targets = y.rank().to_numpy()[:, None]
    else:
        classes = y.rank("dense").to_numpy()
        targets = classes[:, None] == np.argsort(-np.bincount(classes), kind="stable")[:MOST_CLASSES]
    waves, targets = waves - waves.mean(axis=0), targets - targets.mean(axis=0)
    spreads = np.outer(np.linalg.norm(waves, axis=0), targets.std(axis=0))
    return bool((np.abs(waves.T @ targets) > CLEAR * spreads + 1e-9).any())


def _looks_assigned(numbers: pl.Series, present: int) -> bool:
    if numbers.dtype.is_float() and ((numbers[0] or 0) % 1 or not (numbers == numbers.floor()).all()):
        return False
    if names_a_key(numbers.name):
        return True
    low, high = cast(int, numbers.min()), cast(int, numbers.max())
    span = high - low + 1
    if span < ID_SHARE * present:
        return False
    # Measurements this crowded would repeat; the caller checks that these do not.
    crowded = span <= 1.1 * present or span <= min(4 * present, present**2 / 40)
    counts_rows = crowded or (span <= 3 * present and numbers.drop_nulls().is_sorted())
    serial = low >= 10**8 and span < low / 10 and not names_a_moment(numbers.name)
    return (counts_rows or serial) and not names_a_quantity(numbers.name)


def _measures(numbers: pl.Series, y: pl.Series) -> bool:
    """Whether the numbers predict the target, and not merely because they were handed out along sorted rows."""
    filled = numbers.drop_nulls()
    counts_from_one = cast(int, filled.min()) in (0, 1)
    follows_the_file = _runs_one_way(filled)
    if counts_from_one and follows_the_file:
        return False
    if (counts_from_one or follows_the_file) and _is_sorted(y.gather(numbers.arg_sort()[numbers.null_count() :])):
        return False
    return predicts(numbers, y)


def _is_sorted(y: pl.Series) -> bool:
    if y.dtype.is_float():
        return _runs_one_way(y)
    # Classes come in blocks, in any order, and perhaps once for each of a few files that were pasted together.
    by_chance = y.len() - (y.unique_counts().to_numpy().astype(float) ** 2).sum() / y.len()
    return y.rle().len() <= max(3 * y.n_unique(), (1 - IN_ORDER) * by_chance)


def _runs_one_way(numbers: pl.Series) -> bool:
    steps = np.diff(numbers.cast(pl.Float64).to_numpy())
    return bool(max((steps >= 0).mean(), (steps <= 0).mean()) >= IN_ORDER)
