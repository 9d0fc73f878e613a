"""Writing a file so that it is either whole or as it was."""

import os
import warnings
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

import polars as pl

from fewer.api.spreadsheets import write_delimited, write_workbook
from fewer.errors import InputError
from fewer.reading.notices import counted

Place = str | PathLike[str]
_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def write_text(out: Place, chunks: Iterable[str]) -> Path:
    with _draft_of(out) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines(chunks)
    return Path(out).expanduser()


def write_bytes(out: Place, data: bytes) -> None:
    with _draft_of(out) as draft:
        draft.write_bytes(data)


def check_output(out: Place, inputs: Iterable[object], overwrite: bool) -> None:
    """Raise unless `write_frame` may write there."""
    path = Path(out).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (*_SEPARATORS, ".xlsx", ".parquet"):
        raise InputError(
            f"Cannot tell which format {str(out)!r} should have: end its name in .csv, .tsv, .xlsx or .parquet."
        )
    sources = [source for source in inputs if isinstance(source, str | PathLike)]
    above = Path(os.path.realpath(path)).parents
    if suffix == ".parquet" and any(_is_same_file(source, folder) for source in sources for folder in above):
        raise InputError(f"{str(out)!r} would become a part of an input folder: choose an --out outside it.")
    if any(_is_same_file(source, path) for source in sources):
        raise InputError(f"{str(out)!r} is an input, and is never written over: choose another --out.")
    if not overwrite and os.path.exists(path):  # noqa: PTH110, which unlike Path.exists never raises
        raise InputError(f"{str(out)!r} already exists: choose another --out, or pass --overwrite.")


def write_frame(frame: pl.DataFrame, out: Place, *, inputs: Iterable[object] = (), overwrite: bool = False) -> None:
    """Write CSV, TSV, xlsx or Parquet, by the name's ending. The files and folders among `inputs` never change."""
    suffix, escapes = Path(out).suffix.lower(), 0
    check_output(out, inputs, overwrite)
    with _draft_of(out) as draft:
        if suffix == ".parquet":
            frame.write_parquet(draft)
        elif suffix == ".xlsx":
            write_workbook(frame, draft)
        else:
            escapes = write_delimited(frame, draft, _SEPARATORS[suffix])
    if escapes:
        warnings.warn(
            f"Put an apostrophe before {counted(escapes, 'cell')} of {str(out)!r} that a spreadsheet would run as a "
            "formula. fewer reads them back as they were; for other programs, write .parquet or .xlsx.",
            stacklevel=4,
        )


@contextmanager
def _draft_of(out: Place) -> Generator[Path]:
    """A name to write under. The file takes the place of `out` once it is complete and on the disk."""
    path = Path(out).expanduser()
    draft = path.parent / f".{path.name}.{os.getpid()}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except (OSError, pl.exceptions.ComputeError) as error:  # the second is how Parquet reports a full disk
        cause = getattr(error, "strerror", None) or str(error).rpartition("IO error: ")[2]
        raise InputError(f"Cannot write {str(out)!r}: {cause}.") from error


def _is_same_file(source: Place, path: Path) -> bool:
    """Standard input counts too, since it may be redirected from the file."""
    try:
        status = os.fstat(0) if source == "-" else Path(source).expanduser().stat()
        return os.path.samestat(status, path.stat())
    except OSError:
        return False
