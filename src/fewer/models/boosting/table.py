"""The table as the real model would be given it, one feature at a time."""

from collections.abc import Iterator
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe

from fewer.data.columns import Columns, Holds
from fewer.data.encoder import Encoder
from fewer.data.encoding import Features, KnownLevels, encoded, medians
from fewer.data.problem import Problem
from fewer.models.boosting.given import UnhonouredError
from fewer.models.boosting.recipe import Translation
from fewer.models.plain.column_lists import ColumnLists

_CELLS_AT_ONCE = 2**22


class BoostingTable:
    """It refuses a table that the library would read in some other way, or not at all."""

    def __init__(self, problem: Problem, recipe: Translation) -> None:
        self._problem, self.recipe, table = problem, recipe, problem.columns
        self._is_raw = problem.encoder is None or problem.encoder.text == "unchanged"
        self.encoder: Any = (
            Encoder(problem.target.task, text="code", most_levels=np.inf) if self._is_raw else problem.encoder
        )
        if table.is_sparse:
            raise UnhonouredError("the table is sparse")
        lists, every = ColumnLists(recipe.estimator, table), np.arange(table.n_columns)
        listed, directions = (
            next((lists[name](every) for name in names.split() if name in lists), None)
            for names in (recipe.listed_categories, recipe.listed_directions)
        )
        self._directions = np.zeros(table.n_columns, int) if directions is None else np.array(directions)
        self._is_listed = np.zeros(table.n_columns, bool)
        self._is_listed[np.equal(listed, "c") if listed and isinstance(listed[0], str) else listed or []] = True
        self._is_ordered = np.zeros(table.n_columns, bool)
        if self._is_raw:
            self._check_raw(table)
            if recipe.knows_only_pandas and is_pandas_dataframe(table.X):
                self._is_ordered[:] = [getattr(dtype, "ordered", False) for dtype in table.X.dtypes]
        self._check_categories(listed is not None)
        if table.has_gaps and not recipe.takes_gaps and not self.encoder.fill_gaps:
            raise UnhonouredError("the table has gaps")
        self.validation = recipe.validation and self._like_the_table(recipe.validation[0])

    def kinds(self, features: Features) -> dict[str, np.ndarray]:
        """For each feature, whether it is a category, and its monotone direction."""
        is_category = self._is_listed.copy()
        for column, encoding in features.encodings.items():
            is_category[column] = (
                isinstance(encoding, KnownLevels) and encoding.as_code and not self._is_ordered[column]
            )
        return {"is_category": is_category[features.sources], "directions": self._directions[features.sources]}

    def values(
        self, features: Features, wanted: np.ndarray, trained: np.ndarray, *parts: np.ndarray
    ) -> Iterator[tuple]:
        """The numbers and values of these columns' features: for two parts of the rows, around any validation table."""
        table, step = self._problem.columns, max(1, _CELLS_AT_ONCE // self._problem.columns.n_rows)
        for columns in (wanted[first : first + step] for first in range(0, len(wanted), step)):
            whole = self._matrix(table, features, columns)
            extra = self._matrix(self.validation, features, columns) if self.validation else whole[:0]
            fillers = medians(whole[trained]) if self.encoder.fill_gaps else None
            for place, number in enumerate(np.flatnonzero(np.isin(features.sources, columns))):
                values = np.concatenate([whole[:, place][parts[0]], extra[:, place], whole[:, place][parts[1]]])
                yield number, values if fillers is None else np.nan_to_num(values, copy=False, nan=fillers[place])

    def _matrix(self, table: Columns, features: Features, columns: np.ndarray) -> np.ndarray:
        rows = features.rows if table is features.table else None
        matrix = encoded(table, features.encodings, columns, np.float64, rows)
        for place, column in enumerate(columns.tolist() if self._is_raw and features.encodings else ()):
            if not isinstance(levels := features.encodings.get(column), KnownLevels):
                continue
            if is_pandas_dataframe(table.X):
                codes = table.X.iloc[:, column].cat.codes.to_numpy()
                matrix[:, place] = np.where(codes < 0, np.nan, codes)
            elif None in levels.levels:
                matrix[matrix[:, place] == levels.levels.index(None), place] = np.nan
        return matrix

    def _check_raw(self, table: Columns) -> None:
        if not table.is_plain:
            dtypes = nw.from_native(table.X, eager_only=True).schema.dtypes() if table.is_frame else [nw.Object()]
            is_read = self.recipe.reads_categories and (
                is_pandas_dataframe(table.X) or not self.recipe.knows_only_pandas
            )
            for dtype, holds in zip(dtypes, table.holds, strict=False):
                is_category = is_read and holds == Holds.LEVELS and dtype in (nw.Categorical, nw.Enum)
                if not (is_category or dtype.is_numeric() or dtype == nw.Boolean):
                    raise UnhonouredError("some columns are neither numbers nor categories that it reads")
        for columns in table.blocks(table.gappy) if table.has_gaps else ():
            part = table.take(None, columns)
            cells = part.to_numpy(float, na_value=np.nan) if is_pandas_dataframe(part) else np.asarray(part, float)
            if np.isinf(cells).any():
                raise UnhonouredError("the table has infinite values")

    def _check_categories(self, has_list: bool) -> None:
        table, recipe = self._problem.columns, self.recipe
        is_levels, keeps_levels = table.holds == Holds.LEVELS, self.encoder.text != "one-hot"
        is_category = self._is_listed | (is_levels & keeps_levels & ~self._is_ordered)
        if has_list and (self._is_raw or self.encoder.text != "code") and not table.all_numbers:
            agrees = (is_levels <= self._is_listed) if recipe.list_replaces_dtypes else (is_levels == self._is_listed)
            if not (agrees.all() and keeps_levels) or self._is_ordered.any():
                raise UnhonouredError("its list of categories differs from the table's")
        if not np.isin(self._directions, (-1, 0, 1)).all() or self._directions[is_category].any():
            raise UnhonouredError("its monotone constraints are not -1, 0 or 1 on numbers")
        for column in np.flatnonzero(is_category).tolist():
            if not is_levels[column]:
                codes = table.numbers(np.array([column])) if table.holds[column] == Holds.NUMBERS else np.array([-1])
                codes = np.unique(codes[~np.isnan(codes)])
                if (codes < 0).any() or (codes % 1).any():
                    raise UnhonouredError(f"the categories of {table.name(column)!r} are not whole numbers from 0")
                count, largest = len(codes), codes.max(initial=0)
            elif self._is_raw and is_pandas_dataframe(table.X):
                count, largest = len(table.levels(column)[1]) - 1, len(table.X.dtypes.iloc[column].categories)
            else:
                count = largest = min(len(table.levels(column)[1]) - 1, self.encoder.most_levels)
            # XGBoost keeps a bin for every number up to the largest.
            if (largest if recipe.settings.levels.by_value else count) > recipe.most_levels:
                raise UnhonouredError(f"{table.name(column)!r} has too many levels")

    def _like_the_table(self, X: Any) -> Columns:
        table, given = self._problem.columns, Columns(X)
        is_alike = type(given.X) is type(table.X) and (given.n_columns, given.names) == (table.n_columns, table.names)
        if is_alike and self._is_raw and not table.is_plain and is_pandas_dataframe(X):
            pairs = (each.dtypes[table.holds == Holds.LEVELS] for each in (X, table.X))
            is_alike = all(a == b and a.categories.equals(b.categories) for a, b in zip(*pairs, strict=True))
        if not is_alike or (given.holds != table.holds).any():
            raise UnhonouredError("its validation table is not of the same kind as X")
        if self._is_raw:
            self._check_raw(given)
        return given
