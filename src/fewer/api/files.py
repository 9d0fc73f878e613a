"""The files of a result: written whole or not at all, and never over an earlier result by accident."""

import json
import os
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from fewer.errors import InputError

RESULT, PAGE, HISTORY, CHECKPOINT = "result.json", "report.html", "history.csv", "checkpoint.sqlite"


def write_text(path: str | PathLike[str], chunks: Iterable[str]) -> Path:
    target = Path(path).expanduser()
    draft = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                file.writelines(chunks)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {str(path)!r}: {error.strerror or error}.") from error
    return target


def refuse_to_replace(folder: Path) -> None:
    for name in (RESULT, PAGE, HISTORY):
        if (folder / name).exists():
            raise InputError(
                f"{str(folder)!r} already holds a {name} from another run; choose another folder, or delete that file."
            )


def earlier_result(folder: Path) -> dict[str, Any] | None:
    """The content of the folder's result.json, if it has one that we wrote."""
    try:
        content = json.loads((folder / RESULT).read_bytes())
    except (OSError, ValueError, RecursionError):
        return None
    return content if isinstance(content, dict) and isinstance(content.get("provenance"), dict) else None
