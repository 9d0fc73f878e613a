"""Rows of a test table that the first table has too. A model has seen their answers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fewer.assess.splits.copies import copy_groups

RARELY = 0.01
"""Where a smaller share of the first table's rows have an equal, rows do not meet by chance."""
BEYOND_CHANCE = 0.05


def repeated_rows(first: pl.DataFrame, test: pl.DataFrame, labels: Sequence[str]) -> tuple[np.ndarray, int]:
    """A mask of the test's rows that repeat one of the first, and how many others equal one by chance.

    The target comes first. `labels` are columns such as IDs, which can show that equal rows are the same row. They
    cannot show the opposite, since a row's number may change from file to file. With few columns of few values, new
    rows equal old ones all the time, and leaving those out would test only the rare cases.
    """
    both = pl.concat([_comparable(first), _comparable(test)])
    values, count, repeats = both.drop(labels), len(first), np.zeros(len(test), bool)
    for columns in (both, values)[not labels :]:
        hashes = columns.hash_rows().to_numpy()
        is_equal, chance = (
            np.isin(hashes[count:], hashes[:count]),
            int(pl.Series(hashes[:count]).is_duplicated().sum()) / count,
        )
        noise = 4 * np.sqrt(chance * (1 - chance) * (1 / len(test) + 1 / count))
        if chance < RARELY or is_equal[~repeats].sum() > (chance + noise + BEYOND_CHANCE) * (~repeats).sum():
            repeats |= is_equal
    if (is_equal & ~repeats).any():
        target = values.to_series(0).rank("dense").to_numpy()
        copies = copy_groups(values[:, 1:], target)
        # It also pairs off the rows of a table that is repeated whole, which says nothing of this one.
        if copies is not None and len(np.unique(copies)) <= len(np.unique(hashes)):
            repeats |= is_equal
    return repeats, int((is_equal & ~repeats).sum())


def _comparable(frame: pl.DataFrame) -> pl.DataFrame:
    """Two files may store one column in different types."""
    return pl.DataFrame([cells.cast(pl.Float64 if cells.dtype.is_numeric() else pl.String) for cells in frame])
