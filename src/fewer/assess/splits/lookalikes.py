"""Suspects that no key names: rows whose values recur together, exactly or nearly, more often than chance allows."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

from fewer.assess.splits.groupings import MANY, MOST, effective_count, numbered_by_first_row, renumbered
from fewer.assess.splits.neighbours import crowding, near_groups
from fewer.assess.splits.ranks import by_chance, narrowed, ranks_of
from fewer.assess.splits.suspects import ALIKE, SURE, Clarity, Preview, Suspect
from fewer.data.split import N_FOLDS
from fewer.reading.notices import listed

ROWS = 25_000
"""As many as the outer folds take of a tall table: relatives that do not meet among them cannot move the score."""
PAIRS = 2_000
CLOSE = 0.03
"""As a share of the rows, in a column's order."""


def lookalike_suspects(X: pl.DataFrame, n_classes: int, seed: int) -> Iterator[Suspect]:
    rng, X = np.random.default_rng(seed), narrowed(X)
    rows = rng.permutation(len(X))[:ROWS]
    ranks = ranks_of(X[rows])
    drawn, marks = by_chance(ranks, rng), _marks(ranks)
    # With fewer groups, they may be the classes themselves.
    fewest = max(MANY, N_FOLDS * n_classes)
    for chosen, excess in _recurring(np.stack([ranks, drawn]), marks, rng):
        part = X[:, chosen]
        codes = numbered_by_first_row(part.hash_rows().to_numpy())
        if effective_count(codes) >= fewest:
            relatives = "equal rows" if part.width == X.width else f"rows that agree in {listed(part.columns)}"
            yield Suspect("group", codes, "recurring values", relatives, evidence=Clarity(excess > MOST))
    everything = np.ones(X.width, bool)
    for chosen in [marks, everything] if 0 < marks.sum() < X.width else [everything]:
        excess, radius, set_apart = crowding(ranks[chosen].T, drawn[chosen].T, rng)
        if excess >= ALIKE + SURE / np.sqrt(2 * len(rows)):
            part, codes = X[:, chosen], len(X) + np.arange(len(X))
            codes[rows] = near_groups(ranks[chosen].T, radius, fewest, rng)
            yield Suspect(
                "group",
                renumbered(codes),
                "near copies",
                "rows that are nearly equal" + ("" if chosen.all() else f" in {listed(part.columns)}"),
                evidence=Clarity.SET_APART if set_apart > MOST / 2 else Clarity(excess > MOST),
                preview=Preview(rows, partial(_near_copies, part, radius, fewest, rng)) if len(X) > ROWS else None,
            )


def _near_copies(X: pl.DataFrame, radius: float, fewest: int, rng: np.random.Generator) -> np.ndarray:
    return near_groups(ranks_of(X).T, radius, fewest, rng)


def _marks(ranks: np.ndarray) -> np.ndarray:
    """Which columns mark individuals: rows that are adjacent in one of them are close in another.

    They are compared with rows a little further apart, which are as close where two columns are merely correlated.
    """
    count, by_row = ranks.shape[1], np.ascontiguousarray(ranks.T)
    reach, marks = max(1, int(CLOSE * count)), np.zeros(len(ranks), bool)
    # A small table has few adjacent rows, so those a step or two further count as well.
    starts = np.arange(0, count - 3 * reach, 1 + count // PAIRS)[:, None]
    ends = starts + 1 + np.arange(np.clip(PAIRS // count, 1, reach))
    for column, order in enumerate(np.argsort(ranks, axis=1, kind="stable")):
        rows = by_row[order[starts]]
        adjacent, apart = (np.abs(rows - by_row[order[ends + gap]]) < CLOSE for gap in (0, 2 * reach))
        gained, lost = (adjacent & ~apart).sum(axis=(0, 1)), (apart & ~adjacent).sum(axis=(0, 1))
        together = gained - lost > SURE * np.sqrt(gained + lost)
        together[column] = False
        marks |= together
        marks[column] |= together.any()
    return marks


def _recurring(ranks: np.ndarray, marks: np.ndarray, rng: np.random.Generator) -> list[tuple[np.ndarray, float]]:
    """Masks of the columns whose joint values repeat most, each with the share of rows that repeat beyond chance.

    `ranks` is [real or by chance, column, row]. Columns are added or dropped one at a time, starting from the marks
    and from the columns with the fewest values.
    """
    both = _hashes(ranks, rng)
    order = np.argsort(_distinct(both[0]), kind="stable")
    fewest = np.zeros_like(marks)
    fewest[order[: _excess(np.cumsum(both[:, order], axis=1)).argmax() + 1]] = True
    found = {}
    for chosen in (marks.copy(), fewest):
        sums = both[:, chosen].sum(axis=1, keepdims=True)
        excess = _excess(sums)[0]
        for _ in range(MANY):
            toggled = np.where(chosen[:, None], sums - both, sums + both)
            if (excesses := _excess(toggled)).max() <= excess:
                break
            column = excesses.argmax()
            chosen[column], sums, excess = not chosen[column], toggled[:, [column]], excesses[column]
        expected = _distinct(sums[1, 0])
        if excess >= max(ALIKE * expected, 2 * np.sqrt(expected)):
            found[chosen.tobytes()] = chosen, float(excess / ranks.shape[-1])
    return list(found.values())


def _hashes(ranks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random number for each value of each column, so that a sum over columns stands for their joint value."""
    _, width, count = ranks.shape
    numbers = rng.integers(0, 2**64, (width, 2 * count + 1), np.uint64)
    return numbers[np.arange(width)[:, None], np.rint(ranks * 2 * count).astype(np.intp)]


def _distinct(hashes: np.ndarray) -> np.ndarray:
    return 1 + np.count_nonzero(np.diff(np.sort(hashes)), axis=-1)


def _excess(both: np.ndarray) -> np.ndarray:
    """From [real or by chance, set of columns, row]: how many more rows repeat an earlier one than by chance."""
    real, drawn = _distinct(both)
    return drawn - real
