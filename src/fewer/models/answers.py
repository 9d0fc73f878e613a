"""What a fitter hands back."""

from typing import Literal, NamedTuple

import numpy as np

ImportanceKind = Literal["model", "gain", "permutation"]
"""Only a booster's "gain" can differ from its "model" importances."""


class Scores(NamedTuple):
    values: np.ndarray
    """[subset, fold], NaN where the model or the scorer failed."""
    errors: dict[int, str]
    """The first cause for each row that failed."""


class Importances(NamedTuple):
    """One entry per unit of the subset, in ascending order of unit. One that makes the model fail has -inf."""

    real: np.ndarray
    shadow: np.ndarray
    """Those of the shuffled copies; empty unless they were asked for."""
    error: str = ""


class Told(NamedTuple):
    """One fit's predictions for a fold's held-out rows."""

    values: np.ndarray
    """Empty if the model failed."""


class Step(NamedTuple):
    """One fit on one fold."""

    score: float
    importances: np.ndarray
    error: str = ""
