"""Parquet and Feather files, and folders of Parquet parts."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from fewer.errors import InputError
from fewer.reading.model import Cells
from fewer.reading.notices import Notice, counted, listed, quoted

SIGNATURE_BYTES = 8
PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")

_PARQUET = rb"PAR1[^\t\n\r -~]"  # with the byte after it, since a header may start with the gene PAR1
_READERS: dict[bytes, Callable[..., pl.DataFrame]] = {
    _PARQUET: lambda source: pl.read_parquet(source, glob=False, hive_partitioning=False),
    rb"ARROW1\0\0|FEA1\0": pl.read_ipc,
    rb"\xff\xff\xff\xff": pl.read_ipc_stream,
}
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def read_columnar(start: bytes, source: Path | bytes, shown: str) -> pl.DataFrame | None:
    """None if the first bytes are those of another format."""
    reader = next((reader for signature, reader in _READERS.items() if re.match(signature, start)), None)
    if reader is None:
        return None
    try:
        with source.open("rb") if isinstance(source, Path) else io.BytesIO(source) as file:
            return reader(file)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(
            f"Cannot read {shown}: it is damaged, or of a kind not supported ({quoted(error)})."
        ) from error


def parts_of(folder: Path) -> tuple[list[Path], list[Path]]:
    """A folder's Parquet files, with part 2 before part 10, and its other files. Writers hide theirs by _ or a dot."""
    parts, others = [], []
    for path in sorted(folder.rglob("*"), key=_in_counting_order):
        hidden = any(name.startswith((".", "_")) and "=" not in name for name in path.relative_to(folder).parts)
        if not hidden and (path.is_symlink() or not path.is_dir()):
            is_part = path.is_file() and (path.suffix.lower() in PARQUET_SUFFIXES or re.match(_PARQUET, start_of(path)))
            (parts if is_part else others).append(path)
    return parts, others


def start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(SIGNATURE_BYTES)


def read_parts(folder: Path, shown: str) -> Cells:
    if (folder / "_delta_log").exists():
        raise InputError(f"Cannot read {shown}: a Delta table's files include deleted rows. Export it as Parquet.")
    parts, others = parts_of(folder)
    if not parts:
        raise InputError(f"Cannot read {shown}: it is a folder with no Parquet files. Name a file in it.")
    frames = [_read_part(part, folder) for part in parts]
    for part, frame in zip(parts, frames, strict=True):
        if unshared := sorted(set(frame.columns) ^ set(frames[0].columns)):
            raise InputError(
                f"The files in {shown} are no parts of one table: only one of {_names([parts[0], part], folder)} "
                f"has {quoted(unshared[0])}. Name one file."
            )
    try:
        whole = pl.concat(frames, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The files in {shown} give a column different types ({quoted(error)}).") from error
    message = f"Read {counted(len(parts), 'Parquet file')} as one table: {_names(parts, folder)}."
    notices = [Notice("parts", message, len(parts))]
    if others:
        message = f"Left out what is not a Parquet file: {_names(others, folder)}."
        notices.append(Notice("other files", message, len(others), warning=True))
    return Cells(whole, notices)


def _read_part(part: Path, folder: Path) -> pl.DataFrame:
    """With a column for each folder named like year=2024. Polars would also take those above `folder`."""
    frame = read_columnar(start_of(part), part, repr(str(part)))
    if frame is None:
        raise InputError(f"Cannot read {str(part)!r}: it is damaged, or not Parquet.")
    pairs = (name.split("=", 1) for name in part.relative_to(folder).parent.parts if "=" in name)
    keys = {unquote(key): unquote(value) for key, value in pairs}
    return frame.with_columns(
        pl.lit(None if value == _NO_VALUE else value, pl.String).alias(key)
        for key, value in keys.items()
        if key not in frame.columns
    )


def _in_counting_order(path: Path) -> list[str | int]:
    return [int(piece) if odd % 2 else piece for odd, piece in enumerate(re.split(r"(\d+)", path.as_posix()))]


def _names(paths: list[Path], folder: Path) -> str:
    return listed([path.relative_to(folder).as_posix() for path in paths], 3)
