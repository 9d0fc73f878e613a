"""The prices of columns, from a table of names and prices."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

import polars as pl

from fewer.assess.study import Study
from fewer.errors import InputError
from fewer.reading import Dataset, ReadOptions
from fewer.reading.kinds.typist import typed
from fewer.reading.model import Cells, Column
from fewer.reading.names import find
from fewer.reading.notices import listed, quoted
from fewer.reading.sources import load


def read_costs(costs: Any) -> Any:
    """A file or a frame becomes a dict. Any other form is the selector's to judge."""
    is_file = isinstance(costs, str | PathLike)
    if not is_file and not hasattr(costs, "columns"):
        return costs
    try:
        cells = load(costs, ReadOptions())
        if cells.frame.width != 2:
            raise InputError(f"It has {cells.frame.width:,} column(s), and needs two: a name and a price.")
        if is_file and _is_a_price(cells.frame.columns[1]):  # the first line is no header
            cells = load(costs, ReadOptions(header=False))
        return _prices(cells)
    except InputError as error:
        raise InputError(f"Cannot use --costs. {error}") from error


def costs_for(dataset: Dataset, costs: Any, groups: Mapping[str, Any]) -> Any:
    """A price list may name columns that are no candidates. Each level of a category has that category's price."""
    if not isinstance(costs, Mapping):
        return costs
    known, prices = {*dataset.X.columns, *groups}, {}
    for given, price in costs.items():
        if not isinstance(given, str) or given in known:
            prices[given] = price
            continue
        name = find(given, {*known, *dataset.table.columns, *dataset.aside}, "--costs")
        levels = [dummy for dummy, level in dataset.levels.items() if level.column == name]
        prices = dict.fromkeys([name] if name in known else levels, price) | prices
    return prices


def unpriced(study: Study) -> list[str]:
    """A notice, since a price of 1 may be very little or very much beside the others."""
    if not isinstance(costs := study.options.costs, Mapping):
        return []
    names = [study.names[unit] for unit in sorted(study.everything - study.problem.units.subset(list(costs)))]
    return [f"With no price in --costs, {listed(names)} cost 1 each."] if names else []


def _is_a_price(heading: str) -> bool:
    return typed(Cells(pl.DataFrame({"price": [heading]})), ReadOptions(), {}).columns["price"].kind == "number"


def _prices(cells: Cells) -> dict[str, float]:
    name, price = cells.frame.columns
    kinds = {name: Column("category", declared=True), price: Column("number", declared=True)}
    prices = {}
    for column, amount in typed(cells, ReadOptions(), kinds).frame.iter_rows():
        if column is None or amount is None or str(column) in prices:
            flaw = "A price has no name" if column is None else f"{quoted(column)} needs exactly one price"
            raise InputError(f"{flaw}; give each name once, with a number.")
        prices[str(column)] = float(amount)
    return prices
