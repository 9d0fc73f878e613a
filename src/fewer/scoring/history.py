"""The append-only record of every candidate."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from fewer.scoring.candidate import Candidate, pack, undominated, unpack
from fewer.scoring.limits import Limits
from fewer.scoring.units import Subset

MAX_ROWS = 2**22
OK, FAILED, RACED = range(3)
STATUSES = np.array(["ok", "failed", "raced"], object)


class Subsets(Protocol):
    """Many subsets in a compact form."""

    def sizes(self) -> np.ndarray: ...

    def unpack_into(self, matrix: np.ndarray) -> None:
        """Mark each subset's units in its row of a boolean [subset, unit] matrix."""


@dataclass(frozen=True)
class Listed:
    keys: Sequence[bytes]
    lengths: Sequence[int]

    def sizes(self) -> np.ndarray:
        return np.array(self.lengths, np.intp)

    def unpack_into(self, matrix: np.ndarray) -> None:
        for row, key in zip(matrix, self.keys, strict=True):
            row[unpack(key)] = True


@dataclass(frozen=True)
class Rows:
    subsets: Subsets
    mean: np.ndarray
    std: np.ndarray
    status: np.ndarray
    stage: str


class History(Mapping[str, np.ndarray]):
    """Equal-length arrays with one row per candidate, built when they are asked for.

    `support` is [candidate, column of X], and `n_features` counts units. `status` is "ok", "failed" (its score is
    `error_score`) or "raced" (NaN). Past `MAX_ROWS` candidates the rows are the best of each size; `count` has all.
    """

    FIELDS = ("support", "n_features", "mean_test_score", "std_test_score", "status", "stage")

    def __init__(self, unit_of_column: np.ndarray, limits: Limits) -> None:
        self.count = 0
        self.n_failed = 0
        self.first_error = ""
        self.best_by_size: dict[int, Candidate] = {}
        self.best_by_cost: list[Candidate] = []
        """If units have prices: the allowed candidates that beat every cheaper one, cheapest first."""
        self.error_score = np.nan
        self._limits = limits
        self._unit_of_column = unit_of_column
        self._n_units = int(unit_of_column.max()) + 1
        self._rows: list[Rows] = []

    def add(
        self, subsets: Sequence[Subset], keys: Sequence[bytes], scores: np.ndarray, stage: str, raced: bool = False
    ) -> np.ndarray:
        """Record candidates from their [subset, fold] scores. Returns their means, with -inf for no score."""
        with np.errstate(invalid="ignore", over="ignore"):
            mean, std = scores.mean(axis=1), scores.std(axis=1)
        is_scored = np.isfinite(mean) & (not raced)
        mean[~is_scored] = std[~is_scored] = np.nan
        status = np.where(is_scored, OK, RACED if raced else FAILED).astype(np.int8)
        rows = Rows(Listed(keys, [len(subset) for subset in subsets]), mean, std, status, stage)
        self.extend(rows, len(subsets), int((status == FAILED).sum()))
        for row in np.argsort(-mean)[: is_scored.sum()].tolist():
            rival = self.best_by_size.get(len(subsets[row]))
            if rival is None or mean[row] >= rival.score or self._limits.costs is not None:
                self.offer(Candidate(subsets[row], float(mean[row]), scores[row].copy(), stage))
        return np.where(is_scored, mean, -np.inf)

    def extend(self, rows: Rows | None, count: int, n_failed: int) -> None:
        """Count candidates, and keep their rows while there is room. None says that there will be no room."""
        self.count += count
        self.n_failed += n_failed
        if rows is not None and self.count <= MAX_ROWS:
            self._rows.append(rows)

    def offer(self, candidate: Candidate) -> None:
        rival = self.best_by_size.get(candidate.size)
        if rival is None or candidate.beats(rival):
            self.best_by_size[candidate.size] = candidate
        if self._limits.costs is not None and self._limits.allows(candidate.size):
            steps, cost = self.best_by_cost, self._limits.cost
            dearer = bisect_right(steps, cost(candidate.subset), key=lambda step: cost(step.subset))
            if not dearer or candidate.score >= steps[dearer - 1].score:
                self.best_by_cost = undominated([*steps, candidate], cost)

    @property
    def is_complete(self) -> bool:
        """Whether every candidate has its row."""
        return sum(len(rows.mean) for rows in self._rows) == self.count

    def __getitem__(self, field: str) -> np.ndarray:
        if field not in self.FIELDS:
            raise KeyError(field)
        parts = (
            self._rows
            if self.is_complete
            else [self._rows_of(self.best_by_size[size]) for size in sorted(self.best_by_size)]
        )
        match field:
            case "support":
                return self._support(parts)
            case "n_features":
                return _join([rows.subsets.sizes() for rows in parts], np.intp)
            case "mean_test_score":
                return _join([np.where(rows.status == FAILED, self.error_score, rows.mean) for rows in parts], float)
            case "std_test_score":
                return _join([rows.std for rows in parts], float)
            case "status":
                return STATUSES[_join([rows.status for rows in parts], np.int8)]
        return np.array([rows.stage for rows in parts], object).repeat([len(rows.mean) for rows in parts])

    def __iter__(self) -> Iterator[str]:
        return iter(self.FIELDS)

    def __len__(self) -> int:
        return len(self.FIELDS)

    def __contains__(self, field: object) -> bool:
        return field in self.FIELDS

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, History):
            return NotImplemented
        return all(np.array_equal(self[field], other[field], equal_nan="score" in field) for field in self)

    def __repr__(self) -> str:
        return f"History of {self.count:,} candidates: {', '.join(self)}"

    def _rows_of(self, best: Candidate) -> Rows:
        subsets = Listed([pack(best.subset, self._n_units)], [best.size])
        return Rows(subsets, np.array([best.score]), np.array([best.fold_scores.std()]), np.full(1, OK), best.stage)

    def _support(self, parts: list[Rows]) -> np.ndarray:
        matrix, first = np.zeros((sum(len(rows.mean) for rows in parts), self._n_units), bool), 0
        for rows in parts:
            rows.subsets.unpack_into(matrix[first : first + len(rows.mean)])
            first += len(rows.mean)
        return matrix if self._n_units == len(self._unit_of_column) else matrix[:, self._unit_of_column]


def _join(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype), *arrays])
