"""The user's own columns in a project file, in small blocks so that a batch reads only a few."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from arpal.tables.table import as_text

_BLOCK_BYTES = 1 << 18


def append_cells(db: sqlite3.Connection, cells: pa.Table, first_row: int) -> None:
    step = max(16, cells.num_rows * _BLOCK_BYTES // max(cells.nbytes, 1))
    for start in range(0, cells.num_rows, step):
        block, sink = cells.slice(start, step).combine_chunks(), pa.BufferOutputStream()
        with pa.output_stream(sink, "zstd") as out, pa.ipc.new_stream(out, block.schema) as writer:
            writer.write_table(block)
        data = sink.getvalue()
        db.execute(
            "INSERT INTO cells VALUES (?, ?, ?)", (first_row + start, zlib.crc32(data), data)
        )


def read_cells(
    db: sqlite3.Connection, rows: Sequence[int] | None = None, column: str | None = None
) -> pa.Table | None:
    """These rows in this order, or all; one column, or all. None if the project has no cells."""
    starts = np.array([start for (start,) in db.execute("SELECT first_row FROM cells ORDER BY 1")])
    if not len(starts):
        return None
    if rows is None:
        return _joined([_block(db, start, column) for start in starts.tolist()])
    wanted, order = np.unique(np.asarray(rows, np.int64), return_inverse=True)
    bounds = [*np.searchsorted(wanted, starts).tolist(), len(wanted)]
    parts = [
        _block(db, start, column).take(wanted[low:high] - start)
        for start, low, high in zip(starts.tolist(), bounds, bounds[1:], strict=False)
        if high > low
    ]
    return _joined(parts).take(order) if parts else _block(db, 0, column).slice(0, 0)


def _block(db: sqlite3.Connection, start: int, column: str | None) -> pa.Table:
    query = "SELECT crc32, arrow FROM cells WHERE first_row = ?"
    checksum, data = db.execute(query, (start,)).fetchone()
    if zlib.crc32(data) != checksum:
        raise sqlite3.DatabaseError(f"the cells from row {start} on fail their checksum")
    unpacked = pa.input_stream(pa.py_buffer(data), compression="zstd").read_buffer()
    block = pa.ipc.open_stream(unpacked).read_all()
    block.validate(full=True)
    return block if column is None else block.select([column])


def _joined(parts: list[pa.Table]) -> pa.Table:
    """Rows added later may come from another kind of file, with other types."""
    if any(part.schema != parts[0].schema for part in parts):
        parts = [
            pa.table([as_text(c).cast(pa.large_string()) for c in p.columns], p.column_names)
            for p in parts
        ]
    return pa.concat_tables(parts, promote_options="default")
