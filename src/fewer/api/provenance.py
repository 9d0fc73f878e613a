"""What it takes to repeat a run, or to recognise the same run again."""

import platform
from collections.abc import Mapping
from hashlib import file_digest, sha256
from importlib.metadata import version
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import polars as pl

from fewer.assess.setting import code_of
from fewer.reading.formats.columnar import parts_of

PACKAGES = ("fewer", "scikit-learn", "numpy", "numba", "polars")


def source_of(data: Any) -> str | None:
    return fspath(data) if isinstance(data, str | PathLike) and fspath(data) != "-" else None


def data_hash(source: str | None, frame: pl.DataFrame) -> str:
    """The SHA-256 of a file, or of a folder's parts. A frame or a stream has no bytes, so its cells are hashed."""
    if source is not None and (path := Path(source).expanduser()).is_file():
        return _file_hash(path)
    if source is not None and path.is_dir():
        # With their names, which give the order of the rows and the values of partitions.
        parts = [(part.relative_to(path).as_posix(), _file_hash(part)) for part in parts_of(path)[0]]
        return sha256(ascii(parts).encode()).hexdigest()
    digest = sha256(repr(frame.columns).encode())
    digest.update(frame.select(pl.exclude(pl.Object)).hash_rows().to_numpy().tobytes())
    return digest.hexdigest()


def _file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {package: version(package) for package in PACKAGES}


def as_plain(value: Any) -> Any:
    """An option as JSON can hold it."""
    if isinstance(value, Mapping):
        return {str(key): as_plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [as_plain(each) for each in value]
    is_plain = value is None or isinstance(value, str | int) or (isinstance(value, float) and abs(value) < float("inf"))
    return value if is_plain else code_of(value)
