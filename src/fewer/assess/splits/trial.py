"""Whether a stricter split scores much worse than the present one, judged by a small forest on a sample."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from fewer.assess.baseline import baseline_scores
from fewer.assess.scale import Scale
from fewer.assess.splits.crossed import CrossedSplit
from fewer.assess.splits.groupings import renumbered, without_outsize
from fewer.assess.splits.layout import Layout
from fewer.assess.splits.suspects import Evidence, Suspect
from fewer.data.problem import Fold, Problem
from fewer.data.sampling import sample_rows
from fewer.errors import InputError
from fewer.metrics.scoring import metric_for
from fewer.models.fitter import Fitter
from fewer.selection.defaults import default_scoring
from fewer.selection.posing import pose

TREES = 25
FEWEST_TRIED = 6
"""Columns at each split of a tree."""
ROWS = 2_000
GROUPS = 400
MOST_REPEATS = 3
LARGE_RATIO = 0.2
"""The gap as a share of the present split's error."""
LARGE_SHARE = 0.1
"""The gap as a share of the error with no columns: near a perfect score a ratio alone means little."""


@dataclass(frozen=True)
class Gap:
    suspect: Suspect
    ratio: float
    scale: Scale
    loose: float
    strict: float


@dataclass(frozen=True)
class Trial:
    """It judges by a metric of our own, whose ratios we know how to read. The figures are in `scoring`."""

    X: pl.DataFrame
    y: np.ndarray
    classify: bool
    scoring: Any
    seed: int
    threads: int

    def gap(
        self, suspect: Suspect, loose: Layout, strict: Layout, without: Collection[str] = (), own: Collection[str] = ()
    ) -> Gap | None:
        """The gap, if it is large. Neither split may use the columns `without`; `own` are the suspect's own."""
        rows = self._rows(suspect)
        X, y = self.X[rows].drop(without), self.y[rows]
        if not X.width:
            return None
        # Free to memorise, as the model on a few chosen columns will be.
        share = min(1.0, max(FEWEST_TRIED, X.width**0.5) / X.width)
        forest = (RandomForestClassifier if self.classify else RandomForestRegressor)(TREES, max_features=share)
        # A small forest gives some rows a probability of zero, and a log loss would be a count of those.
        judge = "accuracy" if self.classify and len(np.unique(y)) > 2 else None
        # The trial's folds are its own, however many the user asked for.
        repeats = _repeats(len(rows)) if isinstance(strict, CrossedSplit) else 1
        loose, strict = (replace(split.take(rows), count=None, repeats=repeats) for split in (loose, strict))
        try:
            folds = strict.folds(y, self.classify, self.seed)
            loose_folds = self._loose_folds(suspect, loose, y, folds)
            problem = pose(forest, X, y, scoring=judge, cv=folds, seed=self.seed)
        except InputError:  # too few rows of a class for such a split
            return None
        everything, perfect = frozenset(range(len(problem.units))), float(self.classify)
        # A date or a label leaves the candidates when it governs the split.
        others = everything - problem.units.subset(list(own)) or everything
        usable = others if suspect.is_label or (suspect.kind == "time" and suspect.may_govern) else everything
        scores = self._score(problem, everything, loose_folds), self._score(problem, usable, folds)
        loose_error, strict_error = (perfect - score for score in scores)
        gap, bar = strict_error - loose_error, 1 - suspect.evidence / Evidence.NAMED
        if not gap > bar * LARGE_RATIO * loose_error:
            return None
        if not gap > bar * LARGE_SHARE * (perfect - np.nanmean(baseline_scores(replace(problem, folds=loose_folds)))):
            return None
        if judge or self.scoring is not None:
            problem = replace(problem, metric=Metric.of(self.scoring or default_scoring(forest, y), forest, y))
            scores = self._score(problem, everything, loose_folds), self._score(problem, usable, folds)
        ratio = strict_error / max(loose_error, np.finfo(float).eps)
        return Gap(suspect, ratio, Scale.of(problem.metric), *scores) if np.isfinite(scores).all() else None

    def _score(self, problem: Problem, subset: frozenset[int], folds: list[Fold]) -> float:
        """The mean over the folds that can be scored, if there are two."""
        fitter = choose_fitter(replace(problem, folds=folds), "auto", self.threads)
        scores = fitter.score([subset], list(range(len(folds)))).values
        return float(np.nanmean(scores)) if np.isfinite(scores).sum() > 1 else np.nan

    def _loose_folds(self, suspect: Suspect, loose: Layout, y: np.ndarray, strict: list[Fold]) -> list[Fold]:
        """Folds that ignore the suspect, and train on as many rows as those that heed it."""
        rng, folds = np.random.default_rng(self.seed), []
        if suspect.kind == "time":
            # Other rows take the places, each of which keeps its class.
            strata = np.unique(y, return_inverse=True)[1] * self.classify
            for _ in range(_repeats(len(y))):
                moved = np.empty(len(y), np.intp)
                moved[np.argsort(strata, kind="stable")] = np.lexsort((rng.random(len(y)), strata))
                folds += [Fold(moved[train], moved[test]) for train, test in strict]
            return folds
        for train, test in loose.folds(y, self.classify, self.seed):
            # Where rows sit out, few are tested, and it takes the same rows on both sides to see a gap.
            inner = [fold for fold in strict if np.isin(fold.test, test).all()]
            folds += [Fold(np.sort(rng.permutation(train)[: len(each.train)]), each.test) for each in inner] or [
                Fold(train, test)
            ]
        return folds

    def _rows(self, suspect: Suspect) -> np.ndarray:
        """Groups are drawn before rows: a plain sample of a tall table would leave each small group one row."""
        rows, rng = suspect.rows, np.random.default_rng(self.seed)
        if suspect.kind == "group":
            codes = renumbered(suspect.codes[rows])
            usual, drawn = without_outsize(codes, rng), rng.permutation(codes.max() + 1)
            rows = rows[usual[drawn[codes[usual]] < max(GROUPS, len(drawn) * ROWS // len(usual))]]
        return rows[sample_rows(self.y[rows], self.classify, ROWS, self.seed, per_class=100)]


def _repeats(n_rows: int) -> int:
    """For a split that tests only some of the rows."""
    return int(np.clip(ROWS // n_rows, 1, MOST_REPEATS))
