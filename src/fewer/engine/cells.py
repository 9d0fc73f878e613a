"""Lay a node's rows of some columns out as cells, so that every lane of a vector has work.

Row r of the c-th column is at `r * stride + c`. With few columns the stride is less than a vector, so a column has
several lanes, and each lane a *piece* of its rows.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from fewer.engine.compiler import SHUFFLES_ARE_FAST, inlined, signed, unsigned
from fewer.engine.matrix import Shape
from fewer.engine.rows import Rows, row_shift
from fewer.engine.sample import Rules
from fewer.engine.vectors import (
    bits,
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
from fewer.engine.workspace import Workspace

_SHORTEST_PIECE = 16 if SHUFFLES_ARE_FAST else 64
_MANY_ROWS = 64
_ADJACENT, _ONE_VECTOR, _TWO_VECTORS, _UP_TO_8, _UP_TO_12, _UP_TO_16 = range(6)
"""The ways to fetch a row's ranks in a batch's columns."""


class Batch(NamedTuple):
    """The candidates that are tried together."""

    first: int
    used: int
    stride: int
    length: int  # in vectors


@inlined
def next_batch(work: Workspace, shape: Shape, first: int, count: int, rows: Rows, in_pieces: bool) -> Batch:
    lanes = lane_count(work.cells)
    used, stride, length = min(count - first, lanes), lanes, rows.count
    if rows.count > _MANY_ROWS:
        # A second batch is worth it to spare plain columns the sort, or to leave no lanes idle.
        plain = lowest_bit(~bits(load(work.candidates, first, lanes) < shape.plain))
        if plain:
            used = min(used, plain)
        elif rows.count > 16 * _SHORTEST_PIECE:
            used = 8 if 8 < used <= 12 else 4 if 4 < used <= 6 else used
    narrowest = 1 if len(work.matrix.ranks) < 2**31 else lanes // 2  # the limit of `gather_words`
    while in_pieces and stride >= 2 * max(used, narrowest) and length > _SHORTEST_PIECE:
        stride, length = stride // 2, (length + 1) // 2
    return Batch(first, used, stride, length)


@inlined
def by_candidate(work: Workspace, values: NDArray, batch: Batch) -> Any:
    """The batch's part of an array by candidate, in the lanes of its cells. Unused lanes repeat the first."""
    numbers = lane_numbers(values, lane_count(work.cells))
    listed = where(numbers < batch.used, load(values, batch.first, numbers), values[unsigned(batch.first)])
    return in_every_piece(work, batch, listed)


@inlined
def load_cells(work: Workspace, width: int, batch: Batch, rows: Rows, rules: Rules) -> tuple[Any, Any]:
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
def in_every_piece(work: Workspace, batch: Batch, of_first_piece: Any) -> Any:
    if batch.stride == lane_count(work.cells):
        return of_first_piece
    return permute(of_first_piece, lane_numbers(work.cells, of_first_piece) & (batch.stride - 1))


@inlined
def entries_in_lanes(work: Workspace, batch: Batch, rows: Rows, vector: int) -> Any:
    """The entry of each cell in a vector. Lanes past the last row repeat it."""
    lanes, per_stride = lane_count(work.cells), lowest_bit(batch.stride)
    row, pieces = vector * lanes >> per_stride, lane_numbers(work.cells, lanes) >> per_stride
    if batch.stride == lanes:
        return full(lanes, rows.entries[unsigned(row)])
    return permute(load(rows.entries, row, lanes), minimum(pieces, rows.count - 1 - row))


@inlined
def _load_by_vector(work: Workspace, width: int, batch: Batch, rows: Rows, rules: Rules) -> tuple[Any, Any]:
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
def _load_by_row(work: Workspace, width: int, batch: Batch, rows: Rows, rules: Rules, way: int) -> tuple[Any, Any]:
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
def pad_cells(work: Workspace, batch: Batch, rows: Rows, rules: Rules) -> None:
    """Fill the last vector with weightless cells above every rank."""
    if batch.stride < lane_count(work.cells):
        nothing = lane_numbers(work.cells, lane_count(work.cells)) & 0
        store(work.cells, rows.count * batch.stride, nothing + (-1 << row_shift(rules)))


@inlined
def earlier_pieces(work: Workspace, sums: Any, stride: int) -> Any:
    """In each lane, the total of `sums` over the pieces of its column that come before it."""
    numbers, running = lane_numbers(work.cells, sums), sums
    while stride < lane_count(work.cells):
        running += where(numbers >= stride, permute(running, numbers - stride), 0)
        stride *= 2
    return running - sums
