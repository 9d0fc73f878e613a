"""A metric as people read it: `rmse` of 3.2, where the scorer says `neg_root_mean_squared_error` of -3.2."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewer.assess.figures import Interval
from fewer.display import wording
from fewer.metrics.table import Metric

_UNBOUNDED = ("mutual_info_score", "positive_likelihood_ratio")
_MAY_BE_NEGATIVE = ("r2", "d2_", "explained_variance", "adjusted_")


def measured(value: float | None) -> float | None:
    return float(value) + 0.0 if value is not None and math.isfinite(value) else None


def _limits(metric: Metric) -> tuple[float, float]:
    if not metric.is_named:
        return -math.inf, math.inf
    if metric.sign < 0 or metric.name in _UNBOUNDED:
        return 0.0, math.inf
    return -math.inf if metric.name.startswith(_MAY_BE_NEGATIVE) else -1.0 * ("matthews" in metric.name), 1.0


@dataclass(frozen=True)
class Scale:
    name: str
    higher_is_better: bool
    limits: tuple[float, float] = (-math.inf, math.inf)
    """The range of the figure as people read it."""

    @classmethod
    def of(cls, metric: Metric) -> Self:
        return cls(metric.shown, metric.sign > 0, _limits(metric))

    def shown(self, score: float | None) -> float | None:
        return None if score is None else measured(score if self.higher_is_better else -score)

    def mean(self, scores: np.ndarray) -> float | None:
        return self.shown(scores.mean()) if len(scores) else None

    def around(self, scores: Interval | None) -> Interval | None:
        """As people read it, and within what the metric can be."""
        if scores is None:
            return None
        figures = np.array([scores.mean, scores.low, scores.high]) * (1 if self.higher_is_better else -1)
        return Interval(float(figures[0]), *np.sort(figures[1:]).clip(*self.limits).tolist())

    @property
    def perfect(self) -> float:
        """The best possible score, where higher is better; infinite if it is not known."""
        return self.limits[1] if self.higher_is_better else -self.limits[0]

    def spelt(self, score: float, like: float | None = None) -> str:
        """As text, to the precision that suits a score of the size of `like`."""
        return wording.score(self.shown(score), like)

    @property
    def label(self) -> str:
        return wording.metric_label(self.name)
