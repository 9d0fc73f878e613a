"""Cross-validated scores of subsets that the user names."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from fewer.data.seeding import seed_from
from fewer.errors import InputError
from fewer.running.budget import Budget
from fewer.running.work import Work
from fewer.running.workers import Workers
from fewer.selection.posing import pose


def score_subsets(
    estimator: Any,
    X: Any,
    y: Any,
    subsets: Iterable[Iterable[Any]],
    *,
    cv: Any = 5,
    scoring: Any = None,
    engine: str = "auto",
    n_jobs: int | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    feature_groups: Any = None,
    task: str = "auto",
    random_state: Any = None,
) -> np.ndarray:
    """Score each subset on the same folds, and return the scores as [subset, fold].

    A subset is a sequence of column names or positions; a column brings the rest of its group with it. A fit that
    fails leaves NaN, with one warning. The other parameters are those of `Selector` and its `fit`.
    """
    problem = pose(
        estimator,
        X,
        y,
        task=task,
        scoring=scoring,
        cv=cv,
        groups=groups,
        sample_weight=sample_weight,
        feature_groups=feature_groups,
        seed=seed_from(random_state),
        steadies=False,  # bare scores could not say that the metric is another
    )
    units = [problem.units.subset(subset) for subset in subsets]
    if not all(units):
        raise InputError("A subset is empty; give each at least one column.")
    with Workers(n_jobs) as workers, (fitter := workers.fitter(problem, engine)).in_use():
        scores, errors = Work(fitter, workers, None, Budget()).all_scores(units, range(len(problem.folds)), None)
    if errors and np.isnan(scores).all():
        raise InputError(
            f"No subset could be scored with the scorer '{problem.metric}'. The first cause: {errors[min(errors)]}"
        )
    if errors:
        warnings.warn(
            f"{len(errors):,} of {len(units):,} subsets failed. The first cause: {errors[min(errors)]}",
            FitFailedWarning,
            stacklevel=2,
        )
    return scores
