"""A metric as people read it: `rmse` of 3.2, where the scorer says `neg_root_mean_squared_error` of -3.2."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewer.assess.findings import Interval
from fewer.scoring.metric import SHORT_NAMES, Metric


def measured(value: float | None) -> float | None:
    return float(value) + 0.0 if value is not None and math.isfinite(value) else None


@dataclass(frozen=True)
class Scale:
    name: str
    higher_is_better: bool

    @classmethod
    def of(cls, metric: Metric) -> Self:
        name = str(metric)
        short = {long: short for short, long in SHORT_NAMES.items()}.get(name, name.removeprefix("neg_"))
        return cls(short, not name.startswith("neg_"))

    def shown(self, score: float | None) -> float | None:
        return None if score is None else measured(score if self.higher_is_better else -score)

    def mean(self, scores: np.ndarray) -> float | None:
        return self.shown(scores.mean()) if len(scores) else None

    def around(self, scores: Interval | None) -> Interval | None:
        if scores is None or self.higher_is_better:
            return scores
        return Interval(-scores.mean, -scores.high, -scores.low)

    def spelt(self, score: float) -> str:
        return figure(score if self.higher_is_better else -score)

    @property
    def label(self) -> str:
        acronyms = {"roc_auc": "ROC AUC", "rmse": "RMSE", "mse": "MSE", "mae": "MAE", "r2": "R²", "f1": "F1"}
        return acronyms.get(self.name, self.name.replace("_", " "))


def figure(value: float, digits: int = 3, sign: str = "") -> str:
    return f"{value:{sign},.0f}" if 10 ** (digits - 1) <= abs(value) < 1e12 else f"{value:{sign}z#.{digits}g}"
