"""What `search="auto"` runs."""

from typing import NamedTuple

from fewer.scoring.evaluator import Evaluator
from fewer.search import Elimination, Exhaustive
from fewer.search.base import Search

CHEAP_SECONDS = 5.0


class Plan(NamedTuple):
    stages: list[Search]
    sentence: str


def plan(evaluator: Evaluator) -> Plan:
    count, seconds = evaluator.every_cost(frozenset(range(evaluator.n_units)))
    if seconds <= CHEAP_SECONDS and count <= evaluator.evaluations_left:
        return Plan([Exhaustive()], f"exhaustive search, since there are only {count:,} subsets")
    return Plan([Elimination()], "elimination by importance, since there are too many subsets to score them all")
