"""The mutation that hill climbing and the genetic search share."""

from collections.abc import Sequence
from typing import Any

from fewer.data.units import Subset
from fewer.search.parameters import is_share, require
from fewer.search.space import Space

Mutation = float | str | Sequence[float] | None
"""The chance of each unit to flip: a number, "1/p", or a first and a last value. None changes a single unit."""


def mutated(space: Space, subset: Subset, mutation: Mutation, progress: float) -> Subset:
    """`progress` runs from 0 to 1, and moves a decaying rate geometrically from its first value to its last."""
    if mutation is None:
        return space.stepped(subset)
    if isinstance(mutation, str):
        return space.flipped(subset, 1 / max(1, len(space.free)))
    first, last = mutation if isinstance(mutation, Sequence) else (mutation, mutation)
    return space.flipped(subset, first * (last / first) ** progress)


def require_mutation(search: Any) -> None:
    rate = search.mutation
    decays = isinstance(rate, list | tuple) and len(rate) == 2 and all(map(is_share, rate))
    holds = rate is None or decays or is_share(rate) or (isinstance(rate, str) and rate == "1/p")
    require(search, "mutation", holds, "a chance such as 0.02, '1/p', or a first and a last such as (0.05, 0.001)")
