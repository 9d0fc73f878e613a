"""Compressed files and archives, opened in memory. Nothing is extracted to disk."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import Any

from fewer.errors import InputError
from fewer.reading.notices import Notice, counted, listed, quoted
from fewer.reading.options import ANY_FILE_MAY_UNPACK_TO, MOST_EXPANSION

MOST_LAYERS = 3
"""Enough for a gzipped table inside a gzipped tar."""

_STREAMS = {rb"\x1f\x8b": gzip.open, rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open, rb"\xfd7zXZ\0": lzma.open}
_ZIP, _TAR = rb"PK(\x03\x04|\x05\x06)", rb"(?s).{257}ustar(\x0000|  \0)"
_WORKBOOK_PARTS = {"[Content_Types].xml", "META-INF/manifest.xml"}
_DOCUMENT = re.compile(
    r"(?i)(read.?me|licen[cs]e|citation|index)(\.txt)?$|.*\.(md|rst|pdf|docx?|html?|names|png|jpe?g)$"
)
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, UnicodeError)


def unpacked(data: bytes, name: str, shown: str, notices: list[Notice]) -> tuple[bytes, str]:
    """The bytes and the name of the table inside, or of the file itself if it is not packed."""
    limit = max(ANY_FILE_MAY_UNPACK_TO, MOST_EXPANSION * len(data))
    try:
        for _ in range(MOST_LAYERS + 1):
            if opener := next((opener for start, opener in _STREAMS.items() if re.match(start, data)), None):
                data = _drained(opener(io.BytesIO(data)), limit, shown)
            elif re.match(_TAR, data):
                with tarfile.open(fileobj=io.BytesIO(data)) as tar:
                    name = _only_table([member.name for member in tar if member.isfile()], shown, notices)
                    data = _drained(tar.extractfile(name), limit, shown)
            elif re.match(_ZIP, data):
                with zipfile.ZipFile(io.BytesIO(data)) as archive:
                    files = [member for member in archive.infolist() if not member.is_dir()]
                    if _WORKBOOK_PARTS.intersection(archive.namelist()):
                        _check_size(sum(member.file_size for member in files), limit, shown)
                        return data, name
                    name = _only_table([member.filename for member in files], shown, notices)
                    _check_size(archive.getinfo(name).file_size, limit, shown)
                    data = _drained(archive.open(name), limit, shown)
            else:
                return data, name
    except _DAMAGE as error:
        raise InputError(f"Cannot read {shown}: the archive or workbook is damaged ({quoted(error)}).") from error
    except RuntimeError as error:  # a password, or a method that zipfile lacks
        raise InputError(f"Cannot unpack {shown} ({error}): unpack it first.") from error
    raise InputError(f"Cannot read {shown}: it is packed more than {MOST_LAYERS} times over, the limit. Unpack it.")


def _drained(stream: Any, limit: int, shown: str) -> bytes:
    content = io.BytesIO()
    with stream:
        while chunk := stream.read(1 << 20):
            content.write(chunk)
            _check_size(content.tell(), limit, shown)
    return content.getvalue()


def _check_size(size: int, limit: int, shown: str) -> None:
    if size > limit:
        raise InputError(
            f"Cannot read {shown}: it unpacks to over {limit // 10**6:,} MB, the limit for a file of its size. "
            "If you trust it, unpack it first, or save a workbook as CSV."
        )


def _only_table(members: list[str], shown: str, notices: list[Notice]) -> str:
    """The one member that is neither a system's hidden file nor documentation."""
    visible = [name for name in members if not re.search(r"(^|/)(\.[^./]|__MACOSX/|_SUCCESS$)", name)]
    tables = [name for name in visible if not _DOCUMENT.match(PurePosixPath(name).name)]
    tables = visible if len(visible) == 1 else tables
    if not tables:
        raise InputError(f"There is no table in {shown}: it holds {listed(visible) or 'no files'}.")
    if len(tables) > 1:
        raise InputError(
            f"Cannot tell which of the {len(tables):,} files in {shown} is the table ({listed(tables)}): "
            "unpack it and name one."
        )
    if others := len(visible) - 1:
        notices.append(Notice("archive", f"Read {quoted(tables[0])}, and left {counted(others, 'document')}.", others))
    return tables[0]
