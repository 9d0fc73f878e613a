"""Numbers, names and metrics as people read them."""

import math
import unicodedata
from collections.abc import Sequence
from itertools import accumulate

MISSING = "–"
_MOST_SIZES = 6

# Control codes would act on a terminal, and direction overrides would reorder the text around a name.
_UNPRINTABLE = [*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A), 0xFFFE, 0xFFFF]
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in (*_UNPRINTABLE, *range(0xD800, 0xE000))}


def printable(text: str) -> str:
    """A user's text with its control characters spelled out."""
    return text if text.isprintable() else text.translate(_ESCAPES)


def shortened(name: str, width: int) -> str:
    """At most `width` cells of a name. The middle goes, because related names often differ only at one end."""
    name = printable(name)
    cells = [2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in name]
    if sum(cells) <= width:
        return name
    head = sum(used <= width // 3 for used in accumulate(cells))
    tail = sum(used < width - width // 3 for used in accumulate(reversed(cells)))
    return f"{name[:head]}…{name[len(name) - tail :]}"


def metric_label(metric: str) -> str:
    from fewer.metrics.table import label_of  # it needs NumPy, which `fewer --help` must not wait for

    return label_of(printable(metric))


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sizes(numbers: Sequence[int]) -> str:
    """Each of a few, or else their range."""
    if len(set(numbers)) == 1:
        return f"{numbers[0]:,}"
    if len(numbers) > _MOST_SIZES:
        return f"{min(numbers):,} to {max(numbers):,}"
    return f"{', '.join(map(str, numbers[:-1]))} and {numbers[-1]}"


def score(value: float | None, scale: float | None = None, sign: str = "") -> str:
    """A score to the precision that suits `scale`, so that the figures of one result line up."""
    if value is None:
        return MISSING
    size = abs(scale or value) or 1.0
    if not 1e-5 <= size < 1e12:
        return f"{value:{sign}.3g}"
    magnitude = math.floor(math.log10(size))
    return f"{value:{sign}z,.{max(0, 3 - magnitude if magnitude >= 0 else 2 - magnitude)}f}"


def share(value: float | None) -> str:
    if value is None:
        return MISSING
    return f"{value:.1%}" if 0.0005 <= value < 0.0095 else f"{value:.0%}"


def duration(seconds: float) -> str:
    if seconds >= 3600:
        return "{} h {} min".format(*divmod(round(seconds / 60), 60))
    return f"{time_figure(seconds, seconds)} {_time_unit(seconds)[0]}"


def time_figure(seconds: float, scale: float) -> str:
    """A bare number, in the unit and precision that suit `scale` seconds."""
    name, length = _time_unit(scale)
    decimals = 0 if name == "min" or scale >= 10 * length else 1 if scale >= 0.1 * length else 2
    return f"{seconds / length:.{decimals}f}"


def _time_unit(seconds: float) -> tuple[str, float]:
    return ("min", 60) if seconds >= 120 else ("s", 1) if seconds >= 0.9995 else ("ms", 0.001)
