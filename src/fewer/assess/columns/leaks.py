"""Columns that give the target away: alone, or as an exact sum or product."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata

from fewer.assess.sample import Sample
from fewer.reading.notices import quoted

GIVES_AWAY = 0.8
"""The share of the target's variation that one column must explain."""
EXACT = 1e-6
"""The share that an exact combination may leave to rounding."""
MOST_TERMS = 30
MOST_LEAKS = 5


@dataclass(frozen=True)
class Leak:
    columns: list[str]
    claim: str
    """What the columns do, as the rest of a sentence about them."""

    @property
    def warning(self) -> str:
        subject, several = and_listed(self.columns), len(self.columns) > 1
        options = " ".join(f"--drop {shlex.quote(name)}" for name in self.columns)
        return (
            f"Possible leak: {subject} {self.claim}. If {'they are' if several else 'it is'} not known at prediction "
            f"time, the scores mean nothing: rerun with {options}."
        )


def and_listed(names: list[str]) -> str:
    *others, last = map(quoted, names)
    return f"{', '.join(others)} and {last}" if others else last


def find_leaks(
    sample: Sample, y: np.ndarray, classify: bool, groups: np.ndarray | None, names: list[str]
) -> list[Leak]:
    y, groups = y[sample.rows], None if groups is None else groups[sample.rows]
    target = np.unique(y, return_inverse=True)[1] if classify else y.astype(float)
    leaks, combined = [], []
    for operation, scale in (("sum", np.asarray), ("product", _logarithm)):
        if not combined and len(terms := _exact_terms(sample, scale(target), scale)) > 1:
            combined = terms
            leaks.append(Leak([names[unit] for unit in terms], f"give the target exactly, as a weighted {operation}"))
    explained = _explained_alone(sample, target if classify else rankdata(target), classify, groups)
    explained[combined] = 0
    rows, width = sample.values.shape
    by_chance = min(0.99, np.sqrt(2 * np.log(20 * width) / rows))
    for unit in np.argsort(-explained, kind="stable")[:MOST_LEAKS]:
        if explained[unit] > max(GIVES_AWAY + 0.5 / np.sqrt(rows), by_chance):
            leaks.append(Leak([names[unit]], f"alone explains {explained[unit]:.0%} of the target's variation"))
    return leaks


def _explained_alone(sample: Sample, target: np.ndarray, classify: bool, groups: np.ndarray | None) -> np.ndarray:
    """For each unit: how much less the target differs between neighbours in its order than between any two rows.

    That estimates R² without fitting anything, for curves of any shape, for categories and for gaps.
    """
    between_any = 1 - ((np.bincount(target) / len(target)) ** 2).sum() if classify else 2 * target.var()
    explained = np.zeros(len(sample.is_category))
    for block in sample.blocks(np.ones(len(explained), bool)):
        order = np.argsort(sample.values[:, block], axis=0, kind="stable")
        steps = np.diff(target[order], axis=0)
        # Two rows of one subject agree for reasons of their own.
        counted = np.ones(steps.shape, bool) if groups is None else np.diff(groups[order], axis=0) != 0
        between_neighbours = ((steps != 0 if classify else steps**2) * counted).sum(axis=0)
        explained[block] = 1 - between_neighbours / np.maximum(counted.sum(axis=0) * between_any, 1e-12)
    return explained if between_any else np.zeros_like(explained)


def _logarithm(values: np.ndarray) -> np.ndarray:
    return np.log(np.where(values > 0, values, np.nan))


def _exact_terms(sample: Sample, target: np.ndarray, scale: Callable[[np.ndarray], np.ndarray]) -> list[int]:
    """The fewest units found whose weighted sum is the target, or none. The search is linear in the width."""
    if not np.isfinite(target).all() or not np.ptp(target):
        return []
    units = np.flatnonzero(~sample.is_category)
    values = scale(sample.values[:, units])
    usable = np.isfinite(values).all(axis=0)
    units, values = units[usable], values if usable.all() else values[:, usable]
    values -= values.mean(axis=0)
    target = (target - target.mean()) / np.linalg.norm(target - target.mean())
    terms = _forward_regression(values, target)
    for term in reversed(terms.copy()):
        rest = values[:, [other for other in terms if other != term]]
        if rest.size and _unexplained(rest, target) < EXACT:
            terms.remove(term)
    return sorted(units[terms].tolist())


def _forward_regression(values: np.ndarray, target: np.ndarray) -> list[int]:
    """Add the column that explains most of what is left, until nothing is. Both sides are centred."""
    lengths = np.einsum("ij,ij->j", values, values)
    novel, basis, residual, terms = lengths.copy(), np.empty((len(target), 0)), target, []
    # With more terms than this, a wide table could fit anything.
    for _ in range(min(MOST_TERMS, len(target) // 8, values.shape[1])):
        gains = np.divide((residual @ values) ** 2, novel, out=np.zeros(len(novel)), where=novel > 1e-10 * lengths)
        if not gains.any():
            break
        terms.append(int(gains.argmax()))
        direction = values[:, terms[-1]] - basis @ (basis.T @ values[:, terms[-1]])
        direction /= np.linalg.norm(direction)
        basis, novel = np.column_stack([basis, direction]), novel - (direction @ values) ** 2
        residual = residual - direction * (direction @ residual)
        if residual @ residual < EXACT:
            return terms
    return []


def _unexplained(values: np.ndarray, target: np.ndarray) -> float:
    values = values / np.linalg.norm(values, axis=0)
    residual = target - values @ np.linalg.lstsq(values, target)[0]
    return float(residual @ residual)
