"""Quotes inside quoted cells. Parsers expect them doubled, and drop any other kind without a word."""

import re

from fewer.reading.notices import Notice, counted, quoted

_ESCAPES = {'\\"': '""', "\\\\": "\\"}


def with_doubled_quotes(text: str, separator: str) -> tuple[str, list[Notice]]:
    """Text whose quotes are escaped by backslashes, as R, Spark and MySQL write them, in the standard spelling.

    The standard reading stands unless the other one leaves fewer broken cells: in "C:\\data\\" nothing is escaped.
    """
    edges = rf"{re.escape(separator)}\n"
    inside, ordinary = f"[^{edges}]", f'[^{edges}"]'
    # Most quotes touch an edge of their cell or each other, and that is quick to see.
    may_be_escaped = "\\" in text and '\\"' in text
    if not (may_be_escaped or ('"' in text and re.search(f'"{ordinary}(?<={ordinary}".)', text))):
        return text, []
    notices, broken = [], _broken_cells(text, inside)
    if broken and may_be_escaped:
        doubled = re.sub(rf'(?<!{inside}) *"(?:[^"\\]|\\.|"")*"', _unescaped, text, flags=re.DOTALL)
        if len(left := _broken_cells(doubled, inside)) < len(broken):
            notices.append(Notice("escaped quotes", 'Read \\" in quoted cells as a quote, and \\\\ as a backslash.'))
            text, broken = doubled, left
    if broken:
        line = text.count("\n", 0, broken[0].start()) + 1
        message = (
            f"Found {counted(len(broken), 'cell')} with a quote that is not doubled, first on line {line:,} "
            f'({quoted(broken[0][0])}); quote marks are lost there. Inside quotes, write a quote as "".'
        )
        notices.append(Notice("stray quotes", message, len(broken), warning=True))
    return text, notices


def quotes_are_in_place(text: str, separator: str) -> bool:
    """Whether every quote opens or closes a whole cell, or is doubled inside one, as the standard has it."""
    inside = rf"[^{re.escape(separator)}\n]"
    return '"' not in text or '"' not in re.sub(rf'(?<!{inside}) *+"[^"]*+(?:""[^"]*+)*+" *(?!{inside})', "", text)


def _broken_cells(text: str, inside: str) -> list[re.Match[str]]:
    """Quoted cells that never close, or that go on after they do."""
    cells = re.finditer(rf'(?<!{inside}) *"[^"]*(?:""[^"]*)*(?:"(?P<rest>{inside}*))?', text)
    return [cell for cell in cells if cell["rest"] is None or cell["rest"].strip()]


def _unescaped(cell: re.Match[str]) -> str:
    return re.sub(r'\\["\\]', lambda escape: _ESCAPES[escape[0]], cell[0]) if "\\" in cell[0] else cell[0]
