"""Load a batch's cells from the matrix: row r of its c-th column goes to `r * stride + c`."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fewer.engine.compiling.compiler import SHUFFLES_ARE_FAST, inlined, signed, unsigned
from fewer.engine.compiling.vectors import (
    convert,
    first_lanes,
    full,
    gather,
    gather_words,
    half_lane_count,
    lane_count,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    minimum,
    permute,
    store,
    where,
)
from fewer.engine.trees.arrays.fold import Rules
from fewer.engine.trees.arrays.ranks import TOLERANCE, Ranked
from fewer.engine.trees.arrays.workspace import Workspace
from fewer.engine.trees.node.batch import LaneBatch, by_candidate, in_every_piece
from fewer.engine.trees.node.rows import NodeRows, payload_of, row_shift

_ADJACENT, _ONE_VECTOR, _TWO_VECTORS, _UP_TO_8, _UP_TO_12, _UP_TO_16 = range(6)
"""The ways to fetch a row's ranks in a batch's columns."""


@inlined
def load_cells(work: Workspace, width: int, batch: LaneBatch, rows: NodeRows, rules: Rules) -> tuple[Any, Any]:
    """Returns the lowest and the highest rank of each lane's column. For random cuts, the cells are bare ranks."""
    if batch.stride < half_lane_count(work.cells):
        return _load_by_vector(work, width, batch, rows, rules)
    window = lane_count(work.matrix.ranks) * SHUFFLES_ARE_FAST
    reach = work.candidates[unsigned(batch.first + batch.used - 1)] - work.candidates[unsigned(batch.first)]
    # Each call has a constant way, so that it compiles to a loop of its own.
    if reach == batch.used - 1 and (batch.used > 3 or batch.used == width):
        lowest, highest = _load_by_row(work, width, batch, rows, rules, _ADJACENT)
    elif width <= window:
        lowest, highest = _load_by_row(work, width, batch, rows, rules, _ONE_VECTOR)
    elif width <= 2 * window:
        lowest, highest = _load_by_row(work, width, batch, rows, rules, _TWO_VECTORS)
    elif batch.used <= 8:
        lowest, highest = _load_by_row(work, width, batch, rows, rules, _UP_TO_8)
    elif batch.used <= 12:
        lowest, highest = _load_by_row(work, width, batch, rows, rules, _UP_TO_12)
    else:
        lowest, highest = _load_by_row(work, width, batch, rows, rules, _UP_TO_16)
    return in_every_piece(work, batch, lowest), in_every_piece(work, batch, highest)


@inlined
def entries_in_lanes(work: Workspace, batch: LaneBatch, rows: NodeRows, vector: int) -> Any:
    """The entry of each cell in a vector. Lanes past the last row repeat it."""
    lanes, per_stride = lane_count(work.cells), lowest_bit(batch.stride)
    row, pieces = vector * lanes >> per_stride, lane_numbers(work.cells, lanes) >> per_stride
    if batch.stride == lanes:
        return full(lanes, rows.entries[unsigned(row)])
    return permute(load(rows.entries, row, lanes), minimum(pieces, rows.count - 1 - row))


@inlined
def _load_by_vector(work: Workspace, width: int, batch: LaneBatch, rows: NodeRows, rules: Rules) -> tuple[Any, Any]:
    lanes = lane_count(work.cells)
    numbers, columns = lane_numbers(work.cells, lanes), by_candidate(work, work.candidates, batch)
    highest = numbers ^ numbers
    lowest = highest - 1
    for vector in range(batch.length):
        entries = entries_in_lanes(work, batch, rows, vector)
        offsets = convert(entries >> row_shift(rules), columns) * width + columns
        found = convert(gather_words(work.matrix.ranks, offsets), work.cells)
        lowest, highest = minimum(lowest, found), maximum(highest, found)
        store(work.cells, vector * lanes, _cells_of(found, entries, rules))
    distance = batch.stride
    while distance < lanes:
        lowest = minimum(lowest, permute(lowest, numbers ^ distance))
        highest = maximum(highest, permute(highest, numbers ^ distance))
        distance *= 2
    return lowest, highest


@inlined
def _load_by_row(
    work: Workspace, width: int, batch: LaneBatch, rows: NodeRows, rules: Rules, way: int
) -> tuple[Any, Any]:
    lanes = lane_count(work.cells)
    numbers, columns = lane_numbers(work.cells, lanes), by_candidate(work, work.candidates, batch)
    first_column = signed(work.candidates[unsigned(batch.first)])
    highest = numbers ^ numbers
    lowest = highest - 1
    for row in range(rows.count):
        entry = signed(rows.entries[unsigned(row)])
        stored = _fetch(work.matrix.ranks, (entry >> row_shift(rules)) * width, first_column, columns, way)
        found = where(numbers < batch.used, convert(stored, work.cells), 0)
        lowest, highest = minimum(lowest, found), maximum(highest, found)
        cells = _cells_of(found, entry, rules)
        if batch.stride == lanes:
            store(work.cells, row * lanes, cells)
        else:
            store(work.cells, row * batch.stride, first_lanes(cells, half_lane_count(work.cells)))
    return lowest, highest


@inlined
def _fetch(ranks: NDArray, row_start: int, first_column: int, columns: Any, way: int) -> Any:
    window, places = lane_count(ranks), convert(columns, ranks)
    if way == _ADJACENT:
        return load(ranks, row_start + first_column, columns)
    if way == _ONE_VECTOR:
        return permute(load(ranks, row_start, window), places)
    if way == _TWO_VECTORS:
        front, back = load(ranks, row_start, window), load(ranks, row_start + window, window)
        return where(columns < window, permute(front, places), permute(back, places))
    if way == _UP_TO_8:
        return gather(ranks, row_start, columns, 8)
    return gather(ranks, row_start, columns, 12) if way == _UP_TO_12 else gather(ranks, row_start, columns)


@inlined
def _cells_of(ranks: Any, entries: Any, rules: Rules) -> Any:
    shift = 0 if rules.random_cuts else row_shift(rules)
    return ranks << shift | (entries & ((1 << shift) - 1))


@inlined
def pad_cells(work: Workspace, batch: LaneBatch, rows: NodeRows, rules: Rules) -> None:
    """Fill the last vector with weightless cells above every rank."""
    if batch.stride < lane_count(work.cells):
        nothing = lane_numbers(work.cells, lane_count(work.cells)) & 0
        store(work.cells, rows.count * batch.stride, nothing + (-1 << row_shift(rules)))


@inlined
def join_close_cells(work: Workspace, ranked: Ranked, batch: LaneBatch, rows: NodeRows, rules: Rules) -> None:
    """In the sorted cells of crowded features, give each chain of close values its highest rank."""
    for column in range(batch.used):
        slot = work.matrix.slots[work.candidates[batch.first + column]]
        values, top, above = ranked.values[ranked.starts[slot] :], 0, np.float32(np.nan)
        for position in range(rows.count * ranked.crowded[slot] - 1, -1, -1):
            at = position % batch.length * lane_count(work.cells) + position // batch.length * batch.stride + column
            rank = signed(work.cells[at]) >> row_shift(rules)
            top = top if above <= values[rank] + TOLERANCE else rank
            above = values[rank]
            work.cells[at] = top << row_shift(rules) | payload_of(signed(work.cells[at]), rules)
