"""A ledger that is kept in step with a project file, which other processes may share."""

from __future__ import annotations

import secrets
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from arpal.ledger import Event, Ledger
from arpal.store.database import ProjectError, ProjectFile
from arpal.store.documents import read_document, require_document, write_document
from arpal.store.events import append_events, count_events, holds_last_event, read_events


class Journal:
    """The ledger starts empty; each transaction first brings it up to date."""

    def __init__(self, file: ProjectFile, ledger: Ledger | None = None) -> None:
        self.file = file
        self.ledger = ledger or Ledger(0)
        #: Called after each event that is read from the file.
        self.after_event: Callable[[], object] = tuple
        self._token: str | None = None
        self._db: sqlite3.Connection | None = None

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        """What the block adds to the ledger is on disk when it ends, or else is taken back.

        A transaction inside another is part of it.
        """
        if self._db is not None:
            yield self._db
            return
        n_stored = None
        try:
            with self.file.transaction(write=write) as db:
                self._db = db
                self.catch_up(db)
                n_stored = len(self.ledger.events)
                yield db
                if write:
                    append_events(db, self.ledger.events, count_events(db))
        except BaseException:
            if n_stored is not None:
                self.ledger.rewind(n_stored)
            raise
        finally:
            self._db = None

    def catch_up(self, db: sqlite3.Connection, end: int | None = None) -> None:
        """Apply the events that the ledger lacks, up to number `end`."""
        pool = require_document(db, "pool")
        if self._token not in (None, pool["token"]) or not holds_last_event(db, self.ledger.events):
            raise ProjectError(
                f"{self.file.name} was extended or replaced meanwhile; open it again."
            )
        self._token, self.ledger.n_rows = pool["token"], pool["n_rows"]
        for event in read_events(db, len(self.ledger.events), end):
            self._apply(event)
            self.after_event()

    def forget_pool(self) -> None:
        """Accept the file's pool at the next transaction: this process is what changed it."""
        self._token = None

    def _apply(self, event: Event) -> None:
        n_events = len(self.ledger.events)
        try:
            if event.ids and not 0 <= min(event.ids) <= max(event.ids) < self.ledger.n_rows:
                raise IndexError("a row outside the pool")
            self.ledger.apply(event)
        except (LookupError, TypeError, ValueError) as error:
            raise sqlite3.DatabaseError(f"event {n_events} makes no sense: {error!r}") from None


def write_pool_size(db: sqlite3.Connection, n_rows: int) -> None:
    """A new token tells other processes that the pool they hold is out of date."""
    known = read_document(db, "pool")
    if known is None or known["n_rows"] != n_rows:
        write_document(db, "pool", {"n_rows": n_rows, "token": secrets.token_hex(8)})
