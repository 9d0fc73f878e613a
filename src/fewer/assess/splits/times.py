"""Suspects of drift: columns of dates, and the order of the rows."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from fewer.assess.sample import as_codes, as_numbers
from fewer.assess.splits.groupings import NEARLY_ALL, as_series
from fewer.assess.splits.ranks import narrowed, ranks_of
from fewer.assess.splits.suspects import MOST_COLUMNS, SURE, Clarity, Suspect, words_of
from fewer.data.columns import Columns, Holds
from fewer.data.split import N_FOLDS

ROWS = 5_000
UNLIKELY = 0.01
_OF_THE_SUBJECT = re.compile(r"birth|\b(born|dob|built|founded|hired?|join(ed)?|sign ?up|since|expir\w+|due)\b")
"""Dates that describe a person or a thing, and do not say when the row was recorded."""


def time_suspects(source: pl.DataFrame, X: pl.DataFrame, target: np.ndarray, seed: int) -> Iterator[Suspect]:
    """The orders along which something changes, the likeliest first."""
    columns, dates = Columns(source), []
    for column in np.flatnonzero(columns.holds >= Holds.DATES)[:MOST_COLUMNS].tolist():
        name, times = columns.name(column), as_numbers(columns, column)
        times = times[~np.isnan(times)]
        if len(times) >= NEARLY_ALL * len(target) and len(np.unique(times)) >= 2 * N_FOLDS:
            is_sorted = _is_sorted(times)
            dates.append((is_sorted, is_sorted or not _OF_THE_SUBJECT.search(words_of(name)), -column, name))
    rows = np.random.default_rng(seed).permutation(len(target))[:ROWS]
    signs = _signs(narrowed(X.drop([name for *_, name in dates], strict=False))[rows], target[rows])
    for _, may_govern, place, name in sorted(dates, reverse=True):
        if _changes(signs[:, np.argsort((codes := as_codes(columns, -place))[rows], kind="stable")]):
            yield Suspect("time", codes, name, column=name, may_govern=may_govern, evidence=Clarity(may_govern))
    has_order = any(is_sorted for is_sorted, *_ in dates) or _is_sorted_by(target)
    if not has_order and _changes(signs[:, np.argsort(rows)]):
        yield Suspect("time", np.arange(len(target)), "row order", may_govern=False)


def _signs(X: pl.DataFrame, target: np.ndarray) -> np.ndarray:
    """[sign, row]: the target, what a straight line leaves of it, the size of that, and its product with each column.

    Their means move when the target's level, its noise or a column's effect does. Each is standardised.
    """
    series = np.array(as_series(target))
    ranks = ranks_of(X[:, : len(target) // (2 * N_FOLDS)]).astype(float).reshape(-1, len(target))
    series, ranks = (each - each.mean(axis=1, keepdims=True) for each in (series, ranks))
    left = series - np.linalg.lstsq(ranks @ ranks.T, ranks @ series.T)[0].T @ ranks
    signs = np.vstack([series, left, np.abs(left), left[:1] * ranks])
    signs = signs[np.ptp(signs, axis=1) > 0]
    return (signs - signs.mean(axis=1, keepdims=True)) / signs.std(axis=1, keepdims=True)


def _changes(signs: np.ndarray) -> bool:
    """Whether a sign wanders further from its mean (Kuiper's test), or follows itself more closely, than by chance."""
    if not signs.size:
        return False
    root = np.sqrt(signs.shape[1])
    reach = max(1, np.ptp(signs.cumsum(axis=1), axis=1).max() / root)
    chance = 2 * (4 * reach**2 - 1) * np.exp(-2 * reach**2)
    follows = np.einsum("ij,ij->i", signs[:, 1:], signs[:, :-1]).max() / root
    return bool(chance * len(signs) < UNLIKELY or follows > SURE)


def _is_sorted(times: np.ndarray) -> bool:
    """In order one way or the other, but for a few jumps back, as when each shop's days follow the last shop's."""
    steps = np.diff(times)
    rising = (steps[steps != 0] > 0).mean()
    return bool(max(rising, 1 - rising) >= NEARLY_ALL)


def _is_sorted_by(target: np.ndarray) -> bool:
    steps = np.diff(target)
    if target.dtype.kind == "i":
        return bool(np.count_nonzero(steps) <= 2 * target.max() + 1)
    return bool(steps.min() >= 0 or steps.max() <= 0)
