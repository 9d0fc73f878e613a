"""A node's training rows: what their entries hold, and what they add up to."""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from fewer.engine.compiling.compiler import inlined, signed, unsigned
from fewer.engine.compiling.vectors import (
    bits,
    compress,
    convert,
    count_bits,
    lane_count,
    lane_numbers,
    load,
    store,
    total,
    where,
)
from fewer.engine.trees.arrays.fold import VARIANCE, Rules
from fewer.engine.trees.arrays.workspace import HELD_SHIFT, Workspace


class NodeRows(NamedTuple):
    entries: NDArray  # the first `count` are the node's, and at least a vector of others follows
    count: int
    key: int


class Totals(NamedTuple):
    rows: int
    weight: float
    weighted_labels: float
    classes: int  # how many are present
    min_weight: float  # of a leaf


@inlined
def weight_of(cell: Any, rules: Rules) -> Any:
    return cell & ((1 << rules.weight_bits) - 1)


@inlined
def label_of(cell: Any, rules: Rules) -> Any:
    return (cell >> rules.weight_bits) & ((1 << rules.label_bits) - 1)


@inlined
def payload_of(cell: Any, rules: Rules) -> Any:
    return cell & ((1 << row_shift(rules)) - 1)


@inlined
def row_shift(rules: Rules) -> int:
    """Where the row begins in an entry, and the rank in a cell."""
    return rules.weight_bits + rules.label_bits


@inlined
def held_position(entry: Any) -> int:
    return unsigned(signed(entry) & ((1 << HELD_SHIFT) - 1))


@inlined
def is_pure(rows: NodeRows, rules: Rules) -> bool:
    lanes = lane_count(rows.entries)
    for first in range(0, rows.count, lanes):
        differs = label_of(load(rows.entries, first, lanes) ^ rows.entries[0], rules) != 0
        if bits(differs & (lane_numbers(rows.entries, lanes) < rows.count - first)):
            return False
    return True


@inlined
def sum_lanes(cells: NDArray, count: int, rules: Rules) -> tuple[Any, Any]:
    """The weights and the weighted labels of the first `count` cells or entries, added up by lane."""
    lanes = lane_count(cells)
    numbers = lane_numbers(cells, lanes)
    weights = weighted = numbers ^ numbers
    for first in range(0, count, lanes):
        cell = where(numbers < count - first, load(cells, first, lanes), 0)
        weights += weight_of(cell, rules)
        weighted += weight_of(cell, rules) * label_of(cell, rules)
    return weights, weighted


@inlined
def sum_weights(rows: NodeRows, rules: Rules) -> tuple[int, int]:
    weights, weighted = sum_lanes(rows.entries, rows.count, rules)
    return signed(total(weights)), signed(total(weighted))


@inlined
def add_up(work: Workspace, rows: NodeRows, rules: Rules, min_weight: float) -> Totals:
    """A node's totals. Those by class go into the workspace."""
    weight, weighted = sum_weights(rows, rules)
    classes = 0 if rules.criterion == VARIANCE else _add_up_classes(work, rows, rules)
    return Totals(rows.count, float(weight), float(weighted), classes, min_weight)


@inlined
def _add_up_classes(work: Workspace, rows: NodeRows, rules: Rules) -> int:
    """List the classes that are present, and return their number."""
    lanes = lane_count(work.class_totals)
    numbers = lane_numbers(work.class_totals, lanes)
    for first in range(0, rules.n_classes, lanes):
        store(work.class_totals, first, numbers ^ numbers)
    for row in range(rows.count):
        entry = signed(rows.entries[unsigned(row)])
        work.class_totals[unsigned(label_of(entry, rules))] += weight_of(entry, rules)
    count = 0
    for first in range(0, rules.n_classes, lanes):
        present = load(work.class_totals, first, lanes) > 0
        store(work.classes, count, convert(compress(numbers + first, present), work.classes))
        count += count_bits(bits(present))
    return count
