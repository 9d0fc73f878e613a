"""Numbers that stand for a missing value, such as -200 or 9999.

Three things must come together: the number looks made up, it recurs, and it lies apart at one end of its column.
"""

import re
from collections.abc import Sequence
from itertools import product, takewhile
from typing import cast

import numpy as np
import polars as pl

MOST_AT_ONE_END = 4
"""Surveys have several, as in 997, 998 and 999."""
NEIGHBOURS = 10
APART = 3
"""The gap to the other values, in spans of the nearest `NEIGHBOURS` of them, which are wide in a long tail."""

_NINES = re.compile(r"-?(99+[5-8]?|9[78]|88+|77+|3276[78]|65535|214748364[78])0*")
_ROUND_NEGATIVE = re.compile(r"-[1-9]0*")
_NEVER_MEASURED = re.compile(r"-99+|999+")


def gap_codes(numbers: pl.Series) -> list[float]:
    low, high = cast(float | None, numbers.min()), cast(float, numbers.max())
    if low is None or not (_looks_made_up(low) or _looks_made_up(high)):
        return []
    if numbers.dtype.is_integer() and high - low < NEIGHBOURS:
        return []
    values, counts = np.unique(numbers.drop_nulls().to_numpy(), return_counts=True)
    lowest, highest = (
        len(list(takewhile(_looks_made_up, end[:MOST_AT_ONE_END]))) for end in (values[values < 0], values[::-1])
    )
    numbers_of = values.astype(np.float64)
    for below, above in sorted(product(range(lowest + 1), range(highest + 1)), key=sum, reverse=True)[:-1]:
        stop = len(values) - above
        rest = numbers_of[below:stop] if below < stop else numbers_of[:0]
        if len(rest) < 2 or _are_prices(rest[-NEIGHBOURS:]):
            continue
        # Mirrored, the low end is a high end.
        ends = [
            (-numbers_of[:below][::-1], counts[:below], -rest[::-1], -1),
            (numbers_of[stop:], counts[stop:], rest, 1),
        ]
        if all(_lie_apart(*end) for end in ends if len(end[0])):
            return [float(str(code)) for code in (*values[:below], *values[stop:])]
    return []


def without_codes(numbers: pl.Series, codes: Sequence[float]) -> pl.Series:
    # Through the column's own type, in which -999.9 may be another float.
    held = pl.Series(codes, dtype=pl.Float64)
    held = held if numbers.dtype.is_float() else held.filter(held % 1 == 0)
    return numbers.set(numbers.is_in(held.cast(numbers.dtype, strict=False).implode()).fill_null(False), None)


def spelt(codes: Sequence[float]) -> str:
    return " and ".join(f"{code:.15g}" for code in codes)


def _looks_made_up(number: float) -> bool:
    if -1 < number < 77:
        return False
    text = f"{number:.10g}" if number % 1 == 0 else f"{number:.7g}"
    return bool(_ROUND_NEGATIVE.fullmatch(text) or _NINES.fullmatch(text.replace(".", "")))


def _are_prices(values: np.ndarray) -> bool:
    """Beside 19 and 49, or 4.99 and 9.99, a row of nines is one more price."""
    return sum(f"{value:.7g}".endswith("9") for value in values) > len(values) / 2


def _lie_apart(codes: np.ndarray, counts: np.ndarray, rest: np.ndarray, sign: int) -> bool:
    """`codes` are above `rest`, and both ascend. `sign` gives back their true values."""
    gap, nearest = codes[0] - rest[-1], rest[-NEIGHBOURS:]
    if counts.sum() == 1:
        return bool(_NEVER_MEASURED.match(f"{sign * codes[0]:.0f}") and gap > APART * (rest[-1] - rest[0]))
    span = (nearest[-1] - nearest[0]) * (NEIGHBOURS / len(nearest)) ** 0.5
    if codes[0] > 0 >= rest[-1] and sign < 0:  # the only negative values
        return bool(gap > span)
    return bool(abs(codes[-1]) >= 9 and gap > APART * span)
