"""A selector's options, checked and put in the evaluator's terms."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from fewer.data.units import Units
from fewer.errors import InputError
from fewer.evaluation.evaluator import Evaluator
from fewer.evaluation.limits import Limits
from fewer.search import parse
from fewer.search.base import Search
from fewer.search.parameters import is_whole
from fewer.selection.planner import Plan, plan


def check_options(selector: Any) -> None:
    for name in ("min_features", "max_features", "max_evaluations", "patience"):
        value = getattr(selector, name)
        if not is_whole(value) and (value is not None or name == "min_features"):
            raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    if selector.size not in ("auto", "best") and not is_whole(selector.size):
        raise InputError(f"size must be 'auto', 'best' or a whole number of at least 1, not {selector.size!r}.")
    if selector.max_loss is not None and not (isinstance(selector.max_loss, Real) and float(selector.max_loss) >= 0):
        raise InputError(f"max_loss must be a number that is not negative, not {selector.max_loss!r}.")
    if selector.max_loss is not None and selector.size != "auto":
        raise InputError(f"max_loss is the tolerance of size='auto'; drop it, or drop size={selector.size!r}.")
    if selector.max_time is not None and not (isinstance(selector.max_time, Real) and float(selector.max_time) > 0):
        raise InputError(f"max_time must be a positive number of seconds, not {selector.max_time!r}.")
    if selector.racing not in ("auto", True, False):
        raise InputError(f"racing must be 'auto', True or False, not {selector.racing!r}.")
    if selector.error_score != "raise" and not isinstance(selector.error_score, Real):
        raise InputError(f"error_score must be 'raise' or a number, not {selector.error_score!r}.")


def limits_of(selector: Any, units: Units) -> Limits:
    required = units.subset(() if selector.keep is None else selector.keep)
    floors = {"min_features": selector.min_features, "keep": len(required)}
    caps = {} if selector.max_features is None else {"max_features": selector.max_features}
    if not isinstance(selector.size, str):
        floors["size"], caps["size"] = min(selector.size, len(units)), selector.size
    floor = max(floors, key=floors.__getitem__)
    if floors[floor] > len(units):
        raise InputError(f"{floor} asks for {floors[floor]:,} columns, but X has {len(units):,} feature(s); lower it.")
    for cap, most in caps.items():
        if floors[floor] > most:
            raise InputError(
                f"{floor} asks for {floors[floor]:,} columns, but {cap} allows {most:,}; change one of them."
            )
    costs = None if selector.costs is None else _unit_costs(selector.costs, units)
    return Limits(int(floors[floor]), int(min([len(units), *caps.values()])), required, costs)


def plan_of(search: Any, evaluator: Evaluator) -> Plan:
    """`search` is "auto", a name, a chain written as text, a search object, or a list of those."""
    stages, sentences = [], []
    for part in search if isinstance(search, list | tuple) else [search]:
        if isinstance(part, str) and part == "auto":
            chosen = plan(evaluator)
        elif isinstance(part, str | Search):
            named = parse(part) if isinstance(part, str) else [part]
            chosen = Plan(named, ", then ".join(stage.name for stage in named))
        else:
            raise InputError(
                f"search must be a name such as 'forward', a search object or a list of them, not {part!r}."
            )
        stages += chosen.stages
        sentences.append(chosen.sentence)
    if not stages:
        raise InputError("search is an empty list; name at least one stage, or use 'auto'.")
    for stage in stages:
        stage.check()
    return Plan(stages, ", then ".join(sentences))


def _unit_costs(costs: Any, units: Units) -> np.ndarray:
    """A group costs the sum of its columns, unless it is priced by its own name. An unpriced unit costs 1."""
    if isinstance(costs, Mapping) or hasattr(costs, "items"):
        columns, prices = units.positions(list(costs.keys())), np.array([price for _, price in costs.items()], float)
        owners = units.of_column[columns]
    else:
        prices = np.asarray(costs, float)
        if prices.shape not in ((len(units),), units.of_column.shape):
            raise InputError(
                f"costs has {prices.size} values for {len(units.of_column)} columns; give one each, or a dict."
            )
        owners = units.of_column if prices.shape == units.of_column.shape else np.arange(len(units))
    if not np.isfinite(prices).all() or (prices < 0).any():
        raise InputError("costs must be finite and not negative.")
    return np.where(np.bincount(owners, minlength=len(units)), np.bincount(owners, prices, len(units)), 1.0)
