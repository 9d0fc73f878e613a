"""Whether a column is the class itself but for flipped rows.

Flips fall anywhere and on either side alike, while the mistakes of an honest column crowd where the classes meet.
"""

import numpy as np
from scipy.special import expit, ndtri, xlogy

FLAWED = 0.1
"""The share of rows that may break a leak: typing errors, flipped labels, corrections made later."""
CLEAR = 12
"""The log-likelihood by which a rule must beat knowing nothing."""
SHARP = 4
"""The log-likelihood by which a sudden change of class must beat a gradual one."""
NEWTON_STEPS = 8


def is_flipped_copy(values: np.ndarray, is_category: bool, classes: np.ndarray, groups: np.ndarray | None) -> bool:
    """Whether each class has its own range or levels of the column. One class may be just what the others leave."""
    places, sizes = np.unique(values, return_inverse=True, return_counts=True)[1:]
    # A value that a subject repeats is evidence only once.
    weight = 1 if groups is None else np.unique([groups, places], axis=1).shape[1] / len(places)
    labels, untold = np.unique(classes), 0
    for label in labels:
        hits = np.bincount(places, classes == label)
        # Majority finds the rule if the labels were flipped. If the column was, flips may outnumber a rare class.
        rules = (_rule(hits - share * sizes, is_category) for share in (0.5, hits.sum() / sizes.sum()))
        untold += not any(_holds_but_for_flips(inside, hits, sizes, is_category, weight) for inside in rules)
        if untold > 1:
            return False
    return len(labels) > 1


def _rule(gains: np.ndarray, is_category: bool) -> np.ndarray:
    """Marks the levels, or the one range of values, with the highest total gain."""
    if is_category:
        return gains > 0
    totals, places = np.append(0, gains.cumsum()), np.arange(len(gains))
    end = (totals - np.minimum.accumulate(totals)).argmax()
    return (places >= totals[: end + 1].argmin()) & (places < end)


def _holds_but_for_flips(
    inside: np.ndarray, hits: np.ndarray, sizes: np.ndarray, is_category: bool, weight: float
) -> bool:
    """For each distinct value, `sizes` counts its rows and `hits` those of the class."""
    table = np.array([np.bincount(inside, counts, 2) for counts in (sizes - hits, hits)])
    wrong, rows = np.array([table[0, 1], table[1, 0]]), sizes.sum()
    share = wrong.sum() / rows
    if not _within_chance(wrong.sum(), FLAWED * rows, 1) or not any(
        _within_chance(wrong, share * totals, 3) and (wrong < 2 * FLAWED * totals).all()
        for totals in (table.sum(axis=1), table.sum(axis=0)[::-1])  # by class, and by what the rule says
    ):
        return False
    sudden = _likelihood(table[1], table.sum(axis=0))
    choices = len(sizes) * np.log(2) if is_category else 2 * np.log(len(sizes))
    if weight * (sudden - _likelihood(hits.sum(), rows)) < CLEAR + choices:
        return False
    if is_category or len(sizes) == 2:
        # With no order to judge by, the levels on each side must be alike. Chance gains half a unit for each level.
        return weight * (_likelihood(hits, sizes) - sudden) < len(sizes)
    is_band = min(sizes[: inside.argmax()].sum(), sizes[len(sizes) - inside[::-1].argmax() :].sum()) > FLAWED**2 * rows
    return weight * (sudden - _gradual_likelihood(hits, sizes, 2 if is_band else 1)) > SHARP


def _within_chance(count: np.ndarray, expected: np.ndarray, deviations: int) -> bool:
    return bool(np.all(count <= expected + deviations * np.sqrt(expected + 1)))


def _likelihood(hits: np.ndarray, sizes: np.ndarray, chances: np.ndarray | None = None) -> float:
    """Its logarithm. By default each set of rows has its own share as the chance."""
    chances = hits / sizes if chances is None else chances
    return float(np.sum(xlogy(hits, chances) + xlogy(sizes - hits, 1 - chances)))


def _gradual_likelihood(hits: np.ndarray, sizes: np.ndarray, degree: int) -> float:
    """Of a logistic curve in the values' normal scores."""
    design = np.vander(ndtri((sizes.cumsum() - sizes / 2) / sizes.sum()), degree + 1)
    slopes = np.zeros(degree + 1)
    for _ in range(NEWTON_STEPS):
        chances = expit(design @ slopes)
        curvature = design.T * (sizes * chances * (1 - chances)) @ design
        slopes += np.linalg.lstsq(curvature, design.T @ (hits - sizes * chances))[0]
    return _likelihood(hits, sizes, expit(design @ slopes))
