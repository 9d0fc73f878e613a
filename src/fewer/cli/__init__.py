"""The `fewer` command. It turns options into a call, and imports the rest of the library only to make that call."""

from fewer.cli.run import main

__all__ = ["main"]
