"""The append-only record of every candidate."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from fewer.data.units import Subset, pack, unpack
from fewer.evaluation.candidate import Candidate, undominated
from fewer.evaluation.limits import Limits

MAX_ROWS = 2**22


class PackedSubsets(Protocol):
    """Many subsets in a compact form."""

    def sizes(self) -> np.ndarray: ...

    def unpack_into(self, matrix: np.ndarray) -> None:
        """Mark each subset's units in its row of a boolean [subset, unit] matrix."""


class Listed(NamedTuple):
    keys: Sequence[bytes]
    lengths: Sequence[int]

    def sizes(self) -> np.ndarray:
        return np.array(self.lengths, np.intp)

    def unpack_into(self, matrix: np.ndarray) -> None:
        for row, key in zip(matrix, self.keys, strict=True):
            row[unpack(key)] = True


class Records(NamedTuple):
    subsets: PackedSubsets
    mean: np.ndarray
    """NaN for a candidate that failed or was raced."""
    std: np.ndarray
    stage: str
    raced: bool = False
    on_curve: bool = False

    def statuses(self, beside_subsets: bool) -> np.ndarray:
        names = ["curve" if self.on_curve and beside_subsets else "ok", "raced" if self.raced else "failed"]
        return np.array(names, object)[np.isnan(self.mean).view(np.int8)]


class History(Mapping[str, np.ndarray]):
    """Equal-length arrays with one row per candidate, built when they are asked for.

    `support` is [candidate, column of X], and `n_features` counts units. `status` is "ok", "failed" (its score is
    `error_score`) or "raced" (NaN). Past `MAX_ROWS` candidates the rows are the best of each size; `count` has all.

    A point on a curve has the score of a way of choosing, in which each fold used its own columns. That never competes
    with the score of one subset: once there is any, the points have the status "curve" and cannot be the best.
    """

    FIELDS = ("support", "n_features", "mean_test_score", "std_test_score", "status", "stage")

    def __init__(self, unit_of_column: np.ndarray, limits: Limits) -> None:
        self.count = 0
        self.n_failed = 0
        self.first_error = ""
        self.best: Candidate | None = None
        """Of an allowed size."""
        self.best_by_size: dict[int, Candidate] = {}
        self.best_by_cost: list[Candidate] = []
        """If units have prices: the allowed candidates that beat every cheaper one, cheapest first."""
        self.error_score, self.has_subsets = np.nan, False
        self._limits = limits
        self._unit_of_column = unit_of_column
        self._n_units = int(unit_of_column.max()) + 1
        self._rows: list[Records] = []

    def add(
        self,
        subsets: Sequence[Subset],
        keys: Sequence[bytes],
        scores: np.ndarray,
        stage: str,
        raced: bool = False,
        on_curve: bool = False,
    ) -> list[float]:
        """Record candidates from their [subset, fold] scores. Returns their means, with -inf for no score."""
        mean, std = _mean_and_std(scores)
        sizes, means, n_failed = list(map(len, subsets)), mean.tolist(), 0
        for row, score in enumerate(means):
            if raced or not math.isfinite(score):
                mean[row], std[row], means[row] = np.nan, np.nan, -math.inf
                n_failed += not raced
        self.extend(Records(Listed(keys, sizes), mean, std, stage, raced, on_curve), len(subsets), n_failed)
        if on_curve and self.has_subsets:
            return means
        for row in sorted(range(len(means)), key=means.__getitem__, reverse=True):
            rival, score = self.best_by_size.get(sizes[row]), means[row]
            if score > -math.inf and (rival is None or score >= rival.score or self._limits.costs is not None):
                self.offer(Candidate(subsets[row], score, scores[row].copy(), stage))
        return means

    def put_first(self, winner: Candidate) -> None:
        """Record a candidate that beat the best of its size in a match of their own, whatever their scores here."""
        self.extend(self._rows_of(winner)._replace(on_curve=not self.has_subsets), 1, 0)
        self.best_by_size.pop(winner.size, None)
        self.offer(winner)

    def note_error(self, cause: str) -> None:
        self.first_error = self.first_error or cause

    def extend(self, rows: Records | None, count: int, n_failed: int) -> None:
        """Count candidates, and keep their rows while there is room. None says that there will be no room."""
        if count > n_failed and not self.has_subsets and (rows is None or not rows.on_curve):
            self.has_subsets, self.best, self.best_by_size, self.best_by_cost = True, None, {}, []
        self.count += count
        self.n_failed += n_failed
        if rows is not None and self.count <= MAX_ROWS:
            self._rows.append(rows)

    def offer(self, candidate: Candidate) -> None:
        if not self._limits.required <= candidate.subset:
            return
        rival = self.best_by_size.get(candidate.size)
        if rival is None or candidate.beats(rival):
            self.best_by_size[candidate.size] = candidate
        if not self._limits.allows(candidate.size):
            return
        if self.best is None or candidate.beats(self.best):
            self.best = candidate
        if self._limits.costs is not None:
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
            self._rows if self.is_complete else [self._rows_of(each) for _, each in sorted(self.best_by_size.items())]
        )
        match field:
            case "support":
                return self._support(parts)
            case "n_features":
                return _join([rows.subsets.sizes() for rows in parts], np.intp)
            case "mean_test_score":
                return _join([self._shown_means(rows) for rows in parts], float)
            case "std_test_score":
                return _join([rows.std for rows in parts], float)
            case "status":
                return _join([rows.statuses(self.has_subsets) for rows in parts], object)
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

    def _rows_of(self, best: Candidate) -> Records:
        subsets = Listed([pack(best.subset, self._n_units)], [best.size])
        return Records(subsets, np.array([best.score]), np.array([best.fold_scores.std()]), best.stage)

    def _shown_means(self, rows: Records) -> np.ndarray:
        return rows.mean if rows.raced else np.where(np.isnan(rows.mean), self.error_score, rows.mean)

    def _support(self, parts: list[Records]) -> np.ndarray:
        matrix, first = np.zeros((sum(len(rows.mean) for rows in parts), self._n_units), bool), 0
        for rows in parts:
            rows.subsets.unpack_into(matrix[first : first + len(rows.mean)])
            first += len(rows.mean)
        return matrix if self._n_units == len(self._unit_of_column) else matrix[:, self._unit_of_column]


@np.errstate(invalid="ignore", over="ignore")
def _mean_and_std(scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each row, exactly as NumPy's methods give them, whose overhead would be much of a quick candidate's time."""
    n_folds = scores.shape[1]
    mean = np.add.reduce(scores, axis=1) / n_folds
    return mean, np.sqrt(np.add.reduce(np.square(scores - mean[:, None]), axis=1) / n_folds)


def _join(arrays: list[np.ndarray], dtype: type) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype), *arrays])
