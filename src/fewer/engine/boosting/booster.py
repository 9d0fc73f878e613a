"""Fit a boosted model on a subset of a fold's columns, and ask it questions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewer.engine.boosting.arrays.bins import Floats
from fewer.engine.boosting.arrays.cells import fill_blocks
from fewer.engine.boosting.arrays.fold import BinnedFold
from fewer.engine.boosting.arrays.workspace import NODE, Records, Trees, allocate, lay_out, make_rules, most_nodes
from fewer.engine.boosting.growth import grow_rounds
from fewer.engine.boosting.stopping import rounds_kept, should_stop, validation_loss
from fewer.engine.boosting.walk import add_detours, replay
from fewer.errors import Stopped

Flag = NDArray[np.int32]

_NO_LEAVES = np.empty((0, 0), np.uint32)


@dataclass(frozen=True)
class Booster:
    fold: BinnedFold
    columns: NDArray[np.int64]  # ascending
    trees: Trees
    grown: int  # rounds
    kept: int  # fewer, if early stopping went back to its best round
    losses: tuple[float, ...]
    scores: Floats  # [output, held-out row], before any link function
    draws_columns: bool

    def splits(self, rounds: int) -> Records:
        nodes = self.trees.nodes[: self.trees.starts[rounds * self.fold.n_outputs]]
        return nodes[nodes["column"] >= 0]

    def uses(self, rounds: int) -> tuple[Floats, Floats]:
        """For each column of the subset: how many splits it has in the first rounds, and their whole gain."""
        splits, width = self.splits(rounds), len(self.fold.columns)
        counts, gains = (np.bincount(splits["column"], each, width) for each in (None, splits["gain"]))
        return counts[self.columns].astype(float), gains[self.columns].astype(float)

    def rounds_without(self, columns: NDArray[np.int64]) -> int:
        """How many rounds a fit on only these columns would grow just as they are."""
        is_gone = np.zeros(len(self.fold.columns) + 1, np.bool_)  # the last is for leaves
        is_gone[self.columns] = True
        if self.draws_columns or not is_gone[columns].all():
            return self.grown if np.array_equal(columns, self.columns) else 0
        is_gone[columns] = False
        starts = self.trees.starts[: self.grown * self.fold.n_outputs + 1 : self.fold.n_outputs]
        first_use = np.append(is_gone[self.trees.nodes["column"][: starts[-1]]], True).argmax()
        return int(np.searchsorted(starts, first_use, "right")) - 1


class Detours:
    """A model's held-out scores when some columns are shuffled, from only the trees that use them."""

    def __init__(self, booster: Booster, stop_flag: Flag) -> None:
        fold, self._booster = booster.fold, booster
        starts = booster.trees.starts[: booster.kept * fold.n_outputs + 1]
        columns = booster.trees.nodes["column"][: starts[-1]].astype(np.int64)
        order = np.argsort(columns)
        self._columns, self._trees = columns[order], np.repeat(np.arange(len(starts) - 1), np.diff(starts))[order]
        self._reached = np.empty((len(starts) - 1, booster.scores.shape[1]), np.uint32)
        _replayed(fold, booster.trees, booster.kept, fold.held.start, stop_flag, self._reached)

    def scores(self, columns: NDArray[np.int64], donors: NDArray[Any]) -> Floats:
        """If each held-out row had its donor's values in these columns. Donors are rows of the fold."""
        booster, fold = self._booster, self._booster.fold
        is_swapped = np.zeros(len(fold.columns), np.bool_)
        is_swapped[columns] = True
        ranges = zip(*(np.searchsorted(self._columns, columns, side) for side in ("left", "right")), strict=True)
        users, scores = (
            np.unique(np.concatenate([self._trees[first:last] for first, last in ranges])),
            booster.scores.copy(),
        )
        swap, forks = (fold.held.start, is_swapped, np.array(donors, np.int64)), np.empty(most_nodes(fold), np.int64)
        add_detours(booster.trees, users, fold.bins, self._reached, _walkers(len(donors)), swap, forks, scores)
        return scores


def fit(fold: BinnedFold, columns: NDArray[np.int64], stop_flag: Flag, near: Booster | None = None) -> Booster:
    """The trees of `near` are kept up to the first that uses a column which has gone. That changes no result."""
    done = 0 if near is None else near.rounds_without(columns)
    if near is not None and done == near.grown:
        return replace(near, columns=columns)
    settings, stopping, layout = fold.settings, fold.settings.stopping, lay_out(fold, columns)
    rules, work = make_rules(fold, len(layout.seats)), allocate(fold, layout)
    fill_blocks(layout, fold)
    trees = _with_room(fold, near.trees if near else None, done)
    scores = _replayed(fold, trees, done, 0, stop_flag)
    losses = list(near.losses[: done + 1]) if near else [validation_loss(fold, scores)] if stopping else []
    while done < settings.rounds and not (stopping and should_stop(losses, stopping)):
        rounds, arrays = (done, done + 1 if stopping else settings.rounds), (fold.bins, fold.columns, fold.outcomes)
        done = grow_rounds(rounds, scores, trees, arrays, layout, work, rules, stop_flag)
        if stop_flag[0]:
            raise Stopped("max_time")
        if done < rounds[1]:
            trees = _with_room(fold, trees, done)
        elif stopping:
            losses.append(validation_loss(fold, scores))
    kept = rounds_kept(losses, stopping) if stopping else done
    if kept < done:
        scores = _replayed(fold, trees, kept, fold.held.start, stop_flag)
    held, draws = scores[:, fold.held].astype(float) + fold.offset, rules["per_node"][0] < len(layout.seats)
    return Booster(fold, columns, trees, done, kept, tuple(losses), held, bool(draws))


def _with_room(fold: BinnedFold, trees: Trees | None, rounds: int) -> Trees:
    """A copy of the first rounds, with room for more. Trees without a limit seldom come near their largest size."""
    count, per_round = rounds * fold.n_outputs, most_nodes(fold) * fold.n_outputs
    used = 0 if trees is None else int(trees.starts[count])
    size = used + per_round + min(per_round * (fold.settings.rounds - rounds - 1), max(used, 2**15))
    words = -(-fold.columns["bins"].max(initial=0, where=fold.columns["is_category"]) // 64)
    starts = np.zeros(fold.settings.rounds * fold.n_outputs + 1, np.int64)
    larger = Trees(np.empty(size, NODE), np.empty((size, words), np.uint64), starts)
    if trees is not None:
        larger.nodes[:used], larger.members[:used, : trees.members.shape[1]] = trees.nodes[:used], trees.members[:used]
        starts[: count + 1] = trees.starts[: count + 1]
    return larger


def _replayed(
    fold: BinnedFold, trees: Trees, rounds: int, first_row: int, stop_flag: Flag, reached: Any = _NO_LEAVES
) -> NDArray[np.float32]:
    scores, swap = fold.first_scores(), (first_row, np.empty(0, np.bool_), np.empty(0, np.int64))
    if rounds:
        walkers = _walkers(fold.n_rows - first_row)
        replay(trees, rounds * fold.n_outputs, fold.bins, scores, reached, walkers, swap, stop_flag)
    if stop_flag[0]:
        raise Stopped("max_time")
    return scores


def _walkers(count: int) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """For each row its node, and the rows that are still on their way."""
    return np.empty(count, np.uint32), np.empty(count, np.uint32)
