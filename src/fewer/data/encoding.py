"""Columns as the numbers that a model takes. Whatever an encoding knows, it has learnt from training rows.

No encoding looks at another column, so encoding a table and slicing it can be done in either order.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from sklearn import config_context
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from fewer.data.columns import Columns, Holds
from fewer.data.target import Target

MAX_DUMMIES = 32
DATE_PARTS = {Holds.DATES: ("days", "month", "weekday"), Holds.TIMESTAMPS: ("days", "month", "weekday", "hour")}
SECONDS_PER_DAY = 86_400


@dataclass(frozen=True)
class Measured:
    """A number as it is, or a date as its parts. If `marks_gaps`, a last feature says where it is missing."""

    holds: Holds
    marks_gaps: bool

    @property
    def suffixes(self) -> list[str]:
        return ([f"_{part}" for part in DATE_PARTS.get(self.holds, ())] or [""]) + ["_missing"] * self.marks_gaps

    def of(self, table: Columns, column: int) -> np.ndarray:
        """[row, feature]"""
        if self.holds == Holds.NUMBERS:
            values = table.numbers(np.array([column]))
        else:
            at = table.moments(column).dt
            parts = [at.epoch("s") / SECONDS_PER_DAY, at.month(), at.weekday(), at.hour()]
            values = np.column_stack(
                [part.cast(pl.Float64).to_numpy() for part in parts[: len(DATE_PARTS[self.holds])]]
            )
        return np.column_stack([values, np.isnan(values[:, 0])]) if self.marks_gaps else values


@dataclass(frozen=True)
class KnownLevels:
    """The levels that training rows have, as a dummy each or as one code. None is the missing level."""

    levels: tuple[str | None, ...]
    as_code: bool = False

    @property
    def suffixes(self) -> list[str]:
        return [""] if self.as_code else [f"_{'missing' if level is None else level}" for level in self.levels]

    def codes(self, table: Columns, column: int) -> np.ndarray:
        """Each row's position among the levels, or -1 for a new one."""
        (codes, levels), known = table.levels(column), {level: code for code, level in enumerate(self.levels)}
        return np.array([known.get(level, -1) for level in levels], np.int32)[codes]

    def of(self, table: Columns, column: int) -> np.ndarray:
        codes = self.codes(table, column)
        return np.where(codes < 0, np.nan, codes)[:, None] if self.as_code else (np.c_[: len(self.levels)] == codes).T


class LevelMeans:
    """Many levels, each as the mean target of its rows: one feature, or one for each class or output past two."""

    def __init__(self, levels: KnownLevels, codes: np.ndarray, target: Target) -> None:
        self._levels, self._training = levels, (codes, target)
        n_outputs = target.n_classes if target.n_classes > 2 else target.values.size // len(target)
        self.suffixes = [""] if n_outputs == 1 else [f"_{output}" for output in range(n_outputs)]

    @cached_property
    def learnt(self) -> tuple[np.ndarray, np.ndarray]:
        """Features by code, with a last row for a new level; and those of the training rows, which are cross-fitted."""
        codes, target = self._training
        outputs = target.numbers[:, None] == np.arange(target.n_classes) if target.n_classes > 2 else target.numbers
        folds, every_code = KFold(5, shuffle=True, random_state=0), np.c_[: len(self._levels.levels) + 1]
        by_code, by_row = [], []
        for output in outputs.reshape(len(codes), -1).T.astype(float):
            encoder = TargetEncoder([every_code[:-1, 0]], target_type="continuous", cv=folds)

            with config_context(assume_finite=True, skip_parameter_validation=True, transform_output="default"):
                by_row.append(encoder.fit_transform(codes[:, None], output))
            by_code.append(np.append(encoder.encodings_[0], encoder.target_mean_))
        return np.column_stack(by_code), np.hstack(by_row)

    def of(self, table: Columns, column: int) -> np.ndarray:
        return self.learnt[0][self._levels.codes(table, column)]

    def forget_rows(self) -> None:
        """A fitted model is shared and saved, so it must not carry its training targets."""
        vars(self).update(learnt=(self.learnt[0], None), _training=None)


Encoding = Measured | KnownLevels | LevelMeans
Text = Literal["one-hot", "category", "code", "unchanged"]


class Features:
    """A table encoded as its training `rows` teach, and handed out a few columns at a time. Gaps are NaN."""

    def __init__(
        self,
        table: Columns,
        target: Target,
        rows: np.ndarray | None = None,
        *,
        mark_gaps: bool = False,
        text: Text = "one-hot",
        most_levels: float = MAX_DUMMIES,
    ) -> None:
        self.table, self.rows = table, slice(None) if rows is None else rows
        self.encodings: dict[int, Encoding] = {}
        """By column, for all that are not plain numbers."""
        is_special = table.holds != Holds.NUMBERS
        is_special |= table.gappy if mark_gaps and not table.is_sparse else False
        for column in np.flatnonzero(is_special).tolist():
            if (holds := Holds(table.holds[column])) == Holds.LEVELS:
                codes, names = table.levels(column)
                is_seen = np.bincount(codes[self.rows], minlength=len(names)) > 0
                encoding = KnownLevels(tuple(names[code] for code in np.flatnonzero(is_seen)), text != "one-hot")
                if len(encoding.levels) > most_levels:
                    taught = target if rows is None else target.take(rows)
                    encoding = LevelMeans(encoding, (is_seen.cumsum() - 1)[codes[self.rows]], taught)
            else:
                has_gaps = mark_gaps and np.isnan(Measured(holds, False).of(table, column)[self.rows, 0]).any()
                encoding = Measured(holds, bool(has_gaps))
            self.encodings[column] = encoding
        self.widths = np.ones(table.n_columns, np.intp)
        self.widths[list(self.encodings)] = [len(encoding.suffixes) for encoding in self.encodings.values()]

    @property
    def sources(self) -> np.ndarray:
        """For each feature, its column."""
        return np.arange(len(self.widths)).repeat(self.widths)

    def matrix(self, columns: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        """[row, feature]. No training row's features were learnt from its own target."""
        return encoded(self.table, self.encodings, columns, dtype, self.rows)


def encoded(
    table: Columns, encodings: dict[int, Encoding], columns: np.ndarray, dtype: type, training_rows: Any = None
) -> np.ndarray:
    is_plain = np.fromiter((column not in encodings for column in columns.tolist()), bool) if encodings else None
    if is_plain is None or is_plain.all():
        return table.numbers(columns, dtype)
    widths = np.ones(len(columns), np.intp)
    widths[~is_plain] = [len(encodings[column].suffixes) for column in columns[~is_plain].tolist()]
    ends = widths.cumsum()
    matrix = np.empty((table.n_rows, ends[-1]), dtype, order="F")
    matrix[:, ends[is_plain] - 1] = table.numbers(columns[is_plain], dtype)
    for column, width, end in zip(columns[~is_plain].tolist(), widths[~is_plain], ends[~is_plain], strict=True):
        matrix[:, end - width : end] = (encoding := encodings[column]).of(table, column)
        if training_rows is not None and isinstance(encoding, LevelMeans):
            matrix[training_rows, end - width : end] = encoding.learnt[1]
    return matrix


def medians(features: np.ndarray) -> np.ndarray:
    """What fills the gaps of each feature of [row, feature]: zero if it has no value at all."""
    ordered, known = np.sort(features, axis=0), np.count_nonzero(~np.isnan(features), axis=0)
    middle = np.take_along_axis(ordered, np.array([(known - 1) // 2, known // 2]), axis=0)
    return np.nan_to_num(middle.mean(axis=0, dtype=float))
