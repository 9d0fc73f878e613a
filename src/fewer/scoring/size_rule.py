"""How many columns to keep: the best score, or the smallest set that comes close to it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fewer.scoring.candidate import Candidate
from fewer.scoring.units import Subset

TOLERANCE_CAP = 0.01
"""As a share of the best score. Without a cap, noisy folds would excuse any loss."""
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
        if self.chosen is self.best:
            return f"Kept the best-scoring set, of {self.best.size:,}."
        folds = "fresh folds" if self.on_fresh_folds else "the search's folds"
        return (
            f"Kept {self.chosen.size:,} rather than the best-scoring {self.best.size:,}, at a cost of {self.loss:.2g} "
            f"on {folds}; the tolerance was {self.tolerance:.2g}."
        )


def smallest_within_tolerance(front: Sequence[Candidate], max_loss: float | None, rescore: Rescore | None) -> Choice:
    """`front` has the cheapest first. `rescore` gives [subset, fold] on folds that the search has not seen.

    Unless `max_loss` is given, the tolerance is one standard error of the best score, within the cap.
    """
    scores, on_fresh_folds = np.array([each.fold_scores for each in front]), False
    if rescore is not None and len(contenders := _contenders(scores, max_loss)) > 1:
        fresh = rescore([front[position].subset for position in contenders])
        if on_fresh_folds := bool(np.isfinite(fresh).all()):
            front, scores = [front[position] for position in contenders], fresh
    means = scores.mean(axis=1)
    best = int(np.argmax(means))
    tolerance = _tolerance(scores[best]) if max_loss is None else max_loss
    chosen = int(np.argmax(means >= means[best] - tolerance - 1e-12 * abs(means[best])))
    return Choice(front[chosen], front[best], float(means[best] - means[chosen]), tolerance, on_fresh_folds)


def _tolerance(best: np.ndarray) -> float:
    return min(_standard_error(best), TOLERANCE_CAP * abs(float(best.mean())))


def _standard_error(scores: np.ndarray) -> float:
    return float(scores.std(ddof=1) / np.sqrt(len(scores))) if len(scores) > 1 else np.inf


def _contenders(scores: np.ndarray, max_loss: float | None) -> np.ndarray:
    """The positions that might be chosen on other folds, thinned evenly, with the best always among them."""
    means = scores.mean(axis=1)
    best = int(np.argmax(means))
    near = np.flatnonzero(means >= means[best] - (max_loss or 0) - 3 * _standard_error(scores[best]))
    picks = np.geomspace(1, len(near), MAX_RESCORED).round().astype(int) - 1
    return near if len(near) <= MAX_RESCORED else np.union1d(near[picks], [best])
