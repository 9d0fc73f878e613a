"""Swap single units in and out of the chosen set, by the model's own cross-validation."""

from dataclasses import replace

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.candidate import Candidate
from fewer.evaluation.evaluator import Evaluator
from fewer.evaluation.size_rule import Choice, standard_error

FEWEST_ROWS = 1_000
"""On fewer independent rows or groups, a swap that scores better is as likely luck. One that saves a cost is not."""
BENCH = 10
SECONDS, PRESSED_SECONDS = 0.1, 3.0
"""What it may cost. It gains most where a limit presses on the answer."""


def polished(evaluator: Evaluator, choice: Choice) -> Choice:
    """A curve's scores do not compare with those of one subset, so the set is scored anew before any swap is."""
    start, limits = choice.chosen, evaluator.limits
    is_tall, seconds = evaluator.problem.n_independent >= FEWEST_ROWS, evaluator.seconds([start.size])
    allowance = PRESSED_SECONDS if limits.press_on(start.size) else SECONDS
    count = int(min(allowance / seconds, evaluator.evaluations_left - 1))
    if not (is_tall or limits.costs is not None) or count < 2 * BENCH or np.isnan(start.score):
        return choice
    evaluator.begin("polish", (1.0, 1.0))
    match = Match(evaluator, choice, is_tall)
    order, n_tried = _by_promise(evaluator), BENCH if evaluator.rankings else count
    leaving = [unit for unit in reversed(order) if unit in start.subset - limits.required]
    if limits.costs is not None:
        leaving.sort(key=lambda unit: -limits.cost(frozenset([unit])))
    with evaluator.budget.until_stopped():
        for unit in leaving:
            rest = match.held.subset - {unit}
            bench = [other for other in order if other not in match.held.subset][:n_tried]
            subsets = [rest] * limits.allows(len(rest)) + [rest | {other} for other in bench]
            if (count := count - len(subsets)) < 0:
                break
            match.play(subsets)
    if (held := match.held).subset == start.subset:
        return choice
    evaluator.history.put_first(held)
    return Choice(held, held) if held.score >= choice.best.score else replace(choice, chosen=held, loss=match.loss)


def _by_promise(evaluator: Evaluator) -> list[int]:
    """The units, by their best place in any ranking."""
    places = [(-ranks[0]).argsort(kind="stable").argsort() for ranks in evaluator.rankings.values()]
    return np.min(places or [np.zeros(evaluator.n_units)], axis=0).argsort(kind="stable").tolist()


class Match:
    """Holds the best set so far, and gives it up to one that is clearly worth more."""

    def __init__(self, evaluator: Evaluator, choice: Choice, trusts_gains: bool) -> None:
        self._evaluator, self._choice, self._trusts_gains = evaluator, choice, trusts_gains
        self.held, self._first = choice.chosen, None

    @property
    def loss(self) -> float:
        """Against the best-scoring set."""
        return max(0.0, self._choice.loss + (self._first or self.held).score - self.held.score)

    def play(self, subsets: list[Subset]) -> None:
        if self._first is None:
            self.held = self._first = self._scored([self.held.subset])[0]
        rivals = [each for each in self._scored(subsets) if self._gain(each) > 0]
        self.held = max(rivals, key=self._gain, default=self.held)

    def _gain(self, rival: Candidate) -> float:
        rule, held, max_loss = self._evaluator.rule, self.held, self._evaluator.limits.max_loss
        saving = float(-np.diff(rule.doublings([held, rival]))[0])
        if not np.isfinite(rival.score) or (saving <= 0 and not self._trusts_gains):
            return -np.inf
        lead = rival.score - held.score - standard_error(rival.fold_scores - held.fold_scores)
        if max_loss is None or saving == 0:
            return lead + rule.price(held.score) * saving
        return saving + max(lead, 0) if self.loss - lead <= max_loss and saving > 0 else -np.inf

    def _scored(self, subsets: list[Subset]) -> list[Candidate]:
        scores = self._evaluator.rescore(subsets, self._evaluator.fitter, self.held.subset)
        return [Candidate(each, float(row.mean()), row, "polish") for each, row in zip(subsets, scores, strict=True)]
