"""Whether a column of numbers is on the scale that it had in an earlier file."""

from typing import NamedTuple, Self, cast

import polars as pl

from fewer.errors import InputError
from fewer.reading.kinds.numbers import CLOCK_UNIT
from fewer.reading.notices import Notice, quoted

SAME_SIZE = 10
"""Within this factor, numbers that gained or lost their unit are taken to be on the same scale."""
OTHER_SIZE = 50
"""Past this factor the scale has changed, though no unit says so: percent for fractions is 100, grams for kg 1,000."""
FEWEST_VALUES = 10
"""Fewer may all be extreme by chance."""


class Sizes(NamedTuple):
    """Of the absolute values other than zero."""

    least: float
    typical: float
    most: float

    @classmethod
    def of(cls, numbers: pl.Series) -> Self | None:
        sizes = numbers.cast(pl.Float64).abs()
        sizes = sizes.filter((sizes > 0) & sizes.is_finite())
        return cls(*cast(list[float], [sizes.min(), sizes.median(), sizes.max()])) if sizes.len() else None


def check_scale(numbers: pl.Series, unit: str | None, earlier_unit: str | None, earlier: Sizes | None) -> list[Notice]:
    """Raises if the unit or the scale has changed. A unit that only came or went gives a warning."""
    name, sizes = quoted(numbers.name), Sizes.of(numbers)
    if unit and earlier_unit and not set(unit.split(" and ")) <= set(earlier_unit.split(" and ")):
        raise _other_scale(name, f"is in {unit} here, but was in {earlier_unit}")
    if sizes is None or earlier is None:
        return []
    factor = max(sizes.typical / earlier.typical, earlier.typical / sizes.typical)
    sizes_differ = f"is typically {sizes.typical:.4g} here, but was {earlier.typical:.4g}"
    if bool(unit) != bool(earlier_unit):
        units_differ = f"{_having(unit, 'is', 'has')} here, but {_having(earlier_unit, 'was', 'had')}"
        if factor > SAME_SIZE:
            raise _other_scale(name, f"{units_differ}, and as read it {sizes_differ}")
        message = f"{name} {units_differ} in the first file. The numbers are of a like size, and were not converted."
        # Those two are converted when read, so a like size leaves no doubt.
        return [Notice("units", message, 0, numbers.name, warning=(unit or earlier_unit) not in ("%", CLOCK_UNIT))]
    is_outside = not earlier.least <= sizes.typical <= earlier.most
    if factor > OTHER_SIZE and is_outside and numbers.len() - numbers.null_count() >= FEWEST_VALUES:
        raise _other_scale(name, sizes_differ)
    return []


def _having(unit: str | None, be: str, have: str) -> str:
    return f"{be} in {unit}" if unit else f"{have} no unit"


def _other_scale(name: str, difference: str) -> InputError:
    return InputError(
        f"{name} {difference} in the first file: convert it, or pass --numeric {name} to take it as it is."
    )
