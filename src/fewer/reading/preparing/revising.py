"""Second looks at typed columns, which depend on the target or on the columns that the user wants."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import polars as pl

from fewer.reading.kinds.clocks import at_times, is_time_of_day
from fewer.reading.kinds.gap_codes import gap_codes, spelt, without_codes
from fewer.reading.kinds.hints import names_a_key
from fewer.reading.kinds.survey import is_filled
from fewer.reading.model import Column, Table
from fewer.reading.notices import Notice, counted, quoted
from fewer.reading.preparing.identifiers import identifier, predicts


class Revision(NamedTuple):
    cells: pl.Series
    column: Column
    notice: Notice


def revised(table: Table, target: str, unused: Collection[str]) -> Table:
    """With codes for "missing" as gaps, and each date joined to the time of day beside it."""
    columns = table.frame.get_columns()
    revisions = [
        revision
        for cells in columns
        if cells.name not in unused and (revision := _with_gaps(cells, table.columns[cells.name], target))
    ]
    taken = {target, *unused}  # a date must not carry the target, or what the user left out, into the model
    for position, cells in enumerate(columns):
        if table.columns[cells.name].kind == "date" and cells.dtype == pl.Date:
            beside = columns[position + 1 : position + 2] + columns[position - 1 : position]
            for times in beside:
                if times.name not in taken and is_time_of_day(times, table.columns[times.name]):
                    revisions.append(_joined(cells, table.columns[cells.name], times))
                    taken.add(times.name)
                    break
    if not revisions:
        return table
    changed = {revision.cells.name: revision.cells for revision in revisions}
    return replace(
        table,
        frame=pl.DataFrame([changed.get(cells.name, cells) for cells in columns]),
        columns=table.columns | {revision.cells.name: revision.column for revision in revisions},
        notices=table.notices + [revision.notice for revision in revisions],
    )


def salvaged(cells: pl.Series, column: Column, y: pl.Series) -> Revision | None:
    """What predicts the target in an ID or in free text: its digits as a quantity, or else which cells are filled."""
    name = quoted(cells.name)
    if column.kind == "category" and not names_a_key(cells.name):
        numbers = cells.cast(pl.String).cast(pl.Int64, strict=False)
        is_digits = numbers.null_count() == cells.null_count()
        if is_digits and not identifier(numbers, Column("number"), y) and predicts(numbers, y):
            message = f"{name}: read its digits as numbers, since their size predicts the target; --drop leaves it out."
            return Revision(numbers, Column("number"), Notice("padded numbers", message, 0, cells.name, warning=True))
    if cells.null_count() and predicts((filled := is_filled(cells)).cast(pl.UInt8), y):
        message = f"{name}: its values are of no use for new rows, so only whether a cell is filled is used."
        return Revision(filled, column._replace(filled_only=True), Notice("filled or not", message, 0, cells.name))
    return None


def _with_gaps(cells: pl.Series, column: Column, target: str) -> Revision | None:
    if column.kind != "number" or column.declared or not (codes := gap_codes(cells)):
        return None
    if names_a_key(cells.name) and cells.name != target:
        return None
    cleaned = without_codes(cells, codes)
    count = cleaned.null_count() - cells.null_count()
    # A fixed loss, such as a stake, looks like a code too. Most of a target's rows are not given up on a guess.
    if cells.name == target and count > cells.len() / 2 and max(map(abs, codes)) < 999:
        return None
    message = (
        f"{quoted(cells.name)}: {spelt(codes)} ({counted(count, 'cell')}), far from all other values, read as missing; "
        "--numeric keeps such numbers."
    )
    notice = Notice("codes for missing", message, count, cells.name, warning=True)
    return Revision(cleaned, column._replace(gap_codes=tuple(codes)), notice)


def _joined(dates: pl.Series, column: Column, times: pl.Series) -> Revision:
    message = f"{quoted(dates.name)}: added the time of day from {quoted(times.name)}, unless that is dropped."
    notice = Notice("dates and times", message, dates.len(), dates.name)
    return Revision(at_times(dates, times), column._replace(clock=times.name), notice)
