"""The error for a user's mistake."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class InputError(ValueError):
    """The data or an option cannot be used. The message is one line that names the cause and the remedy."""


def check_known(given: Iterable[str], known: Sequence[str], what: str) -> None:
    """Refuse the first name that is not known, and suggest the nearest."""
    for name in given:
        if name not in known:
            nearest = get_close_matches(name, known, n=1)
            remedy = f"did you mean {nearest[0]!r}?" if nearest else "remove it."
            raise InputError(f"There is no {what} {name!r}; {remedy}")
