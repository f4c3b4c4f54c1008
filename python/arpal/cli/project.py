"""A project as commands see it: its labels and its rows, and its model only when asked for."""

from __future__ import annotations

import sqlite3
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from arpal.cli.console import warn, working
from arpal.ledger import Ledger
from arpal.store import ProjectFile
from arpal.store.cells import read_cells
from arpal.store.documents import read_document, require_document
from arpal.store.journal import Journal
from arpal.store.settings import DeferredAutoSVC
from arpal.tables.batches import check_contents, check_ids, rows_by_id, rows_by_number, with_columns
from arpal.tables.roles import ROW_COLUMN
from arpal.tables.table import Table, as_text

if TYPE_CHECKING:
    from arpal.session import Session


class Project:
    def __init__(self, path: Path) -> None:
        self.file = ProjectFile(path)
        self.name = self.file.name
        self._journal = Journal(self.file)
        self._session: Session | None = None
        with self.file.transaction(write=False) as db:
            self._settings = require_document(db, "settings")
            self.seed: int = self._settings["seed"]
            #: The id and label columns, and the files that the rows came from.
            self.source = read_document(db, "source") or {"id": None, "label": None, "files": []}

    @property
    def ledger(self) -> Ledger:
        """As of the last transaction."""
        return self._journal.ledger

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        with self._journal.transaction(write=write) as db:
            yield db

    def session(self) -> Session:
        """The pool and the model. Ask outside a transaction: from here on the ledger is theirs."""
        if self._session is None:
            from arpal.session import Session

            model = self._settings["model"]
            given = {"model": DeferredAutoSVC(model)} if model.get("class") == "AutoSVC" else {}
            with working("Opening the project"):
                self._session = Session.open(self.file, None, (None, None), given)
            assert self._session.journal is not None
            self._journal = self._session.journal
        return self._session

    def cells(self, rows: Sequence[int] | None = None) -> pa.Table | None:
        with self.transaction(write=False) as db:
            return read_cells(db, rows)

    def ids(self, rows: Sequence[int] | None = None) -> list[str | None]:
        """What people call these rows: their ids, or else their numbers."""
        with self.transaction(write=False) as db:
            cells = read_cells(db, rows, self.source["id"]) if self.source["id"] else None
        if cells is None:
            return list(map(str, range(self.ledger.n_rows) if rows is None else rows))
        return as_text(cells.column(0)).to_pylist()

    def rows_of(self, table: Table, positions: list[int]) -> list[int]:
        """The project's rows that are at these positions of a file."""
        id_column = self.source["id"] and table.find(self.source["id"])
        if not table.find(ROW_COLUMN):
            if not id_column:
                needed = " or ".join(repr(name) for name in (ROW_COLUMN, self.source["id"]) if name)
                raise ValueError(f"{table.source} needs the column {needed}, to tell its rows by.")
            cells = table.strings(id_column)
            given = [cells[position] for position in positions]
            return rows_by_id(given, self.ids(), lambda at: table.place(positions[at]))
        rows = rows_by_number(table, positions, self.ledger.n_rows)
        if id_column:
            check_ids(table, id_column, positions, self.ids(rows))
        if rows:
            check_contents(table, positions, rows, self.cells)
        return rows

    def has_available_rows(self) -> bool:
        with self.transaction(write=False):
            return len(self.ledger.unavailable()) < self.ledger.n_rows

    def table(self, rows: Sequence[int] | None, **added: Any) -> pa.Table:
        """These rows, or all: their numbers, their own columns, and then the `added` ones."""
        cells = self.cells(rows)
        numbers = np.arange(self.ledger.n_rows) if rows is None else np.asarray(rows, np.int64)
        return with_columns(cells, {ROW_COLUMN: pa.array(numbers), **added})

    def warn_of_changed_files(self) -> None:
        """The project has its own copy of the rows, but its user may think that edits count."""
        latest = {about["path"]: about for about in self.source["files"] if about["copied"]}
        for name, about in latest.items():
            path = Path(name)
            if not path.is_file() or _stamp(path) == about["stamp"]:
                continue
            if checksum(path) != about["crc32"]:
                warn(
                    f"{path.name} has changed since it was read. The project goes on with the rows "
                    "as they were; `arpal extend` adds new ones, and `arpal teach` reads labels."
                )


def describe_file(path: Path, first_row: int, n_events: int, table: Table | None) -> dict[str, Any]:
    """What the project remembers of a file that gave it rows."""
    copied = first_row > 0 or path.suffix.lower() != ".npy"
    return {
        "path": str(path.resolve()),
        "copied": copied,
        "stamp": _stamp(path),
        "crc32": checksum(path) if copied else None,
        "first_row": first_row,
        "n_events": n_events,
        "reading": None
        if table is None
        else {name: getattr(table, name) for name in ("decimal", "usual_decimal", "dates")},
    }


def checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        for block in iter(partial(file.read, 1 << 22), b""):
            total = zlib.crc32(block, total)
    return total


def _stamp(path: Path) -> list[int]:
    stat = path.stat()
    return [stat.st_size, stat.st_mtime_ns]


def timestamp(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def texts(values: Any) -> pa.Array:
    return pa.array([None if value is None else str(value) for value in values], pa.string())
