"""Boruta: every relevant column, not just enough of them."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from scipy.special import bdtr

from fewer.data.units import Subset, ascending
from fewer.errors import InputError
from fewer.evaluation.evaluator import Evaluator
from fewer.models.answers import ImportanceKind, Importances
from fewer.search.base import Handoff, Search
from fewer.search.parameters import is_number, is_share, require, require_one_of, require_whole

REJECTED, TENTATIVE, CONFIRMED = range(3)
VERDICTS = {"confirmed": CONFIRMED, "tentative": TENTATIVE, "rejected": REJECTED}
FEWEST_SHADOWS = 10


@dataclass(eq=False, repr=False)
class Boruta(Search):
    """Fit beside shuffled copies of the columns, and keep those that beat the best copy more often than not.

    A model with no importances of its own is replaced by a random forest for this.

    Parameters
    ----------
    rounds : The most fits to make. Columns that are undecided by then are tentative.
    alpha : The significance level of the tests that confirm and reject.
    percentile : The percentile of the copies' importances that a column must beat. Lower is more lenient.
    importance : "model", "gain" or "permutation".
    keep_tentative : Whether tentative columns are kept with the confirmed ones.
    """

    rounds: int = 100
    _: KW_ONLY
    alpha: float = 0.05
    percentile: float = 100
    importance: ImportanceKind = "model"
    keep_tentative: bool = False

    def check(self) -> None:
        require_whole(self, "rounds")
        require(self, "alpha", is_share(self.alpha) and self.alpha < 0.5, "above 0 and below 0.5")
        require(
            self, "percentile", is_number(self.percentile) and 0 < self.percentile <= 100, "above 0 and at most 100"
        )
        require_one_of(self, "importance", ("model", "gain", "permutation"))
        require_one_of(self, "keep_tentative", (True, False))

    def run(self, evaluator: Evaluator, given: Handoff, rng: np.random.Generator) -> Handoff:
        units, judge = ascending(given.pool), evaluator
        verdicts = np.where(np.isin(units, ascending(evaluator.required)), CONFIRMED, TENTATIVE)
        hits, strength = np.zeros(len(units), int), np.zeros(len(units))

        def handoff(least: int) -> Handoff:
            prior = np.full(evaluator.n_units, -np.inf)
            prior[units[np.lexsort((strength, verdicts))]] = np.arange(len(units))
            named = {name: frozenset(units[verdicts == code].tolist()) for name, code in VERDICTS.items()}
            return Handoff(frozenset(units[verdicts >= least].tolist()), prior=prior, verdicts=named)

        for done in range(1, self.rounds + 1):
            undecided = verdicts == TENTATIVE
            if not undecided.any():
                break
            fitted = _to_fit(verdicts, rng)
            judge, found = self._measure(judge, frozenset(units[fitted].tolist()), int(rng.integers(2**31)))
            hits[fitted] += found.real > np.percentile(found.shadow, self.percentile, method="lower")
            strength[fitted] += found.real
            if done == 1 and found.error:
                evaluator.score([given.pool])  # so that the failure is in the history, and the user is warned
            # The level allows for looking after every round and, before confirming, for testing every column.
            verdicts[undecided & (bdtr(hits, done, 0.5) < self.alpha / done)] = REJECTED
            verdicts[undecided & (bdtr(done - hits, done, 0.5) < self.alpha / max(done, len(units)))] = CONFIRMED
            evaluator.hold(handoff(TENTATIVE))
            evaluator.advance(done / self.rounds)
        result = handoff(TENTATIVE if self.keep_tentative else CONFIRMED)
        if len(result.pool) < evaluator.min_size:
            evaluator.note(
                f"Boruta found {len(result.pool)} relevant column(s), so the best ranked of the rest make up the "
                f"minimum of {evaluator.min_size}."
            )
        return result

    def _measure(self, judge: Evaluator, subset: Subset, seed: int) -> tuple[Evaluator, Importances]:
        """Also returns whose importances they are: the model's, or a forest's once the model has refused."""
        try:
            return judge, judge.importances(subset, self.importance, seed)
        except InputError as refusal:
            forest = judge.proxy()
            judge.note(f"Boruta used a random forest's importances. {str(refusal).partition(';')[0].rstrip('.')}.")
            return forest, forest.importances(subset, self.importance, seed)


def _to_fit(verdicts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The units not rejected. The best of a handful of copies is easy to beat, so rejected ones fill the ranks."""
    fitted = verdicts != REJECTED
    fitted[rng.permutation(np.flatnonzero(~fitted))[: max(0, FEWEST_SHADOWS - fitted.sum())]] = True
    return fitted
