"""Deal a node's candidate columns out to the lanes of a vector, so that every lane has work.

A column's lanes lie a *stride* apart. With few columns that is less than a vector, so each has several lanes, and each
of those a *piece* of its rows.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from fewer.engine.compiling.compiler import SHUFFLES_ARE_FAST, inlined, unsigned
from fewer.engine.compiling.vectors import bits, lane_count, lane_numbers, load, lowest_bit, permute, where
from fewer.engine.trees.arrays.matrix import MatrixShape
from fewer.engine.trees.arrays.workspace import Workspace
from fewer.engine.trees.node.rows import NodeRows

_SHORTEST_PIECE = 16 if SHUFFLES_ARE_FAST else 64
_MANY_ROWS = 64


class LaneBatch(NamedTuple):
    """The candidates that are tried together."""

    first: int
    used: int
    stride: int
    length: int  # in vectors


@inlined
def next_batch(
    work: Workspace, shape: MatrixShape, first: int, count: int, rows: NodeRows, in_pieces: bool
) -> LaneBatch:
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
    return LaneBatch(first, used, stride, length)


@inlined
def by_candidate(work: Workspace, values: NDArray, batch: LaneBatch) -> Any:
    """The batch's part of an array by candidate, in the lanes of its cells. Unused lanes repeat the first."""
    numbers = lane_numbers(values, lane_count(work.cells))
    listed = where(numbers < batch.used, load(values, batch.first, numbers), values[unsigned(batch.first)])
    return in_every_piece(work, batch, listed)


@inlined
def in_every_piece(work: Workspace, batch: LaneBatch, of_first_piece: Any) -> Any:
    if batch.stride == lane_count(work.cells):
        return of_first_piece
    return permute(of_first_piece, lane_numbers(work.cells, of_first_piece) & (batch.stride - 1))


@inlined
def earlier_pieces(work: Workspace, sums: Any, stride: int) -> Any:
    """In each lane, the total of `sums` over the pieces of its column that come before it."""
    numbers, running = lane_numbers(work.cells, sums), sums
    while stride < lane_count(work.cells):
        running += where(numbers >= stride, permute(running, numbers - stride), 0)
        stride *= 2
    return running - sums


@inlined
def all_pieces(work: Workspace, sums: Any, stride: int) -> Any:
    """In each lane, the total of `sums` over the pieces of its column."""
    while stride < lane_count(work.cells):
        sums += permute(sums, lane_numbers(work.cells, sums) ^ stride)
        stride *= 2
    return sums
