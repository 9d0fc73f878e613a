"""Standard error, which log records, warnings and mistakes share with the line of progress."""

import logging
import warnings
from collections.abc import Generator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.text import Text

from fewer.display.wording import printable


@cache
def standard_error() -> Console:
    return Console(stderr=True)


def tell(message: str, style: str = "dim") -> None:
    """One line, whatever the message holds."""
    standard_error().print(Text(printable(" ".join(message.splitlines())), style), soft_wrap=True)


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def library_messages() -> Generator[None]:
    """Show the library's log records, and Python's warnings without their source lines, once each."""
    logger, handler = logging.getLogger("fewer"), _Teller()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    tell_once = cache(tell)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: tell_once(f"Warning: {message}", "yellow")  # ty: ignore[invalid-assignment]
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
