"""Files and frames to typed columns, and typed columns to a selection problem.

    table = read("churn.csv", ReadOptions())      # decide each column's kind
    dataset = prepare(table, "Churn")             # choose the target and the candidates
    recipe = make_recipe(dataset, features)       # plain data, fit for JSON
    write(replay(recipe, "next.csv").frame, "chosen.parquet", inputs=["next.csv"])

Names load on first use, so that the selectors, which need only the encoding, never import polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewer.table.dataset import Dataset as Dataset
    from fewer.table.dataset import prepare as prepare
    from fewer.table.model import Column as Column
    from fewer.table.model import Notice as Notice
    from fewer.table.model import Table as Table
    from fewer.table.options import ReadOptions as ReadOptions
    from fewer.table.reading import read as read
    from fewer.table.recipe import make_recipe as make_recipe
    from fewer.table.recipe import replay as replay
    from fewer.table.writing import write as write

_MODULES = {
    "Column": "model",
    "Dataset": "dataset",
    "Notice": "model",
    "ReadOptions": "options",
    "Table": "model",
    "make_recipe": "recipe",
    "prepare": "dataset",
    "read": "reading",
    "replay": "recipe",
    "write": "writing",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
