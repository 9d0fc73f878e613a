"""The rows inside a table that hold no data: empty ones, and the headers, titles and totals of its blocks."""

from collections.abc import Iterator

import polars as pl

from fewer.reading.formats.footer import TOTAL
from fewer.reading.formats.header import HEAD_ROWS, filled, is_note, is_word
from fewer.reading.notices import Notice, counted, listed


def rows_like(body: pl.DataFrame, pattern: dict[int, str], suspects: pl.Series | None = None) -> pl.Series:
    """Narrow the suspects column by column, so that a clean file costs one column's pass."""
    suspects = pl.int_range(body.height, eager=True) if suspects is None else suspects
    for position, wanted in pattern.items():
        if not suspects.len():
            break
        cells = body.to_series(position)
        cells = cells.gather(suspects) if suspects.len() < body.height else cells
        if wanted or cells.null_count() < cells.len():
            suspects = suspects.filter(cells.str.strip_chars(" \t\xa0\ufeff").fill_null("") == wanted)
    return suspects


def without_breaks(body: pl.DataFrame, header: list[str] | None, lead: int, notices: list[Notice]) -> pl.DataFrame:
    """`lead` is the first column past the margin, where titles stand."""
    bare = rows_like(body, {position: "" for position in range(body.width) if position != lead})
    empty = set(rows_like(body, {lead: ""}, bare))
    headers = set(rows_like(body, dict(enumerate(header)))) - empty if header else set()
    titles, totals = set(), set()
    if body.width - lead > 1 and (bare.len() or headers):
        # Where most rows are followed by an empty one, that sets nothing apart.
        gaps = empty if sum(row - 1 not in empty for row in empty) < (body.height - len(empty)) / 2 else set()
        titles = _titles(body, lead, set(bare) - empty, gaps, headers)
        totals = _totals(body, lead, gaps | headers | titles)
    for rows, what in ((empty, "empty row"), (headers, "repeated header"), (totals, "subtotal row")):
        if rows:
            notices.append(Notice(f"{what}s", f"Skipped {counted(len(rows), what)}.", len(rows)))
    if titles:
        names = listed([filled(body.row(row))[0] for row in sorted(titles)[:3]])
        message = (
            f"Skipped {counted(len(titles), 'title')} between blocks of rows, such as {names}. "
            "If a title says something about its rows, give that a column."
        )
        notices.append(Notice("block titles", message, len(titles), warning=True))
    return _without(body, empty | headers | titles | totals)


def _without(body: pl.DataFrame, rows: set[int]) -> pl.DataFrame:
    return body.filter(pl.repeat(True, body.height, eager=True).scatter(sorted(rows), False)) if rows else body


def _titles(body: pl.DataFrame, lead: int, lone: set[int], gaps: set[int], headers: set[int]) -> set[int]:
    """Nearly empty rows whose words do not continue the first column, and that head a block or cannot be data."""
    labels = body.to_series(lead)
    over_headers = {row for header in headers for row in _notes_above(body, header, lone, gaps)} - headers
    suspects = pl.Series(sorted(lone | over_headers), dtype=pl.Int64)
    data = _without(labels.to_frame(), {*suspects, *headers}).to_series()
    unseen = suspects.filter(~labels.gather(suspects).is_in(data.implode()).fill_null(True))
    words = {row: label for row, label in zip(unseen, labels.gather(unseen), strict=True) if is_word(label.strip())}

    usual = filled(data.head(HEAD_ROWS).to_list())
    if body.width - lead > 2 and usual and not any(map(is_word, usual)):
        return set(words)
    notes_stand_out = not any(is_note([cell]) for cell in usual)
    titles = {
        row
        for row, label in words.items()
        if row - 1 in gaps or row in over_headers or (notes_stand_out and body.width - lead > 2 and is_note([label]))
    }
    # The first block has no gap above it.
    return titles | ({0} & words.keys()) if titles else titles


def _notes_above(body: pl.DataFrame, header: int, lone: set[int], gaps: set[int]) -> Iterator[int]:
    for row in range(header - 1, -1, -1):
        if row not in gaps:
            cells = filled(body.row(row))
            if not (row in lone or (len(cells) <= body.width / 2 and (row - 1 in gaps or is_note(cells)))):
                return
            yield row


def _totals(body: pl.DataFrame, lead: int, breaks: set[int]) -> set[int]:
    """Rows called "Total", if each ends a block. One that stands among the data is a level."""
    if not breaks:
        return set()
    totals = set(body.to_series(lead).str.contains(rf"(?i)^\s*({TOTAL.pattern})\s*$").arg_true()) - breaks
    return totals if all(row + 1 in breaks or row + 1 == body.height for row in totals) else set()
