"""The command as a process: its exit status, and how a mistake or Ctrl-C ends it."""

import io
import os
import shlex
import signal
import sys
import threading
from collections.abc import Sequence

from cyclopts import CycloptsError

from fewer.cli.commands import app
from fewer.cli.messages import library_messages, tell
from fewer.display.advice import on_command_line
from fewer.errors import InputError

MISTAKE = 2
_SECONDS_TO_TIDY_UP = 0.5


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    tokens = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        _run(tokens)
    except BrokenPipeError:  # the reader, such as `head`, has all that it wants
        _drop_unwritten_output()
        return 1
    except (CycloptsError, InputError, OSError, MemoryError) as mistake:
        tell(f"fewer: {_explained(mistake)}", "red")
        _drop_unwritten_output()
        return MISTAKE
    except KeyboardInterrupt:
        tell("fewer: interrupted.", "yellow")
        # A shell stops its script only if we die of the signal, which Python arranges for an uncaught interrupt.
        sys.excepthook = _die_soon
        raise KeyboardInterrupt from None
    return 0


def _drop_unwritten_output() -> None:
    """Python would try it again at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _die_soon(*_: object) -> None:
    """At exit Python waits for its threads, and one that is compiling the engine cannot be stopped."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    alarm = threading.Timer(_SECONDS_TO_TIDY_UP, signal.raise_signal, [signal.SIGINT])
    alarm.daemon = True
    alarm.start()


def _run(tokens: list[str]) -> None:
    command, bound, unparsed = app.parse_args(tokens, print_error=False, exit_on_error=False)
    as_typed = dict.fromkeys(unparsed.keys() & {"command"}, shlex.join(["fewer", *tokens]))
    with library_messages(), on_command_line():
        command(*bound.args, **bound.kwargs, **as_typed)


def _explained(mistake: Exception) -> str:
    if isinstance(mistake, MemoryError):
        cause = f" ({mistake})" if str(mistake) else ""
        return f"Out of memory{cause}. Use fewer rows, fewer columns (--only, --drop) or fewer --jobs."
    if isinstance(mistake, OSError) and mistake.strerror:
        return f"{mistake.filename or 'Cannot read or write'}: {mistake.strerror}."
    return str(mistake)
