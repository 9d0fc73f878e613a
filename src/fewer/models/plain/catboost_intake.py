"""CatBoost reads categories only where it is told to, takes no gap in them, and crashes on dates in a polars frame."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from narwhals.dependencies import is_pandas_dataframe
from sklearn.pipeline import Pipeline

from fewer.data.columns import Columns, Holds
from fewer.data.encoder import Encoder, plain_names
from fewer.data.encoding import Features, KnownLevels
from fewer.data.target import Target
from fewer.models.families import family_of
from fewer.models.plain.column_lists import ColumnLists, children_of

MISSING_LEVEL = "(missing)"


@dataclass(eq=False, repr=False, kw_only=True)
class TextKeepingEncoder(Encoder):
    """Gives a frame in which the columns named in `kept` are text without gaps, and the rest are encoded."""

    kept: tuple[Any, ...] = ()

    def features(self, table: Columns, target: Target, rows: np.ndarray | None = None) -> Features:
        features = super().features(table, target, rows)
        self.kept_ = [column for column, name in enumerate(table.names or ()) if name in self.kept]
        # One empty feature holds the place of each.
        features.encodings |= dict.fromkeys(self.kept_, KnownLevels((), as_code=True))
        features.widths[self.kept_] = 1
        return features

    def _apply(self, table: Columns, training_rows: slice | None) -> Any:
        cells = list(super()._apply(table, training_rows).T)
        for column in self.kept_:
            codes, levels = table.levels(column)
            # One gap makes floats of pandas' integers, and 1.0 must stay the level that 1 is.
            ending = ".0" if table.holds[column] == Holds.NUMBERS else ""
            texts = [MISSING_LEVEL if level is None else level.removesuffix(ending) for level in levels]
            cells[self.sources_.searchsorted(column)] = np.array(texts, object)[codes]
        library = nw.get_native_namespace(table.X) if is_pandas_dataframe(table.X) else pl
        return library.DataFrame(dict(zip(plain_names(self.get_feature_names_out()), cells, strict=True)))


def catboosts_of(estimator: Any) -> Iterator[Any]:
    """Those that get X with no step before them."""
    if isinstance(estimator, Pipeline):
        for first in [step for _, step in estimator.steps if step not in (None, "passthrough")][:1]:
            yield from catboosts_of(first)
    elif family_of(estimator).name == "catboost":
        yield estimator
    elif hasattr(estimator, "get_params"):
        for _, child, _ in children_of(estimator):
            yield from catboosts_of(child)


def has_dates(table: Columns) -> bool:
    return bool(np.isin(table.holds, (Holds.DATES, Holds.TIMESTAMPS)).any())


def told_of(estimator: Any, table: Columns, *settings: str) -> list[int]:
    """The columns that these settings of its CatBoost models list."""
    everything = np.arange(table.n_columns)
    given = [ColumnLists(model, table).rewritten(everything) for model in catboosts_of(estimator)]
    return sorted({column for lists in given for setting in settings for column in lists.get(setting, ())})
