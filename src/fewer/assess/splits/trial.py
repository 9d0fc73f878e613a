"""Whether a stricter split scores much worse than shuffled folds do, judged by a small forest on a sample."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from fewer.assess.scale import Scale
from fewer.assess.splits.layout import Layout
from fewer.assess.splits.suspects import Suspect
from fewer.errors import InputError
from fewer.scoring.engines import choose_fitter
from fewer.scoring.fitter import Fitter
from fewer.scoring.metric import Metric
from fewer.scoring.problem import Fold, Problem
from fewer.scoring.sampling import sample_rows
from fewer.selectors.posing import pose

TREES = 25
FEWEST_TRIED = 6
ROWS = 3_000
GROUPS = 600
LARGE_RATIO = 1.2
"""Of the strict split's error to that of shuffled folds."""
LARGE_SHARE = 0.05
"""The gap as a share of the error with no columns: near a perfect score a ratio alone means little."""


@dataclass(frozen=True)
class Gap:
    suspect: Suspect
    ratio: float
    scale: Scale
    shuffled: float
    strict: float


def baseline_scores(problem: Problem) -> np.ndarray:
    """For each fold, the score of the best guess that uses no column."""
    typical = "median" if "absolute" in str(problem.metric) else "mean"
    guess = DummyClassifier() if problem.task == "classification" else DummyRegressor(strategy=typical)
    fitter = Fitter(replace(problem, estimator=guess, encodes=False))
    return np.array([fitter.score([frozenset({0})], [fold]).values[0, 0] for fold in range(len(problem.folds))])


def large_gap(
    suspect: Suspect, X: pl.DataFrame, y: np.ndarray, task: str, scoring: Any, seed: int, threads: int
) -> Gap | None:
    """Judged by our own metric for the task, whose ratios we know how to read. The figures are in `scoring`."""
    classify, rng = task == "classification", np.random.default_rng(seed)
    rows = _rows(suspect, y, classify, seed)
    X, y = X[rows], y[rows]
    strict = Layout(groups=suspect.codes) if suspect.kind == "group" else Layout(times=suspect.codes)
    # Free to memorise, as the model on a few chosen columns will be.
    share = min(1.0, max(FEWEST_TRIED, X.width**0.5) / X.width)
    forest = (RandomForestClassifier if classify else RandomForestRegressor)(TREES, max_features=share)
    try:
        folds = strict.take(rows).folds(y, classify, seed)
        # The same folds on shuffled rows, so that both sides train on as many.
        moved = _shuffled(y, classify, rng)
        problem = pose(
            forest, X, y, cv=[*folds, *(Fold(moved[train], moved[test]) for train, test in folds)], seed=seed
        )
    except InputError:  # too few rows of a class for such a split
        return None
    unusable = [name for name in X.columns if suspect.is_label and name == suspect.column]
    perfect = 1.0 if problem.metric.name == "roc_auc" else 0.0
    scores = _both(problem, unusable, threads)
    errors = perfect - scores
    if errors.shape[1] < 2:
        return None
    strict_error, shuffled_error = errors.mean(axis=1)
    strict_noise, shuffled_noise = errors.std(axis=1, ddof=1) / np.sqrt(errors.shape[1])
    # Drift comes in bursts, so the spread among later blocks is part of the effect and no measure of chance.
    by_chance = (
        3 * np.sqrt(2) * shuffled_noise if suspect.kind == "time" else 2 * np.hypot(strict_noise, shuffled_noise)
    )
    without_columns = perfect - np.nanmean(baseline_scores(problem)[len(folds) :])
    ratio = strict_error / max(shuffled_error, 1e-12)
    if ratio < LARGE_RATIO or strict_error - shuffled_error < max(LARGE_SHARE * without_columns, by_chance):
        return None
    if scoring is not None:
        problem = replace(problem, metric=Metric.of(scoring, forest, y))
        scores = _both(problem, unusable, threads)
    strict_score, shuffled_score = scores.mean(axis=1) if scores.size else (np.nan, np.nan)
    return Gap(suspect, float(ratio), Scale.of(problem.metric), float(shuffled_score), float(strict_score))


def _both(problem: Problem, unusable: list[str], threads: int) -> np.ndarray:
    """[strict or shuffled, fold], for the folds that have both scores."""
    fitter, everything = choose_fitter(problem, "auto", threads), frozenset(range(len(problem.units)))
    strict, shuffled = np.split(np.arange(len(problem.folds)), 2)
    sides = [(everything - problem.units.subset(unusable) or everything, strict), (everything, shuffled)]
    scores = np.vstack([fitter.score([subset], folds.tolist()).values for subset, folds in sides])
    return scores[:, np.isfinite(scores).all(axis=0)]


def _shuffled(y: np.ndarray, classify: bool, rng: np.random.Generator) -> np.ndarray:
    """A permutation of the rows that keeps each position's class, so that a fold's class shares stay as they are."""
    strata = np.unique(y, return_inverse=True)[1] if classify else np.zeros(len(y))
    moved = np.empty(len(y), np.intp)
    moved[np.argsort(strata, kind="stable")] = np.lexsort((rng.random(len(y)), strata))
    return moved


def _rows(suspect: Suspect, y: np.ndarray, classify: bool, seed: int) -> np.ndarray:
    """Groups are drawn before rows: a plain sample of a tall table would leave each small group one row."""
    rows = np.arange(len(y))
    if suspect.kind == "group" and len(y) > ROWS:
        groups = np.random.default_rng(seed).permutation(np.unique(suspect.codes))
        rows = np.flatnonzero(np.isin(suspect.codes, groups[: max(GROUPS, len(groups) * ROWS // len(y))]))
    return rows[sample_rows(y[rows], classify, ROWS, seed, per_class=100)]
