"""Whether a target holds classes or quantities."""

from numbers import Number
from typing import Any, Literal

import numpy as np

from fewer.errors import InputError

Task = Literal["classification", "regression"]

ALWAYS_CLASSES = 5
"""Up to this many distinct whole numbers are classes, whatever they are."""
MOST_CLASS_CODES = 50


def infer_task(y: Any, task: str = "auto") -> Task:
    """The task for a one-dimensional target: `task` itself unless that is "auto"."""
    if task == "classification" or task == "regression":
        return task
    if task != "auto":
        raise InputError(f"Unknown task {task!r}: use 'auto', 'classification' or 'regression'.")
    if str(getattr(y, "dtype", "")).lower().startswith(("categor", "enum")):
        return "classification"
    values = np.asarray(y).ravel()
    if values.dtype == object and all(isinstance(value, Number) for value in values):
        values = values.astype(float)
    if values.dtype.kind not in "iuf":
        return "classification"
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    return "classification" if _are_classes(distinct, counts) else "regression"


def _are_classes(distinct: np.ndarray, counts: np.ndarray) -> bool:
    if np.any(distinct != np.round(distinct)):
        return False
    if len(distinct) <= 2:
        return True
    if counts.mean() < 2:
        return False
    if len(distinct) <= ALWAYS_CLASSES:
        return True
    numbered_from_the_start = distinct[0] in (0, 1) and distinct[-1] <= min(1.5 * len(distinct), MOST_CLASS_CODES)
    # A quantity often piles up at zero, which says nothing of its shape.
    return bool(numbered_from_the_start and counts.mean() >= 5 and not _is_one_hill(counts[distinct != 0]))


def _is_one_hill(counts: np.ndarray) -> bool:
    """Grades and tallies thin out away from one peak; the sizes of numbered classes are even or erratic."""
    rim = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    valleys = (rim > 2 * counts) & (np.sqrt(rim) - np.sqrt(counts) > 2)  # deep, and beyond sampling noise
    return bool(counts.max() > 4 * counts.min() and not valleys.any())
