"""The one step of a deployed model that needs this library. Saved models name it, so it must stay where it is."""

from typing import Any

import numpy as np

from fewer.data.columns import Columns, Holds
from fewer.data.encoding import Measured


def date_parts(X: Any, *, timed: bool, marks_gaps: bool) -> np.ndarray:
    """A frame's one column of dates as days since 1970, month, weekday and, if it is `timed`, hour."""
    holds = Holds.TIMESTAMPS if timed else Holds.DATES
    return Measured(holds, marks_gaps).of(Columns(X, np.array([holds])), 0)
