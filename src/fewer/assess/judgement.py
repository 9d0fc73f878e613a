"""Held-out scores and their verdict, whether they come from outer folds or from one test set."""

from abc import ABC, abstractmethod

import numpy as np

from fewer.assess.figures import Interval
from fewer.assess.findings import HeldOutScores, Verdict
from fewer.assess.study import Study

PLAIN_SHARE = 0.15
"""Removing this share of the baseline's error is a signal, however much the folds differ."""
SLIGHT_LOSS, NOTABLE_LOSS = 0.03, 0.15
"""As shares of what the columns gain over none."""
MORE_ERROR = 0.25
"""Between those two, a loss is large if it adds this share to the gap from a perfect score."""


class Judgement(ABC):
    """Of "baseline", "all" and "selected", and where they apply "tuned", "kept" and "last". Higher is better."""

    study: Study

    @property
    @abstractmethod
    def finished(self) -> bool: ...

    @property
    @abstractmethod
    def independent(self) -> int:
        """How many rows or groups were scored."""

    @abstractmethod
    def scores(self, which: str) -> np.ndarray:
        """One for each fold or test set; none if it was not measured."""

    @abstractmethod
    def lead(self, which: str, over: str | None, confidence: float = 0.95) -> Interval | None:
        """Around one model's score, or around its gain over another."""

    def interval(self, less: str | None = None) -> Interval | None:
        """The selection's."""
        return self.lead("selected", less)

    def means(self) -> HeldOutScores:
        return HeldOutScores(*(self.study.scale.mean(self.scores(which)) for which in ("baseline", "all", "selected")))

    def spread(self, which: str) -> float | None:
        scores = self.scores(which)
        return float(scores.std(ddof=1)) if len(scores) > 1 and np.isfinite(scores).all() else None

    @property
    def verdict(self) -> Verdict | None:
        if (gain := self.interval("all")) is None:
            return None
        if not self._has_signal:
            return "no signal"
        if gain.low > 0 or gain.high < 0:
            return "better" if gain.low > 0 else "worse"
        return "unclear" if -gain.low > self.large_loss else "same"

    @property
    def large_loss(self) -> float:
        """No loss that the user has allowed is large."""
        scale, best = self.study.scale, max(self.scores(which).mean() for which in ("all", "selected"))
        lead = best - self.scores("baseline").mean()
        shortfall = scale.perfect - best
        large = np.clip(MORE_ERROR * shortfall, SLIGHT_LOSS * lead, NOTABLE_LOSS * lead)
        return max(float(large), self.study.options.max_loss or 0)

    @property
    def _has_signal(self) -> bool:
        plain_lead = np.inf
        if not self.study.scale.higher_is_better:
            # On n independent rows, luck removes a share of an error of the order of 1/n.
            plain_lead = max(PLAIN_SHARE, 6 / self.independent) * abs(self.scores("baseline").mean())
        # Only a lead over the baseline matters, so the tests are one-sided. Two related ones at 3% err 5% of the time.
        leads = (self.lead(which, "baseline", confidence=0.94) for which in ("all", "selected"))
        return any(lead and (lead.low > 0 or lead.mean > plain_lead) for lead in leads)
