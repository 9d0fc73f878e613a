"""Cheap signs that rows are not independent. Each sign is only a suspicion, until scoring both splits confirms it."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.stats import rankdata

from fewer.assess.findings import SplitKind
from fewer.assess.sample import as_codes, as_numbers
from fewer.data.columns import Columns, Holds

MOST_SCREENED = 60
MOST_SUSPECTS = 2
SCREENED_ROWS = 100_000
SCREENED_CELLS = 5_000_000
ALIKE = 0.1
"""The share of the target's variation that a grouping must account for to be tried."""
DRIFT = 0.2
"""The correlation between consecutive targets at which row order is tried."""

# A name only tells a number that labels rows from one that measures them. The data has the last word.
_WORD = r"(?<![a-z])({})s?(?![a-z])"
_ENTITY = re.compile(_WORD.format("id|key|group|(subject|patient|person|user|customer)(id)?"))
_PLACE = re.compile(_WORD.format("state|country|region|city|shop|store|branch|site|hospital|clinic|school|plant"))


@dataclass(frozen=True)
class Suspect:
    kind: SplitKind
    column: str | None
    """None for the order of the rows."""
    codes: np.ndarray
    """Each row's group, or its place in time."""
    decisive: bool
    """Whether a large gap is reason to switch, or only to ask."""
    is_label: bool = False
    """Whether the column's values mean nothing for a new group, so that the strict split is scored without it."""


def time_suspects(source: pl.DataFrame, y: np.ndarray, classify: bool) -> list[Suspect]:
    columns, suspects = Columns(source), []
    for column in np.flatnonzero(columns.holds >= Holds.DATES)[:MOST_SCREENED].tolist():
        times = as_numbers(columns, column)
        times = times[~np.isnan(times)]
        if len(times) >= 0.95 * len(y) and len(np.unique(times)) >= 10:
            decisive = _is_sorted(times) or _is_calendar(times)
            suspects.append(Suspect("time", columns.name(column), as_codes(columns, column), decisive))
    suspects.sort(key=lambda suspect: not suspect.decisive)
    if not any(suspect.decisive for suspect in suspects) and _drifts(y, classify):
        suspects.insert(0, Suspect("time", None, np.arange(len(y)), decisive=False))
    return suspects[:MOST_SUSPECTS]


def group_suspects(source: pl.DataFrame, candidates: set[str], y: np.ndarray, classify: bool) -> list[Suspect]:
    """The columns whose groups are most alike in the target, decisive ones first."""
    columns, ranked = Columns(source), []
    target = np.unique(y, return_inverse=True)[1] if classify else rankdata(y) / len(y)
    for column in _label_columns(source):
        name, gaps = columns.name(column), source.to_series(column).is_null().to_numpy()
        codes = as_codes(columns, column)
        codes = np.where(gaps, codes.max() + np.cumsum(gaps), codes)  # an unknown group is nobody else's
        codes = np.unique(codes, return_inverse=True)[1]
        sizes = np.bincount(codes)
        if not 3 <= len(sizes) <= 0.9 * len(y) or gaps.mean() > 0.5:
            continue
        is_place, is_label = bool(_PLACE.search(_words(name))), _is_label(source.to_series(column))
        in_blocks = np.count_nonzero(np.diff(codes)) < 1.1 * len(sizes)
        likeness = _likeness(codes, target, classify, not (is_label or in_blocks) and name in candidates)
        if likeness < ALIKE:
            continue
        many = len(sizes) >= 20 and sizes.max() <= 0.15 * len(y)
        small = len(sizes) >= 100 or np.median(sizes) <= 25
        decisive = bool(many and (small or (not is_place and _has_attributes(columns, column, codes))))
        # Any strong category is hard to predict for a new level, so only a likely grouping is worth a question.
        if decisive or is_place or (is_label and (in_blocks or len(sizes) >= 8)):
            ranked.append((not decisive, -likeness, column, Suspect("group", name, codes, decisive, is_label)))
    return [suspect for *_, suspect in sorted(ranked, key=lambda entry: entry[:3])[:MOST_SUSPECTS]]


def _label_columns(source: pl.DataFrame) -> list[int]:
    """Text and whole numbers could name groups. On a wide table, likely labels and many values go first."""
    head = source.head(SCREENED_ROWS)
    labels = [
        (not _is_label(values), -count, position)
        for position, values in enumerate(head)
        if _is_discrete(values) and (count := values.n_unique()) >= 3
    ]
    return [position for *_, position in sorted(labels)[: min(MOST_SCREENED, 10 + SCREENED_CELLS // len(source))]]


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _is_label(values: pl.Series) -> bool:
    words = _words(values.name)
    return not values.dtype.is_numeric() or bool(_ENTITY.search(words) or _PLACE.search(words))


def _is_discrete(values: pl.Series) -> bool:
    if values.dtype.is_float():
        first = values[0]
        return (first is None or first % 1 == 0) and bool((values % 1 == 0).all())
    return values.dtype.is_integer() or values.dtype in (pl.String, pl.Categorical, pl.Enum)


def _likeness(codes: np.ndarray, target: np.ndarray, classify: bool, is_measure: bool) -> float:
    """How much closer the targets of one group are than those of different groups, as a share of all variation.

    For a number that the model may use, the different groups are the neighbouring values: a smooth effect is no group.
    """
    sizes, total, within, neighbours = np.bincount(codes), 0.0, 0.0, 0.0
    commonest = np.argsort(-np.bincount(target))[:10] if classify else ()
    for values in [(target == label).astype(float) for label in commonest] or [target]:
        means = np.bincount(codes, values) / sizes
        spreads = np.bincount(codes, (values - means[codes]) ** 2) / sizes
        total += values.var()
        within += spreads @ sizes / (len(codes) - len(sizes))
        steps = (np.diff(means) ** 2 + spreads[1:] + spreads[:-1]) / 2
        neighbours += np.average(steps, weights=np.minimum(sizes[1:], sizes[:-1]))
    by_chance, has_company = 2 / np.sqrt(len(codes) - len(sizes)), (sizes[codes] > 1).mean()
    return float((((neighbours if is_measure else total) - within) / total - by_chance) * has_company)


def _has_attributes(columns: Columns, column: int, codes: np.ndarray) -> bool:
    """Whether another column is constant within each group, as age is within a subject, and is no mere renaming."""
    order = np.argsort(codes, kind="stable")
    same_group = np.diff(codes[order]) == 0
    for other in range(min(columns.n_columns, 2 * MOST_SCREENED)):
        values = as_codes(columns, other)
        counts = np.bincount(values)
        varies = counts.max() < 0.9 * len(values) and len(counts) != codes.max() + 1
        if other != column and varies and (np.diff(values[order])[same_group] == 0).mean() > 0.995:
            return True
    return False


def _is_sorted(times: np.ndarray) -> bool:
    """In order one way or the other, but for a few jumps back, as when each shop's days follow the last shop's."""
    steps = np.diff(times)
    return bool(abs(np.sign(steps[steps != 0]).mean()) >= 0.8)


def _is_calendar(times: np.ndarray) -> bool:
    """Evenly spaced, with as many rows at each time: a series, in whatever order it was saved."""
    distinct, counts = np.unique(times, return_counts=True)
    steps = np.diff(distinct)
    evenly_spaced = (np.abs(steps / np.median(steps) - 1) < 0.15).mean() >= 0.75
    return bool(evenly_spaced and (counts == np.median(counts)).mean() >= 0.8)


def _drifts(y: np.ndarray, classify: bool) -> bool:
    """Whether consecutive rows have like targets, in a file that was not simply sorted by the target."""
    if classify:
        classes = np.unique(y, return_inverse=True)[1]
        changes = np.count_nonzero(np.diff(classes))
        by_chance = len(y) * (1 - ((np.bincount(classes) / len(y)) ** 2).sum())
        return bool(3 * classes.max() < changes < (1 - DRIFT) * by_chance)
    ranks = rankdata(y)
    is_sorted = abs(np.sign(np.diff(ranks)).sum()) == np.count_nonzero(np.diff(ranks))
    return bool(not is_sorted and np.diff(ranks).var() < (1 - DRIFT) * 2 * ranks.var())
