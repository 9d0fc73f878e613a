"""Held-out score against size: each outer fold's own best sets, scored on its other rows."""

import numpy as np

from fewer.assess import inference
from fewer.assess.figures import CurvePoint
from fewer.assess.outer import Outer

MOST_SIZES = 7
"""Each costs one more fit in every fold."""
ROUND_SIZES = (5, 10, 20, 1, 2, 50, 3, 100, 200, 500, 1_000, 5_000, 4, 7, 15, 30)
"""What people ask about, the likeliest first."""


def held_out_curve(outer: Outer, n_chosen: int) -> list[CurvePoint]:
    """At each size, a fold counts the largest set on its path that is no larger. The last point is all columns."""
    study, width = outer.study, len(outer.study.names)
    if not outer.finished or not all(result.path for result in outer.results):
        return []
    paths = [{len(subset): subset for subset in result.path} for result in outer.results]
    sizes, by_fold = _sizes([sorted(path) for path in paths], width, n_chosen), []
    for fold, (path, result) in enumerate(zip(paths, outer.results, strict=True)):
        study.run.announce("scoring other sizes")
        subsets = [path[max(each for each in path if each <= size)] for size in sizes]
        others = [subset for subset in dict.fromkeys(subsets) if subset != result.subset]
        known = dict(zip(others, study.quick_scores(others, fold, result.model), strict=True)) | {
            result.subset: result.selected
        }
        by_fold.append([*(known[subset] for subset in subsets), result.all])
    scores, points = np.array(by_fold)[outer.is_usable].T, []
    for size, values in zip([*sizes, width], scores, strict=True):
        band = (
            study.scale.around(inference.interval(values, study.test_to_train)) if np.isfinite(values).all() else None
        )
        if band and (gain := inference.interval(values - scores[-1], study.test_to_train)):
            points.append(CurvePoint(size, band, gain))
    return points


def _sizes(paths: list[list[int]], width: int, n_chosen: int) -> list[int]:
    """Sizes that some path has, and that every path can meet, at or near the chosen one and round numbers."""
    tried = np.array(
        sorted({size for path in paths for size in path if max(path[0] for path in paths) <= size < width})
    )
    if len(tried) <= MOST_SIZES:
        return tried.tolist()
    nearest = (int(tried[np.abs(np.log(tried / size)).argmin()]) for size in (n_chosen, *ROUND_SIZES) if size < width)
    return sorted(list(dict.fromkeys([int(tried[0]), *nearest]))[:MOST_SIZES])
