"""A test table, read with the first table's decisions, less the rows that the first table has too."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from fewer.api.examples import examples_in, has_column
from fewer.api.provenance import data_hash, source_of
from fewer.assess.deploying import labels_recipe
from fewer.assess.splits.choice import Splitting
from fewer.assess.testing.repeats import repeated_rows
from fewer.assess.testing.rows import Examples, TestSet
from fewer.errors import InputError
from fewer.reading import Dataset, Notice, ReadOptions, load_like, make_recipe, replay
from fewer.reading.formats.frames import from_frame
from fewer.reading.model import Cells
from fewer.reading.notices import counted, quoted

MOST_MARKS = 3
Pairs = dict[str, tuple[pl.Series, pl.Series]]
"""By name, a column of the first table and of the test table."""


def identity_of(test: Any) -> str:
    """Enough to tell one test table from another. A missing file is refused before anything is fitted."""
    if not isinstance(test, str | PathLike):
        return f"a frame ({data_hash(None, from_frame(test).frame)[:12]})"
    if (source := source_of(test)) is None or not (path := Path(source).expanduser()).exists():
        raise InputError(f"Cannot test on {str(test)!r}: there is no such file.")
    return f"{source} ({data_hash(source, pl.DataFrame())[:12]})" if path.is_file() or path.is_dir() else source


def read_test(source: Any, splitting: Splitting, weight: str | None) -> TestSet:
    name = "the test table" if source_of(source) is None else repr(source_of(source))
    try:
        return _read_test(source, name, splitting, weight)
    except InputError as error:
        cause = str(error).replace("selected column", "candidate column", 1)
        raise InputError(f"Cannot test on {name}. {cause}") from error


def _read_test(source: Any, name: str, splitting: Splitting, weight: str | None) -> TestSet:
    dataset, split, notices = splitting.dataset, splitting.split, []
    columns = make_recipe(dataset, dataset.X.columns)
    cells = load_like(columns, source, ReadOptions())
    examples, rows = examples_in(cells, columns, labels_recipe(dataset, weight), notices)
    group = dataset.group or (split.column if split.kind == "group" else None)
    if group and not split.detected and not has_column(cells, group):
        raise InputError(f"The data lacks {quoted(group)}, which marks the groups.")
    pairs = _in_both(dataset, cells, rows, [group, dataset.time])
    repeats, alike = _repeats(dataset, examples, pairs, [group, dataset.time])
    if repeats.all():
        raise InputError("Every one of its rows is in the first table too; give rows that the selection has not seen.")
    if alike:
        notices.append(Notice("", f"Kept {counted(alike, 'row')} equal to one in the first table, as by chance."))

    earlier_groups, groups = _ranks(pairs.get(group or ""))
    earlier_times, times = _ranks(pairs.get(dataset.time or ""))
    earlier_times, times = (earlier_times, times) if times is not None and times.all() else (None, None)
    examples = replace(examples, groups=groups, times=times).take(np.flatnonzero(~repeats))
    doubts = {}
    if examples.groups is not None and earlier_groups is not None:
        shared = np.isin(examples.groups, earlier_groups[earlier_groups > 0])
        doubts[f"in a group of {quoted(group)} that the first table has too, which flatters the model"] = shared
    if examples.times is not None and earlier_times is not None:
        doubts[f"from before the first table's last {quoted(dataset.time)}"] = examples.times < earlier_times.max()
    warnings = (
        [f"Left out {counted(repeated, 'row')} of {name} that the first table has too."]
        if (repeated := int(repeats.sum()))
        else []
    )
    warnings += [
        f"The test has {counted(int(mask.sum()), 'row')} {what}." for what, mask in doubts.items() if mask.any()
    ]
    told = {loud: [f"In {name}: {each.message}" for each in notices if each.warning == loud] for loud in (True, False)}
    return TestSet(
        examples,
        f"of {name}",
        source_of(source),
        earlier_times=earlier_times,
        earlier_groups=earlier_groups,
        repeated=repeated,
        warnings=warnings + told[True],
        notices=told[False],
    )


def _in_both(dataset: Dataset, cells: Cells, rows: np.ndarray, wanted: list[str | None]) -> Pairs:
    """The wanted columns, and a few that were set aside and that tell rows apart, such as IDs."""
    pairs, frame = {}, dataset.frame
    aside = (name for name in dataset.aside if dataset.kinds[name] in ("number", "category", "text"))
    marks = [name for name in aside if name in frame.columns and 2 * frame.get_column(name).n_unique() > len(frame)]
    for name in dict.fromkeys([*filter(None, wanted), *marks[:MOST_MARKS]]):
        if name in frame.columns and has_column(cells, name):
            try:
                pairs[name] = (
                    frame.get_column(name),
                    replay(make_recipe(dataset, [name]), cells).frame.to_series()[rows],
                )
            except InputError:
                if name in wanted:
                    raise
    return pairs


def _repeats(dataset: Dataset, test: Examples, pairs: Pairs, roles: list[str | None]) -> tuple[np.ndarray, int]:
    others = {name: pair for name, pair in pairs.items() if name not in dataset.X.columns}
    first = pl.DataFrame([dataset.y, *dataset.X, *(pair[0] for pair in others.values())])
    second = pl.DataFrame([test.y, *test.X, *(pair[1] for pair in others.values())])
    return repeated_rows(first, second, [name for name in others if name not in roles])


def _ranks(pair: tuple[pl.Series, pl.Series] | None) -> tuple[np.ndarray | None, np.ndarray | None]:
    """From 1, over both tables, with 0 for a gap."""
    if pair is None:
        return None, None
    texts = [each.cast(pl.String) if each.dtype in (pl.Categorical, pl.Enum) else each for each in pair]
    both = pl.concat([each.to_frame("value") for each in texts], how="vertical_relaxed").to_series()
    first, second = np.split(both.rank("dense").fill_null(0).to_numpy().astype(np.int64), [len(pair[0])])
    return first, second
