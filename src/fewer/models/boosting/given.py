"""Read a model's parameters so that none is overlooked."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any


class UnhonouredError(Exception):
    """The engine cannot stand in. The message is the reason, as a clause."""


class Given:
    """Each parameter is taken once, by a method that knows which values the engine honours. None is left open."""

    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self._left = {name: value for name, value in parameters.items() if value is not None}
        self._spellings: dict[str, str] = {}

    def merge(self, name: str, aliases: str) -> None:
        """As in LightGBM: the name itself wins, then the shortest alias, then the first in the alphabet."""
        ordered = [name, *sorted(aliases.split(), key=lambda alias: (len(alias), alias))]
        if found := [(each, self._left.pop(each)) for each in ordered if each in self._left]:
            self._spellings[name], self._left[name] = found[0]

    def take(self, name: str, default: Any = None) -> Any:
        return self._left.pop(name, default)

    def has(self, name: str) -> bool:
        return name in self._left

    def ignore(self, names: str) -> None:
        for name in names.split():
            self.take(name)

    def one_of(self, name: str, *values: Any) -> Any:
        """The first is the default."""
        value = self.take(name, values[0])
        if not (isinstance(value, str | Real | None) and value in values):
            raise self.refusal(name, value)
        return value

    def number(self, name: str, default: float, least: float = 0, most: float = 1e12) -> float:
        value = self.take(name, default)
        if not (isinstance(value, Real) and least <= float(value) <= most):
            raise self.refusal(name, value)
        return float(value)

    def share(self, name: str) -> float:
        return self.number(name, 1, math.ulp(0), 1)

    def whole(self, name: str, default: int, least: int = 0, most: int = 2**31 - 1) -> int:
        if isinstance(value := self._left.get(name, default), bool) or not isinstance(value, Integral):
            raise self.refusal(name, value)
        return int(self.number(name, default, least, most))

    def finish(self) -> None:
        for name, value in self._left.items():
            raise self.refusal(name, value)

    def refusal(self, name: str, value: Any) -> UnhonouredError:
        return UnhonouredError(f"it sets {self._spellings.get(name, name)}={' '.join(repr(value).split())[:40]}")
