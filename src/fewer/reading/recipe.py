"""The decisions behind a selection as plain data, and their replay on another file."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import polars as pl

from fewer.errors import InputError
from fewer.reading.earlier import AS_WRITTEN, Earlier
from fewer.reading.kinds.labels import respelled
from fewer.reading.kinds.scales import Sizes
from fewer.reading.kinds.typist import typed
from fewer.reading.model import Cells, Column, Kind, Table
from fewer.reading.names import loosely, matching, suggestion
from fewer.reading.notices import Notice, counted, listed, quoted, summarise
from fewer.reading.options import FILE_OPTIONS, ReadOptions
from fewer.reading.preparing.dataset import Dataset
from fewer.reading.preparing.levels import Level
from fewer.reading.sources import load, unheeded

MOST_STORED_LEVELS = 1000
MOST_NEW_LEVELS = 0.2
"""As a share of rows. More than that suggests another coding or encoding."""
LEAST_CHANCE = 1e-4
"""If it is less likely than this that no record has a key, the key was renamed or left out."""
_DAMAGED = "The result's reading decisions are damaged ({}): run the selection again."
_SKIPPED_ROWS = {"empty rows", "repeated headers", "units row", "footer rows", "subtotal rows"}


def make_recipe(dataset: Dataset, features: Sequence[str]) -> dict[str, Any]:
    """All that `replay` needs to produce `features`, which are units of the dataset or columns of its X."""
    table = dataset.table
    outputs = [name for feature in features for name in dataset.feature_groups.get(feature, [feature])]
    dummies = {name: dataset.levels[name] for name in outputs if name in dataset.levels}
    columns = {}
    for name in dict.fromkeys(dummies[name].column if name in dummies else name for name in outputs):
        cells, column = table.frame.get_column(name), table.columns[name]
        columns[name] = column._asdict() | {"gap_codes": list(column.gap_codes)}
        columns[name] |= {"fractional": cells.dtype.is_float(), "object": table.objects.get(name), "levels": None}
        columns[name]["missing"] = cells.null_count() / cells.len()
        if column.kind == "date":
            columns[name]["timed"] = cells.dtype != pl.Date
        elif column.kind == "number" and not column.filled_only:
            sizes = Sizes.of(cells if cells.dtype.is_numeric() else cells.cast(pl.String).cast(pl.Int64))
            columns[name]["sizes"] = sizes and list(sizes)
        elif column.kind == "category" and not column.filled_only:
            levels = cells.drop_nulls().unique().cast(pl.String)
            columns[name]["levels"] = sorted(levels) if levels.len() <= MOST_STORED_LEVELS else None
    return {
        "options": {option: getattr(table.options, option) for option in FILE_OPTIONS},
        "columns": columns,
        "dummies": {name: level._asdict() for name, level in dummies.items()},
        "outputs": outputs,
    }


def load_like(recipe: Mapping[str, Any], source: Any, options: ReadOptions) -> Cells:
    """Another file's cells as they are written, for `replay` and for whoever wants more of them."""
    try:
        known = {name: Earlier.of(entry).column for name, entry in recipe["columns"].items()}
        stated = ReadOptions(**(recipe["options"] | options.stated()))
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(_DAMAGED.format(error)) from error
    return load(source, stated, known)


def replay(recipe: Mapping[str, Any], source: Any, options: ReadOptions | None = None) -> Table:
    """The recipe's columns from another file or frame, with every row. What `options` sets outranks the recipe."""
    given = options or ReadOptions()
    try:
        options = ReadOptions(**(recipe["options"] | given.stated()))
        stored = dict(recipe["columns"].items())
        earlier = {name: Earlier.of(entry) for name, entry in stored.items()}
        known = {name: each.column for name, each in earlier.items()}
        gaps = {name: min(abs(entry.get("missing", 0.0)), 1.0) for name, entry in stored.items()}
        objects = {name: entry["object"] for name, entry in stored.items() if entry["object"]}
        levels = {name: [str(level) for level in entry["levels"]] for name, entry in stored.items() if entry["levels"]}
        dummies = {name: Level(**entry) for name, entry in recipe["dummies"].items()}
        outputs = {name: known[dummies[name].column if name in dummies else name] for name in recipe["outputs"]}
        if any(column.kind not in get_args(Kind) for column in known.values()):
            raise KeyError("kind")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(_DAMAGED.format(error)) from error

    loaded = source if isinstance(source, Cells) else load_like(recipe, source, given)
    inherited = _inherited(options, given, loaded)
    clocks = [column.clock for column in known.values() if column.clock]
    present = set(map(loosely, loaded.frame.columns)) if clocks else ()
    wanted = {clock: AS_WRITTEN for clock in clocks if loosely(clock) in present}
    wanted |= {name: each.to_read for name, each in earlier.items()}
    needed = _needed(loaded, wanted, _optional_keys(loaded, objects, gaps), inherited)
    table = typed(needed, replace(options, categorical=(), numeric=()), wanted)
    # Whoever joins the output to the input by position must hear of every skipped row.
    notices = [replace(notice, warning=True) if notice.topic in _SKIPPED_ROWS else notice for notice in table.notices]
    notices += unheeded(given, loaded)
    as_they_are = matching(given.numeric, known, "--numeric")
    columns = {name: each.matched(table, name, name in as_they_are, notices) for name, each in earlier.items()}
    for name, seen in levels.items():
        if not known[name].declared:
            columns[name] = respelled(columns[name].cast(pl.String), seen)
        unseen = columns[name].filter(~columns[name].cast(pl.String).is_in(seen)).drop_nulls()
        if count := unseen.len():
            message = f"{quoted(name)}: {counted(count, 'cell')} with a new level, such as {quoted(unseen[0])}."
            many = count > max(MOST_NEW_LEVELS * table.frame.height, 1)
            notices.append(Notice("new levels", message + inherited * many, count, name, warning=many))
    frame = pl.DataFrame(list(columns.values()))
    frame = pl.DataFrame([dummies[name].dummy(frame, name) if name in dummies else columns[name] for name in outputs])
    kinds = {name: Column("number") if name in dummies else column for name, column in outputs.items()}
    kinds |= {name: Column("boolean") for name, column in outputs.items() if column.filled_only}
    return replace(table, frame=frame, columns=kinds, notices=summarise(notices), objects=objects)


def _inherited(options: ReadOptions, given: ReadOptions, cells: Cells) -> str:
    """A sentence on the options that came from the earlier run, for when they may not suit this file."""
    flags = [
        FILE_OPTIONS[option] + (f" {quoted(value)}" if isinstance(value, str) else "")
        for option, value in options.stated().items()
        if option in cells.heeded and option not in given.stated()
    ]
    return f" The file was read with {' '.join(flags)}, as the first one was." if flags else ""


def _optional_keys(cells: Cells, objects: Mapping[str, str], gaps: Mapping[str, float]) -> set[str]:
    """Keys that a few records may all lack by chance, and the keys of a selected object that is itself there."""
    present = {*cells.objects.values(), *cells.frame.columns}
    parents = {name.partition(".")[0] for name in cells.nested}
    keys = (name for name in gaps if cells.records or name.partition(".")[0] in parents)
    by_chance = {name for name in keys if gaps[name] ** cells.frame.height > LEAST_CHANCE}
    return by_chance | {name for name, whole in objects.items() if whole in present}


def _needed(cells: Cells, known: Mapping[str, Column], optional: set[str], inherited: str) -> Cells:
    """Only the known columns, under the names that they had."""
    present = {column.name: column for column in cells.frame.get_columns()}
    by_spelling = {loosely(name): column for name, column in present.items() if name not in known}
    columns, absent, notices = [], [], list(cells.notices)
    for name in known:
        column = present.get(name, by_spelling.get(loosely(name)))
        if column is None and name in optional:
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
        raise InputError(f"The data lacks {lacking} {listed(absent, 10)}. {suggestion(absent[0], others)}{inherited}")
    return replace(cells, frame=pl.DataFrame(columns), notices=notices)
