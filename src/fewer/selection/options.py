"""The options of one selection, checked and put in the evaluator's terms. `Selector` says what each means."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

import numpy as np

from fewer.data.units import Units
from fewer.errors import InputError
from fewer.evaluation.limits import Limits
from fewer.search.parameters import is_whole


@dataclass(frozen=True)
class Options:
    search: Any
    size: Any
    max_loss: float | None
    min_features: int
    max_features: int | None
    keep: Any
    costs: Any
    max_evaluations: int | None
    max_time: float | None
    patience: int | None
    racing: str | bool
    tune: bool
    engine: str
    error_score: Any

    @classmethod
    def of(cls, parameters: Mapping[str, Any]) -> Self:
        return cls(**{each.name: parameters[each.name] for each in fields(cls)})

    def __post_init__(self) -> None:
        for name in ("min_features", "max_features", "max_evaluations", "patience"):
            value = getattr(self, name)
            if not is_whole(value) and (value is not None or name == "min_features"):
                raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
        if self.size not in ("auto", "best") and not is_whole(self.size):
            raise InputError(f"size must be 'auto', 'best' or a whole number of at least 1, not {self.size!r}.")
        if self.max_loss is not None and not (isinstance(self.max_loss, Real) and float(self.max_loss) >= 0):
            raise InputError(f"max_loss must be a number that is not negative, not {self.max_loss!r}.")
        if self.max_loss is not None and self.size != "auto":
            raise InputError(f"max_loss is the tolerance of size='auto'; drop it, or drop size={self.size!r}.")
        if self.max_time is not None and not (isinstance(self.max_time, Real) and float(self.max_time) > 0):
            raise InputError(f"max_time must be a positive number of seconds, not {self.max_time!r}.")
        if self.racing not in ("auto", True, False):
            raise InputError(f"racing must be 'auto', True or False, not {self.racing!r}.")
        if self.error_score != "raise" and not isinstance(self.error_score, Real):
            raise InputError(f"error_score must be 'raise' or a number, not {self.error_score!r}.")

    def limits(self, units: Units) -> Limits:
        required = units.subset(() if self.keep is None else self.keep)
        floors = {"min_features": self.min_features, "keep": len(required)}
        caps = {} if self.max_features is None else {"max_features": self.max_features}
        if not isinstance(self.size, str):
            floors["size"], caps["size"] = min(self.size, len(units)), self.size
        floor = max(floors, key=floors.__getitem__)
        if floors[floor] > len(units):
            raise InputError(
                f"{floor} asks for {floors[floor]:,} columns, but X has {len(units):,} feature(s); lower it."
            )
        for cap, most in caps.items():
            if floors[floor] > most:
                raise InputError(
                    f"{floor} asks for {floors[floor]:,} columns, but {cap} allows {most:,}; change one of them."
                )
        costs = None if self.costs is None else _unit_costs(self.costs, units)
        return Limits(
            int(floors[floor]),
            int(min([len(units), *caps.values()])),
            required,
            costs,
            self.max_loss,
            self.size == "auto",
        )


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
