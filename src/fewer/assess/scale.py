"""A metric as people read it: `rmse` of 3.2, where the scorer says `neg_root_mean_squared_error` of -3.2."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewer.assess.findings import Interval
from fewer.display import wording
from fewer.metrics.table import Metric


def measured(value: float | None) -> float | None:
    return float(value) + 0.0 if value is not None and math.isfinite(value) else None


@dataclass(frozen=True)
class Scale:
    name: str
    higher_is_better: bool

    @classmethod
    def of(cls, metric: Metric) -> Self:
        return cls(metric.shown, metric.sign > 0)

    def shown(self, score: float | None) -> float | None:
        return None if score is None else measured(score if self.higher_is_better else -score)

    def mean(self, scores: np.ndarray) -> float | None:
        return self.shown(scores.mean()) if len(scores) else None

    def around(self, scores: Interval | None) -> Interval | None:
        if scores is None or self.higher_is_better:
            return scores
        return Interval(-scores.mean, -scores.high, -scores.low)

    def spelt(self, score: float, like: float | None = None) -> str:
        """As text, to the precision that suits a score of the size of `like`."""
        return wording.score(self.shown(score), like)

    @property
    def label(self) -> str:
        return wording.metric_label(self.name)
