"""One tree's score for every subset of some units, from the sums that the engine's walk gives."""

import numpy as np

from fewer.data.problem import Problem
from fewer.engine.trees import losses
from fewer.engine.trees.arrays.settings import Settings
from fewer.engine.trees.forest import Forest, Slots
from fewer.engine.trees.walk import can_walk, walk
from fewer.metrics import formulas
from fewer.metrics.table import Metric

MAX_TALLIES = 6
_LOSSES: dict[object, int] = {
    formulas.errors: losses.ERRORS,
    formulas.confusion: losses.CONFUSION,
    formulas.surprise: losses.LOG,
    formulas.squared: losses.SQUARED,
    formulas.absolute: losses.ABSOLUTE,
}


def walk_seconds(problem: Problem, settings: Settings, one_fit: float, n_free: int) -> float | None:
    """Given one fit on all the free units; None if it cannot walk. The ratio was measured on 5 to 22 units."""
    kind = _LOSSES.get(getattr(problem.metric.formula, "loss", None))
    if kind is None or not can_walk(settings) or losses.count_tallies(kind, problem.target.n_classes) > MAX_TALLIES:
        return None
    return one_fit * (1 + 0.4 * 1.55**n_free)


def walk_scores(forest: Forest, slots: Slots, bits: np.ndarray, metric: Metric, truth: formulas.Truth) -> np.ndarray:
    summed, fold = metric.formula, forest.fold
    assert isinstance(summed, formulas.Summed)
    kind, truth = _LOSSES[summed.loss], truth.balanced if summed.is_balanced else truth
    loss, unit = losses.make_loss(kind, (truth.values - fold.low) / fold.span, truth.weights)
    tallies = walk(forest.table.arrays, fold, slots, bits, loss, forest.threads.stop_flag)
    sums = tallies * (unit * fold.span ** (2 if kind == losses.SQUARED else 1))
    if kind != losses.CONFUSION:
        sums = formulas.rounded(sums[:, 0])
    elif truth.n_classes == 2:  # one class's misses are the other's false claims
        sums = np.hstack([sums, sums[:, ::-1]])
    return metric.sign * summed.finish(truth, sums)
