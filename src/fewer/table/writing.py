"""Writing a frame so that the file is either whole or absent."""

import os
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from fewer.errors import InputError

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def write(frame: pl.DataFrame, out: str | Path, *, inputs: Iterable[object] = (), overwrite: bool = False) -> None:
    """Write CSV, TSV or Parquet, by the name's ending. The paths among `inputs` are never replaced."""
    path = Path(out).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (*_SEPARATORS, ".parquet"):
        raise InputError(f"Cannot tell which format {str(out)!r} should have: end its name in .csv, .tsv or .parquet.")
    try:
        if path.exists():
            if any(_is_same_file(source, path) for source in inputs):
                raise InputError(f"{str(out)!r} is an input, and is never written over: choose another --out.")
            if not overwrite:
                raise InputError(f"{str(out)!r} already exists: choose another --out, or pass --overwrite.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent, prefix=".fewer-") as folder:
            draft = Path(folder, path.name)
            if suffix == ".parquet":
                frame.write_parquet(draft)
            else:
                # Alone on its line, a missing value would be a blank line, which most readers skip.
                missing = '""' if frame.width == 1 else ""
                frame.write_csv(draft, separator=_SEPARATORS[suffix], null_value=missing)
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {str(out)!r}: {error.strerror or error}.") from error


def _is_same_file(source: object, path: Path) -> bool:
    """Standard input counts too, since it may be redirected from the file."""
    if not isinstance(source, str | os.PathLike):
        return False
    try:
        status = os.fstat(0) if source == "-" else Path(source).expanduser().stat()
    except OSError:
        return False
    return os.path.samestat(status, path.stat())
