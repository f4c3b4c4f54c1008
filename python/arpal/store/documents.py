"""Nested dicts of JSON values and NumPy arrays in a project file. Nothing is ever unpickled.

A document's arrays lie end to end in one run of bytes, cut into checksummed chunks. In the JSON,
each array is `{"$array": [dtype, shape, offset]}`.
"""

from __future__ import annotations

import json
import math
import sqlite3
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

_CHUNK_BYTES = 1 << 22
_ALIGNMENT = 64
_PLAIN_KINDS = "biufSU"


def write_document(db: sqlite3.Connection, name: str, document: dict[str, Any]) -> None:
    placed: list[tuple[int, np.ndarray]] = []

    def place(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray) or value.dtype.kind not in _PLAIN_KINDS:
            raise TypeError(f"a project file cannot hold {value!r:.60}.")
        end = placed[-1][0] + placed[-1][1].nbytes if placed else 0
        placed.append((end + -end % _ALIGNMENT, value))
        return {"$array": [value.dtype.str, value.shape, placed[-1][0]]}

    text = json.dumps(document, default=place)
    row = name, zlib.crc32(text.encode()), text
    db.execute("INSERT OR REPLACE INTO documents VALUES (?, ?, ?)", row)
    db.execute("DELETE FROM arrays WHERE document = ?", (name,))
    db.executemany(
        "INSERT INTO arrays VALUES (?, ?, ?, ?)",
        ((name, start, zlib.crc32(chunk), chunk) for start, chunk in _chunks(placed)),
    )


def _chunks(placed: list[tuple[int, np.ndarray]]) -> Iterator[tuple[int, bytearray]]:
    start, chunk = 0, bytearray()
    for offset, array in placed:
        chunk += bytes(offset - start - len(chunk))
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        for at in range(0, len(data), _CHUNK_BYTES):
            chunk += data[at : at + _CHUNK_BYTES].data
            if len(chunk) >= _CHUNK_BYTES:
                yield start, chunk
                start, chunk = start + len(chunk), bytearray()
    if chunk:
        yield start, chunk


def has_document(db: sqlite3.Connection, name: str) -> bool:
    return db.execute("SELECT 1 FROM documents WHERE name = ?", (name,)).fetchone() is not None


def require_document(db: sqlite3.Connection, name: str) -> dict[str, Any]:
    document = read_document(db, name)
    if document is None:
        raise sqlite3.DatabaseError(f"{name!r} is missing")
    return document


def read_document(db: sqlite3.Connection, name: str) -> dict[str, Any] | None:
    query = "SELECT CAST(json AS BLOB), crc32 FROM documents WHERE name = ?"
    found = db.execute(query, (name,)).fetchone()
    if found is None:
        return None
    if zlib.crc32(found[0]) != found[1]:
        raise sqlite3.DatabaseError(f"{name!r} fails its checksum")
    query = "SELECT total(length(bytes)) FROM arrays WHERE document = ?"
    data = np.empty(int(db.execute(query, (name,)).fetchone()[0]), np.uint8)
    end = 0
    query = "SELECT start, crc32, bytes FROM arrays WHERE document = ? ORDER BY start"
    for start, checksum, chunk in db.execute(query, (name,)):
        if start != end or zlib.crc32(chunk) != checksum:
            raise sqlite3.DatabaseError(f"the arrays of {name!r} fail their checksum")
        end += len(chunk)
        data[start:end] = np.frombuffer(chunk, np.uint8)

    def revive(fields: dict[str, Any]) -> Any:
        if "$array" not in fields:
            return fields
        spelled, shape, offset = fields["$array"]
        dtype = np.dtype(spelled)
        if dtype.kind not in _PLAIN_KINDS:
            raise ValueError(f"an array of {dtype}")
        array = data[offset : offset + math.prod(shape) * dtype.itemsize].view(dtype)
        return array.reshape(shape).astype(dtype.newbyteorder("="), copy=False)

    try:
        return json.loads(found[0], object_hook=revive)
    except (TypeError, ValueError, RecursionError) as error:
        raise sqlite3.DatabaseError(f"{name!r} cannot be read: {error}") from None
