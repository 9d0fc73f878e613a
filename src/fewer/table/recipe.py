"""The decisions behind a selection as plain data, and their replay on another file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, get_args

import polars as pl

from fewer.errors import InputError
from fewer.table.dataset import Dataset
from fewer.table.kinds import typed
from fewer.table.labels import respelled
from fewer.table.levels import Level
from fewer.table.model import Cells, Column, Kind, Notice, Table, counted, listed, quoted, summarise
from fewer.table.names import loosely, suggestion
from fewer.table.options import ReadOptions
from fewer.table.reading import load

MOST_STORED_LEVELS = 1000
_FILE_OPTIONS = ("separator", "encoding", "header", "sheet")


def make_recipe(dataset: Dataset, features: Sequence[str]) -> dict[str, Any]:
    """All that `replay` needs to produce `features`, which are units of the dataset or columns of its X."""
    table = dataset.table
    outputs = [name for feature in features for name in dataset.feature_groups.get(feature, [feature])]
    dummies = {name: dataset.levels[name] for name in outputs if name in dataset.levels}
    columns = {}
    for name in dict.fromkeys(dummies[name].column if name in dummies else name for name in outputs):
        cells = table.frame.get_column(name)
        columns[name] = table.columns[name]._asdict()
        columns[name] |= {"fractional": cells.dtype.is_float(), "object": table.objects.get(name), "levels": None}
        if table.columns[name].kind == "category":
            levels = cells.drop_nulls().unique().cast(pl.String)
            columns[name]["levels"] = sorted(levels) if levels.len() <= MOST_STORED_LEVELS else None
    return {
        "options": {option: getattr(table.options, option) for option in _FILE_OPTIONS},
        "columns": columns,
        "dummies": {name: level._asdict() for name, level in dummies.items()},
        "outputs": outputs,
    }


def replay(recipe: Mapping[str, Any], source: Any, options: ReadOptions | None = None) -> Table:
    """The recipe's columns from another file or frame, with every row. What `options` sets outranks the recipe."""
    defaults = asdict(ReadOptions())
    given = {option: value for option, value in asdict(options or ReadOptions()).items() if value != defaults[option]}
    try:
        options = ReadOptions(**(recipe["options"] | given))
        stored = dict(recipe["columns"].items())
        known = {name: Column(entry["kind"], entry["spelling"], entry["declared"]) for name, entry in stored.items()}
        fractional = [name for name, entry in stored.items() if entry["fractional"]]
        objects = {name: entry["object"] for name, entry in stored.items() if entry["object"]}
        levels = {name: [str(level) for level in entry["levels"]] for name, entry in stored.items() if entry["levels"]}
        dummies = {name: Level(**entry) for name, entry in recipe["dummies"].items()}
        outputs = {name: known[dummies[name].column if name in dummies else name] for name in recipe["outputs"]}
        if any(column.kind not in get_args(Kind) for column in known.values()):
            raise KeyError("kind")
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"The result's reading decisions are damaged ({error}): run the selection again.") from error

    table = typed(_needed(load(source, options), known, objects), replace(options, categorical=(), numeric=()), known)
    notices = table.notices
    columns = {cells.name: cells for cells in table.frame.get_columns()}
    # Whole values in a column of decimals must not change the output's schema from one file to the next.
    columns |= {name: columns[name].cast(pl.Float64) for name in fractional if columns[name].dtype.is_integer()}
    for name, seen in levels.items():
        if not known[name].declared:
            columns[name] = respelled(columns[name].cast(pl.String), seen)
        unseen = columns[name].filter(~columns[name].cast(pl.String).is_in(seen)).drop_nulls()
        if count := unseen.len():
            message = f"{quoted(name)}: {counted(count, 'cell')} with a new level, such as {quoted(unseen[0])}."
            notices.append(Notice("new levels", message, count, name))
    frame = pl.DataFrame(list(columns.values()))
    frame = pl.DataFrame([dummies[name].dummy(frame, name) if name in dummies else columns[name] for name in outputs])
    kinds = {name: Column("number") if name in dummies else column for name, column in outputs.items()}
    return replace(table, frame=frame, columns=kinds, notices=summarise(notices), objects=objects)


def _needed(cells: Cells, known: Mapping[str, Column], objects: Mapping[str, str]) -> Cells:
    """Only the known columns, under the names that they had."""
    present = {column.name: column for column in cells.frame.get_columns()}
    by_spelling = {loosely(name): column for name, column in present.items() if name not in known}
    present_objects = {*cells.objects.values(), *present}
    columns, absent, notices = [], [], list(cells.notices)
    for name in known:
        column = present.get(name, by_spelling.get(loosely(name)))
        if column is None and objects.get(name) in present_objects:
            column = pl.repeat(None, cells.frame.height, dtype=pl.String, eager=True)
            message = f"No record has {quoted(name)}, so it is missing throughout."
            notices.append(Notice("absent keys", message, cells.frame.height, name, warning=True))
        if column is None:
            absent.append(name)
        else:
            columns.append(column.alias(name))
    if absent:
        others = [name for name in present if name not in known] or list(present)
        lacking = "the selected column" if len(absent) == 1 else f"{len(absent):,} selected columns:"
        raise InputError(f"The data lacks {lacking} {listed(absent, 10)}. {suggestion(absent[0], others)}")
    return replace(cells, frame=pl.DataFrame(columns), notices=notices)
