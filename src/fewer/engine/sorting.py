"""Sort many columns at once, each in its own lane of a vector.

A sorting network makes the same comparisons whatever the data, so one minimum and one maximum order two rows of every
column, with no branch to mispredict. This is a bitonic network in which every comparison sends the smaller value to the
lower row. Each pass holds eight rows in registers and does three levels. Rows past the end all stand for one row of the
largest possible value, which therefore never moves.
"""

from typing import Any

from numba import types
from numpy.typing import NDArray

from fewer.engine.compiler import inlined
from fewer.engine.vectors import (
    VECTOR_BYTES,
    Emitter,
    Vector,
    half_lane_count,
    instruction,
    lane_count,
    load,
    maximum,
    minimum,
    store,
)

_PAIRS = ((0, 1), (2, 3), (4, 5), (6, 7))
_QUARTERS = ((0, 2), (1, 3), (4, 6), (5, 7))
_HALVES = ((0, 4), (1, 5), (2, 6), (3, 7))
_MIRRORED = ((0, 7), (1, 6), (2, 5), (3, 4))
_ODD_EVEN_MERGE = (*_HALVES, (2, 4), (3, 5), (1, 2), (3, 4), (5, 6))


def _network(*comparisons: tuple[int, int]) -> Any:
    """Comparisons among eight rows: four from `low` and four from `high`, each `stride` apart."""

    def network(cells: Any, *_: Any) -> Any:
        vector = Vector(cells.dtype, 8 * VECTOR_BYTES // cells.dtype.bitwidth)

        def emit(emitter: Emitter, data: Any, low: Any, high: Any, stride: Any, end: Any) -> None:
            builder, addresses = emitter.builder, []
            for first in (low, high):
                for step in range(4):
                    start = builder.add(first, builder.mul(stride, stride.type(step)))
                    addresses.append(
                        emitter.address(data, cells, emitter.extreme("<", types.uintp, start, end), vector)
                    )
            rows = [builder.load(address, align=1) for address in addresses]
            for a, b in comparisons:
                rows[a], rows[b] = (emitter.extreme(symbol, cells.dtype, rows[a], rows[b]) for symbol in "<>")
            for row, address in zip(rows, addresses, strict=True):
                builder.store(row, address, align=1)

        return types.none, emit

    return instruction(network)


_sort_eight = _network(*_PAIRS, *_QUARTERS, (1, 2), (5, 6), *_ODD_EVEN_MERGE)
_fold_halves = _network(*_MIRRORED, *_QUARTERS, *_PAIRS)
_clean_halves = _network(*_HALVES, *_QUARTERS, *_PAIRS)


@inlined
def _merge(cells: NDArray, start: int, size: int, end: int) -> None:
    """Merge the two sorted halves of `size` cells."""
    lanes = lane_count(cells)
    stride = size >> 3
    offset = 0
    while offset < stride:
        _fold_halves(cells, start + offset, start + 5 * stride - lanes - offset, stride, end)
        offset += lanes
    stop = min(start + size, end)
    while stride > lanes:
        # The last pass may repeat a level or two, which changes nothing and saves a second routine.
        stride = max(stride >> 3, lanes)
        low = start
        while low < stop:
            _clean_halves(cells, low, low + 4 * stride, stride, end)
            low += lanes
            low += 7 * (low & stride)  # on to the next eight strides, once the first is done


@inlined
def sort_lanes(cells: NDArray, rows: int, stride: int) -> None:
    """Sort each lane of `cells[row * stride + lane]`, which has room for two more vectors.

    The stride is a vector or half of one. With half, even and odd rows are sorted side by side and then merged.
    """
    lanes = lane_count(cells)
    end = (rows * stride + lanes - 1) & -lanes
    largest = (load(cells, 0, lanes) & 0) - 1
    store(cells, rows * stride, largest)
    store(cells, end, largest)
    _sort_vectors(cells, end)
    if stride < lanes:
        _merge_even_and_odd(cells, rows)


@inlined
def _merge_even_and_odd(cells: NDArray, rows: int) -> None:
    """The last stage of Batcher's merge exchange."""
    half = half_lane_count(cells)
    reach = 1
    while 2 * reach < rows:
        reach *= 2
    first, distance = 0, 1
    while distance:
        for low in range(first * half, (rows - distance) * half, 2 * half):
            below, above = load(cells, low, half), load(cells, low + distance * half, half)
            store(cells, low, minimum(below, above))
            store(cells, low + distance * half, maximum(below, above))
        first, distance, reach = 1, reach - 1, reach >> 1


@inlined
def _sort_vectors(cells: NDArray, end: int) -> None:
    lanes = lane_count(cells)
    done = 0
    while done < end:
        _sort_eight(cells, done, done + 4 * lanes, lanes, end)
        done += 8 * lanes
        # Merge as soon as both halves are ready, while they are still in the cache.
        size = 16 * lanes
        while done & (size - 1) == 0 or (done >= end and size < 2 * done):
            start = (done - 1) & -size
            if start + (size >> 1) < end:
                _merge(cells, start, size, end)
            size *= 2
