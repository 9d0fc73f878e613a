"""Whether a stricter split scores much worse than shuffled folds do, judged by a small forest on a sample."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from fewer.assess.baseline import baseline_scores
from fewer.assess.findings import SplitKind
from fewer.assess.scale import Scale
from fewer.assess.splits.suspects import Suspect
from fewer.data.problem import Problem
from fewer.data.split import Fold, Split
from fewer.data.target import Target
from fewer.data.task import Task
from fewer.engine.threads import Threads
from fewer.errors import InputError
from fewer.metrics.scoring import metric_for
from fewer.models.fitter import Fitter
from fewer.selection.defaults import default_scoring
from fewer.selection.posing import pose

TREES = 25
FEWEST_TRIED = 6
"""Columns at each split of a tree."""
SHUFFLES_IN_TIME = 8
STANDARD_ERRORS = 2
ROWS = 3_000
GROUPS = 600
LARGE_RATIO = 1.2
"""Of the strict split's error to that of shuffled folds."""
LARGE_SHARE = {"group": 0.05, "time": 0.1}
"""The gap as a share of the error with no columns: near a perfect score a ratio alone means little.

It is higher in time, where all later rows fall in the last leaves of any column that grows, and share their luck.
"""


@dataclass(frozen=True)
class Gap:
    suspect: Suspect
    ratio: float
    scale: Scale
    shuffled: float
    strict: float


def large_gap(
    suspect: Suspect, X: pl.DataFrame, y: np.ndarray, task: Task, scoring: Any, seed: int, threads: int
) -> Gap | None:
    """Judged by a metric of our own, whose ratios we know how to read. The figures are in `scoring`."""
    classify = task == "classification"
    rows = _rows(suspect, Target.of(y, task), seed)
    X, y = X[rows], y[rows]
    layout = Split(groups=suspect.codes) if suspect.kind == "group" else Split(times=suspect.codes)
    # Free to memorise, as the model on a few chosen columns will be.
    share = min(1.0, max(FEWEST_TRIED, X.width**0.5) / X.width)
    forest = (RandomForestClassifier if classify else RandomForestRegressor)(TREES, max_features=share)
    # A small forest gives some rows a probability of zero, and a log loss would be a count of those.
    judge = "accuracy" if classify and len(np.unique(y)) > 2 else None
    try:
        problem = pose(forest, X, y, scoring=judge, cv=layout.take(rows), seed=seed)
    except InputError:  # too few rows of a class for such a split
        return None
    perfect = 1.0 if classify else 0.0
    baseline = baseline_scores(replace(problem, folds=_shuffled_folds(problem, 1)))
    if not np.isfinite(baseline).any():
        return None
    least_gap = LARGE_SHARE[suspect.kind] * (perfect - np.nanmean(baseline))
    # One shuffle clears most suspects. In time the shuffles alone measure chance, so it takes more to convict.
    for shuffles in (1, SHUFFLES_IN_TIME) if suspect.kind == "time" else (1,):
        scores = _scores(problem, suspect, shuffles, threads)
        if not _is_large(perfect - scores, least_gap):
            return None
    errors = perfect - scores
    if errors[0].mean() - errors[1:].mean() < _by_chance(errors, suspect.kind):
        return None
    if judge or scoring is not None:
        target = problem.target
        asked = scoring or default_scoring(forest, target)
        problem = replace(
            problem, metric=metric_for(asked, forest, target.n_classes, is_vector=True, is_weighted=False)
        )
        scores = _scores(problem, suspect, 1, threads)
    if not scores.size:
        return None
    ratio = errors[0].mean() / max(errors[1:].mean(), 1e-12)
    return Gap(suspect, float(ratio), Scale.of(problem.metric), float(scores[1:].mean()), float(scores[0].mean()))


def _scores(problem: Problem, suspect: Suspect, shuffles: int, threads: int) -> np.ndarray:
    """[round, fold], for the folds that have all their scores.

    The first round is the strict split. The others are the same folds on shuffled rows, so that they train on as many.
    """
    folds = [*problem.folds, *_shuffled_folds(problem, shuffles)]
    fitter = Fitter(replace(problem, folds=folds), "auto", Threads(threads))
    everything, numbers = frozenset(range(len(problem.units))), range(len(folds))
    own_column = problem.units.subset([name for name in problem.columns.names or () if name == suspect.column])
    without = everything - own_column or everything
    # A forest overfits an irrelevant date at the end of its range, so the strict split may do without the date.
    choices = {everything, without} if suspect.kind == "time" else {without if suspect.is_label else everything}
    tried = fitter.score(sorted(choices, key=len), list(numbers[: len(problem.folds)])).values
    strict = tried[np.nansum(tried, axis=1).argmax()]
    shuffled = fitter.score([everything], list(numbers[len(problem.folds) :])).values.reshape(shuffles, -1)
    scores = np.vstack([strict, shuffled])
    return scores[:, np.isfinite(scores).all(axis=0)]


def _is_large(errors: np.ndarray, least_gap: float) -> bool:
    if errors.shape[1] < 2:
        return False
    strict, shuffled = errors[0].mean(), errors[1:].mean()
    return bool(strict >= LARGE_RATIO * shuffled and strict - shuffled >= least_gap)


def _by_chance(errors: np.ndarray, kind: SplitKind) -> float:
    """The widest gap that luck in the folds gives, from the errors by [round, fold]."""
    strict, shuffled = errors[0], errors[1:]
    # Drift comes in bursts, so the spread among later blocks is part of the effect and no measure of chance.
    spread = shuffled if kind == "time" else strict
    return STANDARD_ERRORS * np.sqrt(spread.var(ddof=1) / strict.size + shuffled.var(ddof=1) / shuffled.size)


def _shuffled_folds(problem: Problem, shuffles: int) -> list[Fold]:
    """The folds again with other rows in their places. Each place keeps its class, and so each fold its shares."""
    y, rng, folds = problem.target.numbers, np.random.default_rng(problem.seed), []
    strata = y if problem.target.n_classes else np.zeros(len(y))
    for _ in range(shuffles):
        moved = np.empty(len(y), np.intp)
        moved[np.argsort(strata, kind="stable")] = np.lexsort((rng.random(len(y)), strata))
        folds += [Fold(moved[train], moved[test]) for train, test in problem.folds]
    return folds


def _rows(suspect: Suspect, y: Target, seed: int) -> np.ndarray:
    """Groups are drawn before rows: a plain sample of a tall table would leave each small group one row."""
    rows = np.arange(len(y))
    if suspect.kind == "group" and len(y) > ROWS:
        groups = np.random.default_rng(seed).permutation(np.unique(suspect.codes))
        rows = np.flatnonzero(np.isin(suspect.codes, groups[: max(GROUPS, len(groups) * ROWS // len(y))]))
    return rows[y.take(rows).sample(ROWS, seed, per_class=100)]
