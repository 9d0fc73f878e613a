"""The cuts of extremely randomised trees: one threshold per column, drawn evenly within its values in the node."""

from typing import Any

from fewer.engine.compiler import inlined
from fewer.engine.draws import ticket
from fewer.engine.ranks import Ranked
from fewer.engine.sample import Rules
from fewer.engine.scans import GROUP, Lanes, cells_at, rank_shift
from fewer.engine.vectors import bits, convert, full, gather, maximum, minimum, where
from fewer.engine.workspace import Matrix


@inlined
def random_cuts(
    matrix: Matrix,
    ranked: Ranked,
    columns: Any,
    group: Lanes,
    lowest: Any,
    highest: Any,
    rows: int,
    key: int,
    rules: Rules,
) -> tuple[Any, Any]:
    """The highest rank that goes left in each lane, and a mask of the lanes that do not count."""
    slots, varies = gather(matrix.slots, 0, columns), lowest < highest
    starts, missing = gather(ranked.starts, 0, slots), convert(gather(ranked.missing, 0, slots), lowest)
    if bits(varies & ((lowest == 0) | (highest == missing))):
        lowest, highest = missing, missing ^ missing
        for row in range(rows):
            ranks = cells_at(group, row) >> rank_shift(rules)
            known = varies & (ranks > 0) & (ranks < missing)
            lowest = where(known, minimum(lowest, ranks), lowest)
            highest = where(known, maximum(highest, ranks), highest)

    chance = ticket(gather(matrix.salts, 0, columns), key >> 31)
    low, high = _values(ranked, starts, lowest), _values(ranked, starts, highest)
    thresholds = low + (high - low) * (convert(chance >> 9, low) * 2.0**-23)
    cuts, span = lowest, where(varies, highest - lowest, 0)
    while bits(span > 1):
        half = span >> 1
        cuts = where(_values(ranked, starts, cuts + half) <= thresholds, cuts + half, cuts)
        span -= half

    # Of the two columns of a feature with gaps, a coin picks one.
    gaps_first = gather(matrix.gaps_first, 0, columns)
    has_twin = gaps_first | gather(matrix.gaps_first, 1, columns)
    return cuts, gaps_first != (chance >> 8 & has_twin)


@inlined
def _values(ranked: Ranked, starts: Any, ranks: Any) -> Any:
    return convert(gather(ranked.values, 0, starts + convert(ranks, starts)), full(GROUP, 0.0))
