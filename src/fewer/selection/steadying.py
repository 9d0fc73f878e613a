"""Targets on which a few rows would decide the usual metric, and what is scored in its place."""

import numpy as np

from fewer.data.target import Target
from fewer.metrics.table import Metric

REACH = 1.5
"""The caps lie this many widths of the middle 80% beyond it, which is five deviations out for a bell curve."""
MOST_KEPT = 0.6
"""Capping is worth a change of metric if it leaves no more than this share of the variance."""
FEW_DECIDE = 50
"""The variance rests on few rows if it is spread no wider than over this many equal ones."""
MANY_CLASSES = 4
ENOUGH_ROWS = 1_000
"""A probability of 0 adds 36 to the summed log loss, which is lost only among many rows."""


def caps_of(y: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(y, 0.1, method="higher"), np.quantile(y, 0.9, method="lower")
    if low >= high and len(others := y[y != high]):  # mostly one value, such as no claim: the others give the width
        low, high = (
            min(low, np.quantile(others, 0.1, method="higher")),
            max(high, np.quantile(others, 0.9, method="lower")),
        )
    return float(low - REACH * (high - low)), float(high + REACH * (high - low))


def capped(target: Target) -> Target:
    return Target.of(np.clip(target.numbers, *caps_of(target.numbers)), target.task, target.series)


def rests_on_few_rows(target: Target) -> bool:
    """Whether a squared error would mostly measure a wild value or the end of a long tail."""
    if target.task != "regression" or not target.is_vector:
        return False
    y = target.numbers
    if not (largest := np.abs(y - y.mean()).max()):
        return False
    squares = np.square((y - y.mean()) / largest)
    if squares.sum() ** 2 > FEW_DECIDE * np.square(squares).sum():
        return False
    return bool(0 < (np.clip(y, *caps_of(y)) / largest).var() <= MOST_KEPT * squares.mean())


def has_thin_classes(target: Target) -> bool:
    """Whether a log loss would mostly count the rows whose class was given no chance."""
    return target.n_classes >= MANY_CLASSES and len(target) < ENOUGH_ROWS


def notes_on(target: Target, metric: Metric, *, is_default: bool) -> list[str]:
    """What the user should know about this metric on this target, which is not capped yet."""
    if is_default and metric.name == "neg_brier_score":
        return [
            f"The metric is the Brier score: with {target.n_classes} classes in {len(target):,} rows, a few "
            "probabilities of 0 would decide a log loss. --metric log_loss overrides this."
        ]
    if not (metric.caps or (metric.guess == "mean" and rests_on_few_rows(target))):
        return []
    y = target.numbers
    low, high = caps_of(y)
    if not (count := int(((y < low) | (y > high)).sum())):
        return []
    wildest = y[np.abs(y - np.median(y)).argmax()]
    far = f"{count:,} far value{'s' * (count > 1)} ({'up to ' * (count > 1)}{wildest:.10g})"
    if not metric.caps:
        return [f"The target's {far} can decide {metric.label} and the ranking; --metric capped_rmse is steadier."]
    limits = [
        f"{side} {cap:.4g}"
        for side, cap, bites in [("at least", low, y.min() < low), ("at most", high, y.max() > high)]
        if bites
    ]
    return [
        f"The target is held to {' and '.join(limits)} for ranking, fitting and scoring, so that its {far} cannot "
        "decide them. Cap it likewise if you fit the pipeline yourself; --metric rmse takes it as it is."
    ]
