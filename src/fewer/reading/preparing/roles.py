"""The columns that frame the problem: the target, the groups and the time."""

import numpy as np
import polars as pl

from fewer.data.task import ALWAYS_CLASSES, Task, infer_task, may_be_classes
from fewer.errors import InputError
from fewer.reading.kinds.labels import YES_OR_NO
from fewer.reading.kinds.numbers import MISSING_MARKERS
from fewer.reading.model import Table
from fewer.reading.names import find
from fewer.reading.notices import Notice, counted, quoted
from fewer.reading.preparing.identifiers import identifier
from fewer.reading.preparing.screening import is_constant, without_extremes

FEWEST_ROWS = 10
_MAY_BE_A_CLASS = {"na", "none", "nil", "-", "--", "missing"}


def find_target(table: Table, wanted: str) -> str:
    try:
        return find(wanted, table.columns, "--target")
    except InputError as error:
        hints = [notice.message for notice in table.notices if notice.topic == "header"]
        raise InputError(" ".join([str(error), *hints])) from None


def labels(table: Table, target: str, notices: list[Notice]) -> pl.Series:
    """The target's cells, null where a row has no label."""
    cells, column = table.frame.get_column(target), table.columns[target]
    if column.kind in ("date", "text", "list", "empty"):
        held = {"date": "dates", "text": "free text", "list": "lists", "empty": "no values"}[column.kind]
        remedy = ", or pass --numeric if it is a quantity" if column.unit else ""
        raise InputError(f"The target {quoted(target)} holds {held}: choose a column of classes or numbers{remedy}.")
    if cells.dtype != pl.String or column.declared:
        return without_extremes(cells, notices)
    classes = cells.drop_nulls().unique()
    folded = set(classes.str.to_lowercase())
    # "None" can be a diagnosis and "NA" a region, but neither is an answer to a yes/no question.
    markers = MISSING_MARKERS if folded - MISSING_MARKERS <= YES_OR_NO else MISSING_MARKERS - _MAY_BE_A_CLASS
    for label in sorted(classes.filter(classes.str.to_lowercase().is_in({"na", "-", "--"} - markers))):
        count = int((cells == label).sum())
        message = f"{quoted(target)}: {quoted(label)} ({counted(count, 'row')}) is a class; blank it if it is no label."
        notices.append(Notice("classes", message, count, target, warning=True))
    return cells.set(cells.str.to_lowercase().is_in(markers).fill_null(False), None)


def checked_target(table: Table, y: pl.Series, task: str, notices: list[Notice]) -> tuple[pl.Series, Task]:
    """The labelled rows' target in the type that its task needs."""
    name, column = quoted(y.name), table.columns[y.name]
    if y.len() < FEWEST_ROWS:
        raise InputError(f"Too few rows: {y.len()} with a value of {name}, and selection needs at least {FEWEST_ROWS}.")
    if is_constant(y):
        flaw = "is constant" if column.kind == "number" else "has only one class"
        raise InputError(f"The target {name} {flaw} ({quoted(y[0])}), so there is nothing to predict: check --target.")
    stated_quantity = column.kind == "number" and (task == "regression" or column.declared)
    if not stated_quantity and (reason := identifier(y, column)):
        remedy = ", or pass --task regression if it is a quantity" if column.kind == "number" else ""
        raise InputError(f"The target {name} looks like {reason}. Choose another --target{remedy}.")
    decided = infer_task(y, task)
    if decided == "regression":
        if column.kind == "category":
            raise InputError(f"Regression needs numbers, but {name} holds {quoted(y[0])}: use --numeric or --task.")
        if not stated_quantity and may_be_classes(y):
            message = (
                f"The target {name} has only {y.n_unique()} different whole numbers, and was taken as a quantity; "
                "if they are codes for classes, use --task classification."
            )
            notices.append(Notice("task", message, y.n_unique(), y.name, warning=True))
        return y.cast(pl.Float64), decided
    if task == "auto" and column.kind == "number" and y.n_unique() > ALWAYS_CLASSES:
        message = f"Took the {y.n_unique()} numbers of {name} as codes for classes; --task regression overrides this."
        notices.append(Notice("task", message, y.n_unique(), y.name))
    if y.n_unique() > max(y.len() / 2, FEWEST_ROWS):
        raise InputError(
            f"The target {name} has {y.n_unique():,} classes in {y.len():,} rows, too many to learn. "
            "If it is a quantity, use --numeric and --task regression."
        )
    if y.dtype.is_float() and (y == y.floor()).all() and (y.abs() < 2**53).all():
        return y.cast(pl.Int64), decided
    return (y if y.dtype.is_integer() or column.kind == "boolean" else y.cast(pl.String)), decided


def check_usable(table: Table, name: str) -> None:
    if table.frame.get_column(name).dtype == pl.Binary or table.columns[name].kind == "list":
        raise InputError(f"{quoted(name)} holds lists or bytes, so it cannot serve as --keep, --group or --time.")


def group_numbers(cells: pl.Series) -> np.ndarray:
    """Rows with no group share one, which cannot leak."""
    if cells.n_unique() < 2:
        raise InputError(f"--group {quoted(cells.name)} has only one value, so no group can be held out.")
    return cells.cast(pl.String).rank("dense").fill_null(0).to_numpy().astype(np.int64)


def time_ranks(table: Table, cells: pl.Series) -> np.ndarray:
    name = quoted(cells.name)
    if any(notice.column == cells.name and notice.topic == "date order" for notice in table.notices):
        raise InputError(f"--time {name} could be day first or month first: say which with --date-order dmy or mdy.")
    if table.columns[cells.name].kind not in ("date", "number"):
        cells = cells.cast(pl.String)
        sorts_as_text = cells.str.contains(r"^(\d{4}|\d+$)").all() and cells.str.len_chars().n_unique() == 1  # 2024-Q1
        if not sorts_as_text:
            raise InputError(f"--time needs dates or numbers, but {name} holds {quoted(cells[0])}.")
    if cells.n_unique() < 2:
        raise InputError(f"--time {name} has only one value, so it puts the rows in no order.")
    return cells.rank("dense").to_numpy().astype(np.int64)
