"""Reads `name(value, key=value), name` into plain values. Nothing in the text is ever run."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from fewer.errors import InputError

TOKEN = re.compile(r"""'[^']*'|"[^"]*"|[^\s()\[\],='"]+|\S""")
MARKS = frozenset("()[],='\"") | {""}
CLOSERS = {"(": ")", "[": "]"}
CONSTANTS = {"true": True, "false": False, "none": None}


class Call(NamedTuple):
    name: str
    values: list[Any]
    options: dict[str, Any]


def read_calls(text: str, what: str = "search", example: str = "filter(forest, top=50), hill-climbing") -> list[Call]:
    reader = _Reader(text, what, example)
    calls: list[Call] = []
    reader.each(lambda: calls.append(reader.call()), until="")
    return calls or reader.fail(f"the name of a {what}")


class _Reader:
    def __init__(self, text: str, what: str, example: str) -> None:
        self._text, self._what, self._example = text, what, example
        # Reversed, so that the next token is the last. An empty token is the end of the text.
        self._tokens = ["", "", *reversed(TOKEN.findall(text))]

    def each(self, read: Callable[[], None], until: str) -> None:
        """Read items with commas between them, and the token that closes them."""
        while not self._skip(until):
            read()
            if not self._skip(",") and self._tokens[-1] != until:
                self.fail(f"a comma or {until!r}" if until else "a comma")

    def call(self) -> Call:
        call = Call(self._word(f"the name of a {self._what}"), [], {})
        if self._skip("("):
            self.each(lambda: self._argument(call), until=")")
        return call

    def fail(self, expected: str) -> NoReturn:
        found = repr(self._tokens[-1]) if self._tokens[-1] else "the end"
        raise InputError(
            f"Cannot read the {self._what} {self._text!r}: expected {expected} but found {found}; "
            f"write it like {self._example!r}."
        )

    def _argument(self, call: Call) -> None:
        if self._tokens[-2] != "=":
            if call.options:
                self.fail("name=value")
            call.values.append(self._value())
            return
        if self._tokens[-1].replace("-", "_") in call.options:
            self.fail("each parameter once")
        name = self._word("the name of a parameter").replace("-", "_")
        self._skip("=")
        call.options[name] = self._value()

    def _value(self) -> Any:
        if self._tokens[-1] not in CLOSERS:
            return self._scalar()
        items: list[Any] = []
        self.each(lambda: items.append(self._scalar()), until=CLOSERS[self._tokens.pop()])
        return tuple(items)

    def _scalar(self) -> Any:
        word = self._word("a value")
        if word[0] in "'\"":
            return word[1:-1]
        for number in (int, float):
            try:
                return number(word)
            except ValueError:
                continue
        return CONSTANTS.get(word.lower(), word)

    def _word(self, expected: str) -> str:
        return self.fail(expected) if self._tokens[-1] in MARKS else self._tokens.pop()

    def _skip(self, token: str) -> bool:
        return self._tokens[-1] == token and self._tokens.pop() == token
