"""The suspects go to trial, the likeliest first, each against the split that those before it have left."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import chain, islice

import numpy as np
import polars as pl

from fewer.assess.splits.crossed import groupings_of, keeping_together
from fewer.assess.splits.groupings import MOST, combined, effective_count, is_same, likeness, merged, renumbered
from fewer.assess.splits.keys import is_given_away, key_suspects, only_labels
from fewer.assess.splits.lookalikes import lookalike_suspects
from fewer.assess.splits.suspects import Clarity, Suspect
from fewer.assess.splits.times import time_suspects
from fewer.assess.splits.trial import Gap, Trial
from fewer.data.split import Split

MOST_TRIALS = 2
"""For each of dates, columns, and groups that no one column names."""


@dataclass
class Inquiry:
    trial: Trial
    source: pl.DataFrame
    """Every column but the target, those set aside too."""
    target: np.ndarray
    """Class codes, or ranks as floats."""
    split: Split
    """It grows stricter with each of `related`."""
    related: list[Gap] = field(default_factory=list)
    drift: Gap | None = None
    doubts: list[Gap] = field(default_factory=list)
    """Large gaps that only the user can judge."""
    _categories: dict[str, float] = field(default_factory=dict)
    """Columns whose levels simply recur, with the number of levels."""

    def try_times(self) -> None:
        for suspect in islice(time_suspects(self.source, self.trial.X, self.target, self.trial.seed), MOST_TRIALS):
            own = [name for name in self.trial.X.columns if name == suspect.column]
            if gap := self.trial.gap(suspect, Split(), Split(times=suspect.codes), own):
                if suspect.may_govern:
                    self.drift = gap
                    return
                self.doubts.append(gap)

    def try_groups(self) -> None:
        suspects = chain(
            key_suspects(self.source), lookalike_suspects(self.trial.X, self.trial.target.n_classes, self.trial.seed)
        )
        alike = {
            suspect: promise for suspect in suspects if (promise := self._promise(suspect)) >= suspect.least_likeness
        }
        tried: list[Suspect] = []
        for suspect in sorted(alike, key=lambda suspect: (*_precedence(suspect), alike[suspect]), reverse=True):
            is_spent = sum(bool(other.column) == bool(suspect.column) for other in tried) >= MOST_TRIALS
            if is_spent or any(is_same(suspect.codes, other.codes) for other in tried):
                continue
            if not self.related or self._promise(suspect) >= suspect.least_likeness:
                tried.append(suspect)
                self._try(suspect, alike)

    def _promise(self, suspect: Suspect) -> float:
        """How alike the suspect's groups are in the target, counting rows that stay together anyway as one."""
        codes, rows = suspect.codes, suspect.rows
        for groups in groupings_of(self.split):
            rows = rows[np.unique(combined(codes[rows], groups[rows]), return_index=True)[1]]
        # If the model may not use the number, it cannot bridge the way from one value to the next.
        is_measure = suspect.is_measure and suspect.column in self.trial.X.columns
        return likeness(renumbered(codes[rows]), self.target[rows], is_measure=is_measure)

    def _try(self, suspect: Suspect, suspects: Iterable[Suspect]) -> None:
        if (strict := keeping_together(self.split, suspect.codes)) is None:
            return
        own, rng = self._own_columns(suspect), np.random.default_rng(self.trial.seed)
        # Groups that are hardly finer than a category's levels would only show that category's gap again.
        count = effective_count(suspect.codes[suspect.rows])
        without = {name for name, levels in self._categories.items() if count < 2 * levels} - own
        if suspect.column and is_given_away(suspect.codes, self.trial.X.drop(own | without), rng):
            suspect = replace(suspect, is_key=True, evidence=max(suspect.evidence, Clarity.PLAIN))
        if not (gap := self.trial.gap(suspect, self.split, strict, own, without)):
            return
        if suspect.may_govern and (suspect.is_key or not own):
            self.related.append(gap)
            self.split = keeping_together(self.split, _completed(suspect, suspects)) or strict
        else:
            self.doubts.append(gap)
            self._categories |= dict.fromkeys(own, count)

    def _own_columns(self, suspect: Suspect) -> set[str]:
        """The suspect's column among the candidates, and any column that only renames it."""
        if suspect.column is None:
            return set()
        cells, X = self.source[suspect.column], self.trial.X
        count = cells.n_unique()
        alike = (other for other in X if other.name != cells.name and other.n_unique() == count and only_labels(other))
        renamings = {other.name for other in alike if pl.DataFrame([cells, other]).n_unique() == count}
        return renamings | ({cells.name} & set(X.columns))


def _completed(convicted: Suspect, suspects: Iterable[Suspect]) -> np.ndarray:
    """Each way of finding relatives with no key misses some, so those that find much the same groups are pooled."""
    codes = convicted.preview.all_codes() if convicted.preview else convicted.codes
    fewest = MOST * effective_count(codes)
    for other in () if convicted.is_label else suspects:
        if effective_count(pooled := merged(codes, other.codes)) >= fewest:
            codes = pooled
    return codes


def _precedence(suspect: Suspect) -> tuple[int, ...]:
    """A key explains a grouping best. A category comes next, so that it is not taken for relatives with no key."""
    may_be_category = suspect.column is not None and not suspect.is_key
    return suspect.may_govern, suspect.is_label and suspect.is_key, may_be_category, suspect.weight
