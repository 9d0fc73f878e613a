"""A fitted selector's own account of its search, as plain data."""

import numpy as np

from fewer.assess.findings import FrontPoint, Improvement, SearchSummary
from fewer.assess.scale import Scale, measured
from fewer.assess.study import Selection
from fewer.selectors.selector import Selector

MOST_POINTS = 200


def describe_search(selection: Selection, scale: Scale) -> SearchSummary:
    selector, sign = selection.selector, 1 if scale.higher_is_better else -1
    sizes = sorted(selector.front_)
    sizes = {sizes[position] for position in _thinned(len(sizes))} | ({len(selection.subset)} & set(sizes))
    return SearchSummary(
        description=selector.search_,
        evaluations=int(selector.history_.count),
        seconds=selection.seconds,
        score=scale.shown(selector.search_score_),
        size_rule=str(selector.choice_),
        front=[
            FrontPoint(size, sign * float(selector.front_[size].score), measured(selector.front_[size].std))
            for size in sorted(sizes)
        ],
        progress=_progress(selector, sign),
    )


def _progress(selector: Selector, sign: int) -> list[Improvement]:
    """Each improvement among the candidates of an allowed size."""
    history = selector.history_
    sizes, stages = history["n_features"], history["stage"]
    counts = np.isin(sizes, list(selector.front_)) & (history["status"] == "ok")
    scores = np.where(counts, history["mean_test_score"], -np.inf)
    rises = np.flatnonzero(scores > np.maximum.accumulate(np.concatenate([[-np.inf], scores]))[:-1])
    if not history.is_complete:  # only the best of each size is left, in no order of time
        return [
            Improvement(history.count, sign * float(scores[row]), int(sizes[row]), stages[row]) for row in rises[-1:]
        ]
    rises = rises[_thinned(len(rises))].tolist()
    return [Improvement(row + 1, sign * float(scores[row]), int(sizes[row]), stages[row]) for row in rises]


def _thinned(count: int) -> np.ndarray:
    """Positions with both ends among them, denser at the start."""
    if count <= MOST_POINTS:
        return np.arange(count)
    return np.unique(np.geomspace(1, count, MOST_POINTS).round().astype(int) - 1)
