"""Advice in the words of whoever asked: flags on the command line, and keywords in Python.

A message may be written with either. It is put into the caller's words once, on its way out of the library, and
whatever stands in quotes is the user's own text and stays as it is.
"""

import re
import shlex
from collections.abc import Callable, Collection, Generator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import ParamSpec, TypeVar

from fewer.errors import InputError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_NUMBER = r"\d+(?:\.\d+)?\b"
_OPTIONS = {
    **dict.fromkeys(["target", "group", "time", "weight", "event", "test", "train", "costs", "out", "model"], ""),
    **dict.fromkeys(["only", "drop", "keep", "carry", "categorical", "numeric", "search"], ""),
    **dict.fromkeys(["sheet", "separator", "encoding", "decimal", "levels", "tune", "overwrite", "max_time"], ""),
    **dict.fromkeys(["folds", "repeats", "min_present", "max_loss", "min_features", "max_features"], _NUMBER),
    **dict.fromkeys(["max_evaluations", "patience", "random_state", "n_jobs"], _NUMBER),
    "size": rf"auto|best|{_NUMBER}",
    "split": "auto|shuffled",
    "task": "auto|classification|regression",
    "engine": "auto|native|sklearn",
    "date_order": "dmy|mdy|ymd",
    "scoring": r"\w+_\w+|r?mse|mae|r2|accuracy|f1",
}
"""By keyword, the values that may follow its flag without quotes. So may the name of a column."""
_FLAGS = {name: f"--{name.replace('_', '-')}" for name in _OPTIONS}
_FLAGS |= {"scoring": "--metric", "random_state": "--seed", "n_jobs": "--jobs"}
_KEYWORDS = {flag: name for name, flag in _FLAGS.items()}
_SWITCHES = {
    "--overwrite": "overwrite=True",
    "--levels": "levels=True",
    "--tune": "tune=True",
    "--no-racing": "racing=False",
    "--no-header": "reading={'header': False}",
}
_LISTS = ("only", "drop", "keep", "carry", "categorical", "numeric")
_READING = ("sheet", "separator", "encoding", "decimal", "date_order", "categorical", "numeric")
_RENAMED = {"sample_weight": "weight"}

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")+"""
_THEIRS = rf"(?<!\w){_QUOTED}|\bcause: .*|\bit sets \S+"
"""The user's text, and another library's."""
_IN_FLAGS = re.compile(rf"{_THEIRS}|(?<![\w-])(?P<flag>--[a-z]+(?:-[a-z]+)*)\b")
_SHELL_QUOTED = r"""(?:'[^']*'|"'")+"""
_IN_KEYWORDS = re.compile(
    rf"{_THEIRS}|--[a-z-]+ (?:{_SHELL_QUOTED}|\S+)|"
    rf"(?<![\w(.=-])(?P<keyword>{'|'.join([*_OPTIONS, *_RENAMED])})\b(?:=(?P<value>'\w+'|True|{_NUMBER}))?"
)
_AS_ARGUMENT = re.compile(rf" ({_SHELL_QUOTED}|\S+?)(?=[.,;:)]?(?:\s|$))")
_ENDS_ADVICE = re.compile(r"[.,;:)]| --|$")

_on_command_line = ContextVar("on_command_line", default=False)


@contextmanager
def on_command_line() -> Generator[None]:
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def reworded(message: str, columns: Collection[str] = ()) -> str:
    """`columns` are the names that may follow a flag as a shell would take them."""
    return _IN_KEYWORDS.sub(_as_flag, message) if _on_command_line.get() else _with_keywords(message, columns)


def rewording_errors(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    @wraps(function)
    def public(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Returned:
        try:
            return function(*arguments, **keywords)
        except InputError as error:
            error.args = (reworded(str(error)),)
            raise

    return public


def _as_flag(found: re.Match[str]) -> str:
    keyword, value = found["keyword"], found["value"]
    if not keyword or not (value or "_" in keyword):  # "size" alone is a word of the sentence
        return found[0]
    flag = _FLAGS[_RENAMED.get(keyword, keyword)]
    return flag if value in (None, "True") else f"{flag} {shlex.split(value)[0]}"


def _with_keywords(message: str, columns: Collection[str]) -> str:
    parts, position = [], 0
    while found := _IN_FLAGS.search(message, position):
        flag, end = found["flag"], found.end()
        said = _SWITCHES.get(flag, found[0])
        if flag in _KEYWORDS and flag not in _SWITCHES:
            keyword, values, start = _KEYWORDS[flag], [], end
            while value := _value_at(message, start, keyword, columns):
                values.append(value[0])
                end = value[1]
                if keyword not in _LISTS or not message.startswith(f" {flag} ", end):
                    break
                start = end + len(flag) + 1
            said = _spelt(keyword, values)
        parts += [message[position : found.start()], said]
        position = end
    return "".join([*parts, message[position:]])


def _value_at(message: str, start: int, keyword: str, columns: Collection[str]) -> tuple[str, int] | None:
    """What follows a flag, as Python, and where it ends. None if the sentence simply goes on."""
    if (found := _AS_ARGUMENT.match(message, start)) and _ENDS_ADVICE.match(message, found.end()):
        name = shlex.split(found[1])[0] if found[1].startswith("'") and found[1].endswith("'") else found[1]
        if name in columns and not _OPTIONS[keyword]:
            return repr(name), found.end()
    if found := re.compile(f" ({_QUOTED})").match(message, start):
        return found[1], found.end()
    if _OPTIONS[keyword] and (found := re.compile(rf" ({_OPTIONS[keyword]})\b").match(message, start)):
        return found[1] if found[1][0].isdigit() else repr(found[1]), found.end()
    return None


def _spelt(keyword: str, values: list[str]) -> str:
    value = f"[{', '.join(values) or '...'}]" if keyword in _LISTS else values[0] if values else "..."
    if keyword in _READING:
        return f"reading={{{keyword!r}: {value}}}"
    return f"{keyword}={value}" if values else f"`{keyword}`"
