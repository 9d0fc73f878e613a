"""What a fitter hands back, and how its work is abandoned."""

from typing import Literal, NamedTuple

import numpy as np

ImportanceKind = Literal["model", "permutation", "distinct"]
"""A fitter measures "distinct" as it does "permutation". They differ in how an elimination uses the figures."""


class Stopped(Exception):
    """The work was abandoned: a budget ran out, or somebody asked."""

    def __init__(self, reason: Literal["patience", "max_evaluations", "max_time", "callback"]) -> None:
        super().__init__(reason)
        self.reason = reason


def describe(error: Exception) -> str:
    """An exception on one line."""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"


class Scores(NamedTuple):
    values: np.ndarray
    """[subset, fold], NaN where the model or the scorer failed."""
    errors: dict[int, str]
    """The first cause for each row that failed."""


class Importances(NamedTuple):
    """One entry per unit of the subset, in ascending order of unit. Higher is more important.

    A unit that makes the model fail has -inf.
    """

    real: np.ndarray
    shadow: np.ndarray | None = None
    """Those of the shuffled copies, when they were asked for."""
    error: str = ""


class Step(NamedTuple):
    """One fit of an elimination."""

    score: float
    importances: np.ndarray
    error: str = ""


class Path(NamedTuple):
    """One elimination, on one fold or on all rows."""

    scores: np.ndarray
    """The held-out score at each size: NaN on all rows, and where the model failed."""
    lifetimes: np.ndarray
    """For each unit of the start, in ascending order: at how many of the sizes it was present."""
    error: str = ""
