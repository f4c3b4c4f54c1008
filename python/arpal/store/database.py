"""Open, create and lock a project file. Each transaction has its own connection.

That keeps a `ProjectFile` safe across threads, forks and pickles. The rollback journal, rather
than WAL, keeps a project a single file that can be copied whenever no command is running.
"""

from __future__ import annotations

import errno
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from arpal.files import whole_file

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"ARPL")
LOCK_WAIT_SECONDS = 600.0

_SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE events (
    number INTEGER PRIMARY KEY, kind TEXT NOT NULL, time REAL NOT NULL, author TEXT,
    ids TEXT NOT NULL, labels TEXT NOT NULL
);
CREATE TABLE documents (name TEXT PRIMARY KEY, crc32 INTEGER NOT NULL, json TEXT NOT NULL);
CREATE TABLE arrays (
    document TEXT NOT NULL, start INTEGER NOT NULL, crc32 INTEGER NOT NULL, bytes BLOB NOT NULL,
    PRIMARY KEY (document, start)
);
CREATE TABLE cells (first_row INTEGER PRIMARY KEY, crc32 INTEGER NOT NULL, arrow BLOB NOT NULL);
"""


class ProjectError(OSError):
    """A project file cannot be read or written."""


class ProjectFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.name = os.fspath(path)
        self.path = Path(path).resolve()  # the working directory may change

    @contextmanager
    def creating(self, *, replace: bool = False) -> Iterator[sqlite3.Connection]:
        """Fill a new project, which appears whole or not at all."""
        with self._explained(), whole_file(self.path, replace=replace) as draft:
            with closing(sqlite3.connect(draft, isolation_level=None)) as db:
                db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {_SCHEMA}")
                db.execute("BEGIN")
                yield db
                db.execute("COMMIT")
            if not self.path.exists():
                # SQLite would play a deleted project's journal into the new one.
                Path(f"{self.path}-journal").unlink(missing_ok=True)

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        """One consistent view. A writer waits for other writers, and is durable on leaving."""
        if not self.path.is_file():
            raise FileNotFoundError(errno.ENOENT, "There is no such project", self.name)
        uri = f"{self.path.as_uri()}?mode=rw"
        with (
            self._explained(),
            closing(sqlite3.connect(uri, uri=True, timeout=0.2, isolation_level=None)) as db,
        ):
            # EXTRA also flushes the folder, where deleting the journal is what commits.
            for setting in ("synchronous = EXTRA", "fullfsync = ON", "trusted_schema = OFF"):
                _patiently(db, f"PRAGMA {setting}")
            _patiently(db, "BEGIN IMMEDIATE" if write else "BEGIN")
            self._check_format(db)
            yield db
            _patiently(db, "COMMIT")

    def _check_format(self, db: sqlite3.Connection) -> None:
        if _patiently(db, "PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise ProjectError(f"{self.name} is not an arpal project.")
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise ProjectError(
                f"{self.name} has format version {version}, and this release of arpal reads up "
                f"to {FORMAT_VERSION}. Upgrade arpal."
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        # SQLite's complaint about a damaged schema quotes its bytes, which may not be text.
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            problem = {
                sqlite3.SQLITE_NOTADB: "is not an arpal project",
                sqlite3.SQLITE_BUSY: "is held by another process; nothing was changed",
                sqlite3.SQLITE_FULL: "cannot grow, as the disk is full; nothing was changed",
                sqlite3.SQLITE_IOERR: "met a disk error (is the disk full?); nothing was changed",
                sqlite3.SQLITE_READONLY: "or its folder is read-only; nothing was changed",
                sqlite3.SQLITE_CANTOPEN: "cannot be opened; check permissions and disk space",
            }.get(code, f"is damaged ({error})")
            raise ProjectError(f"{self.name} {problem}.") from error


def _patiently(db: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Wait for a lock here, not inside SQLite, so that Ctrl-C works."""
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            return db.execute(statement)
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
