"""Rows that are copies of each other, which must share a fold."""

import numpy as np
import polars as pl

from fewer.assess.sample import as_codes
from fewer.data.columns import Columns

FEWEST_DISTINCT = 30
MOST_COLUMNS = 300
NEGLIGIBLE = 0.002
"""A smaller share of copies cannot move a score."""


def copy_groups(X: pl.DataFrame) -> np.ndarray | None:
    """A number for each row that only its copies share, or None if there are none to speak of.

    Rows may also be equal because few columns with few values allow little else. New rows will repeat those too, so
    they stay apart: a row is a copy only if its values are too unusual to meet twice by chance.
    """
    hashes = X.hash_rows().to_numpy()
    _, first, pattern, counts = np.unique(hashes, return_index=True, return_inverse=True, return_counts=True)
    if len(counts) < FEWEST_DISTINCT or len(X) - len(counts) <= NEGLIGIBLE * len(X):
        return None
    columns, log_chance = Columns(X), np.zeros(len(X))
    for column in np.unique(np.linspace(0, X.width - 1, MOST_COLUMNS).astype(int)).tolist():
        codes = as_codes(columns, column)
        log_chance += np.log(np.bincount(codes) / len(X))[codes]
    # With independent columns, the table would be expected to hold well under one such row.
    is_copy = (counts[pattern] > 1) & (log_chance + np.log(len(X)) < np.log(1e-3 * counts[pattern] ** 2))
    groups = np.where(is_copy, first[pattern], np.arange(len(X)))
    return groups if len(X) - len(np.unique(groups)) > NEGLIGIBLE * len(X) else None
