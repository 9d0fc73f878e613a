"""The checkpoint file: answers in SQLite, filed under the fingerprint of the problem that they belong to."""

import sqlite3
import threading
import time
import warnings
import zlib
from collections.abc import Generator, Iterable
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import ClassVar

from fewer.errors import InputError

FORMAT = 1
SECONDS_BETWEEN_COMMITS = 0.1
APPLICATION_ID = int.from_bytes(b"fewr")
SCHEMA = f"""
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
CREATE TABLE problems (id INTEGER PRIMARY KEY, fingerprint TEXT UNIQUE NOT NULL);
CREATE TABLE answers (problem INTEGER, question BLOB, answer BLOB, checksum INTEGER);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class CheckpointError(InputError):
    """The checkpoint file cannot be used."""


class Checkpoint:
    """One open file, which no other process can use meanwhile. Get it from `open_checkpoint`."""

    _open: ClassVar[dict[Path, "Checkpoint"]] = {}
    _lock = threading.RLock()

    def __init__(self, path: Path) -> None:
        self.path, self._users, self._is_first_problem = path, 0, True
        self.notices: list[str] = []
        with self._explained():
            path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(path, timeout=0.2, check_same_thread=False)
            try:
                self._prepare()
            except BaseException:
                self._database.close()
                raise
        self._index: dict[int, dict[bytes, int]] = {}
        self._waiting: list[tuple[int, bytes, bytes, int]] = []
        self._last_commit = 0.0

    def seed(self, proposed: int) -> int:
        """The seed of a run that was given none: the first one proposed to this file, so that the run can resume."""
        with self._explained(), self._database as database:
            database.execute("INSERT OR IGNORE INTO settings VALUES ('seed', ?)", [proposed])
            return database.execute("SELECT value FROM settings WHERE name = 'seed'").fetchone()[0]

    def problem(self, fingerprint: str, versions: str) -> int:
        """The number under which a problem's answers are filed."""
        self._commit()
        with self._explained(), self._database as database:
            is_new = database.execute("INSERT OR IGNORE INTO problems (fingerprint) VALUES (?)", [fingerprint]).rowcount
            number = database.execute("SELECT id FROM problems WHERE fingerprint = ?", [fingerprint]).fetchone()[0]
            are_new = database.execute("INSERT OR IGNORE INTO settings VALUES (?, 0)", [versions]).rowcount
            self._index[number] = dict(
                database.execute("SELECT question, rowid FROM answers WHERE problem = ?", [number])
            )
        if is_new and number > 1 and self._is_first_problem:
            other = f"by other versions than {versions}" if are_new else "on other data, folds, model or metric"
            self.notices.append(
                f"The checkpoint {self.path} holds work {other}. "
                "That work is kept but not used, and this run starts from the beginning."
            )
            warnings.warn(self.notices[-1], stacklevel=2)
        self._is_first_problem = False
        return number

    def has_answers(self, problem: int) -> bool:
        return bool(self._index[problem])

    def get(self, problem: int, question: bytes) -> bytes | None:
        """An answer that was in the file when the problem was looked up."""
        if (row := self._index[problem].get(question)) is None:
            return None
        with self._explained():
            answer, checksum = self._database.execute(
                "SELECT answer, checksum FROM answers WHERE rowid = ?", [row]
            ).fetchone()
            if not isinstance(answer, bytes) or zlib.crc32(answer, zlib.crc32(question)) != checksum:
                raise sqlite3.DatabaseError("an answer does not match its checksum")
        return answer

    def put(self, problem: int, answers: Iterable[tuple[bytes, bytes]], *, may_wait: bool = False) -> None:
        """`may_wait` is for answers that cost less than a commit does: a moment's worth of them share one."""
        with self._lock:
            self._waiting += [(problem, asked, told, zlib.crc32(told, zlib.crc32(asked))) for asked, told in answers]
            if not may_wait or time.monotonic() > self._last_commit + SECONDS_BETWEEN_COMMITS:
                self._commit()

    def _commit(self) -> None:
        with self._explained(), self._database as database:
            rows, self._waiting, self._last_commit = self._waiting, [], time.monotonic()
            database.executemany("INSERT INTO answers VALUES (?, ?, ?, ?)", rows)

    def _prepare(self) -> None:
        database = self._database
        database.execute("PRAGMA locking_mode = EXCLUSIVE")
        application, version, n_tables = (
            database.execute(query).fetchone()[0]
            for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
        )
        if n_tables and application != APPLICATION_ID:
            raise CheckpointError(f"{self.path} is another program's database, not a checkpoint; name another file.")
        if n_tables and version != FORMAT:
            raise CheckpointError(
                f"The checkpoint {self.path} has format {version}, not {FORMAT}; upgrade fewer or name another file."
            )
        # With a write-ahead log a commit is one append, and survives a killed process without waiting for the disk.
        database.execute("PRAGMA journal_mode = WAL")
        database.execute("PRAGMA synchronous = NORMAL")
        if not n_tables:
            database.executescript(SCHEMA)
        database.executescript("BEGIN EXCLUSIVE; COMMIT;")

    @contextmanager
    def _explained(self) -> Generator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.DatabaseError, OSError) as error:
            raise CheckpointError(f"The checkpoint {self.path} {_trouble(error)}.") from error


@contextmanager
def open_checkpoint(path: str | PathLike[str] | None) -> Generator[Checkpoint | None]:
    """Within a process these nest and share one connection, so that many fits can be held under one lock."""
    if path is None:
        yield None
        return
    if not isinstance(path, str | PathLike) or not path:
        raise CheckpointError(f"checkpoint must be a file's name, such as 'work.sqlite', not {path!r}.")
    resolved = Path(path).expanduser().resolve()
    with Checkpoint._lock:
        checkpoint = Checkpoint._open[resolved] = Checkpoint._open.get(resolved) or Checkpoint(resolved)
        checkpoint._users += 1
    try:
        yield checkpoint
    finally:
        with Checkpoint._lock:
            checkpoint._users -= 1
            if not checkpoint._users:
                with closing(Checkpoint._open.pop(resolved)._database):
                    checkpoint._commit()


def _trouble(error: Exception) -> str:
    code = getattr(error, "sqlite_errorname", "")
    if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
        return "is in use by another process; wait for that run to end, or name another file"
    if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return f"cannot be written, as when the disk is full ({error}); free some space and run again to resume"
    if isinstance(error, OSError) or code.startswith(("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PERM")):
        return f"cannot be opened for writing ({error}); name a file in a folder that you can write to"
    return f"is damaged or is not a checkpoint ({error}); delete it to start again, or name another file"
