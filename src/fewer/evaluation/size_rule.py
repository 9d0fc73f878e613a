"""How many columns to keep: the best score, or a smaller set that comes close to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fewer.data.units import Subset
from fewer.evaluation.candidate import Candidate

PRICE_OF_HALVING = 0.005
"""The share of the best score that half as many columns may cost. An error may grow by twice this share."""
SHARE_OF_SHORTFALL = 0.1
"""Near a perfect score a small loss is many more mistakes, so the price is at most this share of the gap to 1.

The gap counts one mistake more, since a perfect score on a few rows is partly luck.
"""
MOST_HALVINGS = 5
"""Caps the tolerance at this many prices, however noisy the folds and however many columns would go."""
MAX_RESCORED = 12

Rescore = Callable[[Sequence[Subset]], np.ndarray]


@dataclass(frozen=True)
class Choice:
    chosen: Candidate
    best: Candidate
    """The top scorer, which the rule passed over unless it is `chosen`."""
    loss: float = 0.0
    """What the rule cost, in the metric's units."""
    tolerance: float = 0.0
    on_fresh_folds: bool = False

    def __str__(self) -> str:
        if np.isnan(self.chosen.score):
            return f"Kept a guess of size {self.chosen.size:,}, since no set had a score."
        if self.chosen is self.best:
            return f"Kept the best-scoring set, of size {self.best.size:,}."
        folds = "fresh folds" if self.on_fresh_folds else "the search's folds"
        loss, tolerance = (
            np.format_float_positional(each, 2, fractional=False, trim="-") for each in (self.loss, self.tolerance)
        )
        return (
            f"Kept {self.chosen.size:,} rather than the best-scoring {self.best.size:,}, at a cost of {loss} "
            f"on {folds}; the tolerance was {tolerance}."
        )


def smallest_within_tolerance(
    front: Sequence[Candidate],
    cost: Callable[[Subset], float],
    max_loss: float | None,
    rescore: Rescore | None,
    n_rows: int,
) -> Choice:
    """`front` has the cheapest first. `rescore` gives [subset, fold] on folds that the search has not seen.

    With `max_loss`, the answer is the cheapest set within it. Without, a set must earn its loss by what it saves.
    """
    scores, on_fresh_folds = np.array([each.fold_scores for each in front]), False
    if rescore is not None and len(contenders := _contenders(scores, max_loss, n_rows)) > 1:
        fresh = rescore([front[position].subset for position in contenders])
        if on_fresh_folds := bool(np.isfinite(fresh).all()):
            front, scores = [front[position] for position in contenders], fresh
    means = scores.mean(axis=1)
    best = int(np.argmax(means))
    tolerance = MOST_HALVINGS * _price(means[best], n_rows) if max_loss is None else max_loss
    allowed = means >= means[best] - tolerance - 1e-12 * abs(means[best])
    if max_loss is None:
        costs = np.array([cost(each.subset) for each in front])
        doublings = np.log2(np.maximum(costs, costs[costs > 0].min(initial=1) / 2))
        net = means - 2 * _unsteadiness(scores) - _price(means[best], n_rows) * doublings
        chosen = int(np.argmax(np.where(allowed, net, -np.inf)[: best + 1]))
    else:
        chosen = int(np.argmax(allowed))
    return Choice(front[chosen], front[best], float(means[best] - means[chosen]), tolerance, on_fresh_folds)


def _price(best: float, n_rows: int) -> float:
    price = PRICE_OF_HALVING * float(best if best > 0 else -2 * best)
    return min(price, SHARE_OF_SHORTFALL * float(1 - best + 1 / n_rows)) if 0 < best <= 1 else price


def _unsteadiness(scores: np.ndarray) -> np.ndarray:
    """The standard error of each set's lead over the typical set. A set that wins by luck wins on only some folds."""
    n_folds = scores.shape[1]
    return (scores - np.median(scores, axis=0)).std(axis=1) / np.sqrt(max(1, n_folds - 1))


def _contenders(scores: np.ndarray, max_loss: float | None, n_rows: int) -> np.ndarray:
    """The positions that might be chosen on other folds, thinned evenly, with the best always among them."""
    means = scores.mean(axis=1)
    best = int(np.argmax(means))
    error = scores[best].std(ddof=1) / np.sqrt(scores.shape[1]) if scores.shape[1] > 1 else np.inf
    tolerance = MOST_HALVINGS * _price(means[best], n_rows) if max_loss is None else max_loss
    near = np.flatnonzero(means >= means[best] - tolerance - 3 * error)
    picks = np.geomspace(1, len(near), MAX_RESCORED).round().astype(int) - 1
    return near if len(near) <= MAX_RESCORED else np.union1d(near[picks], [best])
