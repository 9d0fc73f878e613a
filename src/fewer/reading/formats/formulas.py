"""Text that a spreadsheet would run as a formula, and the apostrophe that keeps it text in a CSV file.

Text that already has apostrophes before such a start gains one too, so that taking one off is always right.
"""

import re

import polars as pl

_START = r"(\s*[-=+@－＝＋＠]|[\t\r])"
_NUMBER = r"^[-+]([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$"
_IN_APOSTROPHES = r"^'[^']*'$"


def escaped(cells: pl.Series) -> pl.Series:
    would_run = cells.str.contains(f"^'*{_START}") & ~cells.str.contains(_NUMBER)
    return ("'" + cells).zip_with(would_run, cells).alias(cells.name) if would_run.any() else cells


def may_hold_escapes(text: str) -> bool:
    return "'" in text and re.search(f"'{_START}", text) is not None


def unescaped(cells: pl.Series) -> pl.Series:
    """A column with its heading. Where every cell is written as '+' or '-' is, the apostrophes are quotes."""
    is_escaped = cells.str.contains(f"^'+{_START}")
    if not is_escaped.any():
        return cells
    if (in_quotes := cells.str.contains(_IN_APOSTROPHES)).slice(1).all():
        is_escaped &= ~in_quotes
    return cells.str.slice(1).zip_with(is_escaped, cells)
