"""A table's columns on one scale, and the same table as chance would have drawn it."""

import numpy as np
import polars as pl

from fewer.assess.sample import as_numbers
from fewer.assess.splits.suspects import MOST_COLUMNS
from fewer.data.columns import Columns

ROUNDS = 3


def narrowed(X: pl.DataFrame) -> pl.DataFrame:
    """The first columns, where what describes a person tends to be, and others from all over."""
    if X.width <= MOST_COLUMNS:
        return X
    first = MOST_COLUMNS // 2
    return X[:, [*range(first), *np.linspace(first, X.width - 1, MOST_COLUMNS - first).astype(int).tolist()]]


def ranks_of(X: pl.DataFrame) -> np.ndarray:
    """[column, row], from 0 to 1. Equal values share a rank, and gaps come last."""
    columns, ranks = Columns(X), np.empty((X.width, len(X)), np.float32)
    for column in range(X.width):
        ranks[column] = pl.Series(np.nan_to_num(as_numbers(columns, column), nan=np.inf)).rank().to_numpy() / len(X)
    return ranks


def by_chance(ranks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Independent rows with the same values in each column, and about the same correlations between columns."""
    wanted, values = _correlations(ranks), np.sort(ranks)
    noise, aim, drawn = rng.standard_normal(ranks.shape), wanted, np.empty_like(ranks)
    # Ties weaken a correlation, so each round aims higher by what the last one fell short.
    for _ in range(ROUNDS):
        lengths, axes = np.linalg.eigh(aim)
        normal = (axes * np.sqrt(lengths.clip(0))) @ axes.T @ noise
        np.put_along_axis(drawn, np.argsort(normal), values, axis=1)
        aim = aim + wanted - _correlations(drawn)
    return drawn


def _correlations(ranks: np.ndarray) -> np.ndarray:
    centred = ranks - ranks.mean(axis=1, keepdims=True, dtype=float)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    centred /= np.where(lengths, lengths, 1)
    return centred @ centred.T
