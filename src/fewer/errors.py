"""The error for a user's mistake, and the signal that work was abandoned."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Literal

Reason = Literal["patience", "max_evaluations", "max_time", "callback", "interrupt"]


class InputError(ValueError):
    """The data or an option cannot be used. The message is one line that names the cause and the remedy."""


class Stopped(Exception):
    """The work was abandoned: a budget ran out, or somebody asked."""

    def __init__(self, reason: Reason) -> None:
        super().__init__(reason)
        self.reason = reason


def nearest(word: object, known: Iterable[object]) -> str | None:
    return next(iter(get_close_matches(str(word), list(map(str, known)), n=1)), None)


def did_you_mean(word: object, known: Iterable[object], otherwise: str) -> str:
    return f"did you mean {meant!r}?" if (meant := nearest(word, known)) else otherwise


def check_known(given: Iterable[str], known: Sequence[str], what: str) -> None:
    for name in given:
        if name not in known:
            raise InputError(f"There is no {what} {name!r}; {did_you_mean(name, known, 'remove it.')}")
