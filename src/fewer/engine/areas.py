"""The areas under the ROC and precision curves, for many models at once."""

from numpy.typing import NDArray

from fewer.engine.compiling.compiler import kernel


@kernel
def measure_curves(scores: NDArray, orders: NDArray, positives: NDArray, negatives: NDArray, areas: NDArray) -> None:
    """ROC AUC and average precision into areas[subset], from each subset's rows in ascending order of score."""
    for subset in range(len(scores)):
        score, order = scores[subset], orders[subset]
        found = false = found_before = false_before = roc = precision = 0.0
        for position in range(len(order) - 1, -1, -1):
            found += positives[order[position]]
            false += negatives[order[position]]
            if position == 0 or score[order[position - 1]] != score[order[position]]:
                roc += (false - false_before) * (found + found_before) / 2
                precision += (found - found_before) * found / max(found + false, 1e-300)
                found_before, false_before = found, false
        areas[subset, 0], areas[subset, 1] = roc / (found * false), precision / found if found else 0.0
