"""The ledger's events in a project file. They are only ever appended."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Hashable, Sequence
from typing import Any

from arpal.ledger import Event


def read_events(db: sqlite3.Connection, start: int = 0, end: int | None = None) -> list[Event]:
    rows = db.execute(
        "SELECT kind, time, author, ids, labels FROM events "
        "WHERE number >= ? ORDER BY number LIMIT ?",
        (start, -1 if end is None else end - start),
    ).fetchall()
    # One call parses thousands of small events several times faster than a call for each.
    try:
        lists = json.loads("[" + ",".join(f"[{row[3]},{row[4]}]" for row in rows) + "]")
    except (ValueError, RecursionError):
        raise sqlite3.DatabaseError("an event is not JSON") from None
    return [
        Event(kind, time, by, ids, [decode_label(label) for label in labels])
        for (kind, time, by, _, _), (ids, labels) in zip(rows, lists, strict=True)
    ]


def count_events(db: sqlite3.Connection) -> int:
    return db.execute("SELECT coalesce(max(number) + 1, 0) FROM events").fetchone()[0]


def holds_last_event(db: sqlite3.Connection, events: Sequence[Event]) -> bool:
    """Whether the project's events begin with these, going by the last one and its time."""
    return not events or read_events(db, len(events) - 1, len(events)) == [events[-1]]


def append_events(db: sqlite3.Connection, events: Sequence[Event], start: int) -> None:
    """Store `events[start:]`."""
    db.executemany(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
        [
            (number, kind, time, by, json.dumps(ids), json.dumps(list(map(encode_label, labels))))
            for number, (kind, time, by, ids, labels) in enumerate(events[start:], start)
        ],
    )


def encode_label(label: Hashable) -> Any:
    if label is None or type(label) in (str, int, float, bool):
        return label
    if type(label) is tuple:
        return [encode_label(part) for part in label]
    if type(label) is bytes:
        return {"bytes": label.hex()}
    raise TypeError(
        f"a project file cannot hold the label {label!r:.60}, of type {type(label).__name__}; "
        "use strings, numbers, booleans, bytes or tuples of them."
    )


def decode_label(stored: Any) -> Hashable:
    if type(stored) is list:
        return tuple(map(decode_label, stored))
    return bytes.fromhex(stored["bytes"]) if type(stored) is dict else stored
