"""Letting polars load moments in any zone. Typing then puts them all on one clock, UTC."""

import os
from collections.abc import Generator
from contextlib import contextmanager

_SWITCH = "POLARS_IGNORE_TIMEZONE_PARSE_ERROR"


@contextmanager
def any_time_zone() -> Generator[None]:
    """Arrow allows fixed offsets such as +05:30. Polars panics at them unless it is told otherwise in this way."""
    was_set = _SWITCH in os.environ
    os.environ.setdefault(_SWITCH, "1")
    try:
        yield
    finally:
        if not was_set:
            os.environ.pop(_SWITCH, None)
