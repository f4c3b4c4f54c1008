"""Tell which rows of the pool a file is about, even after a trip through a spreadsheet."""

from __future__ import annotations

import math
from collections.abc import Callable

import pyarrow as pa

from arpal.tables.columns import spelling_key
from arpal.tables.dates import holds_dates, parse_date
from arpal.tables.numbers import parse_number
from arpal.tables.roles import LABEL_COLUMN, ROW_COLUMN
from arpal.tables.safe_text import unguard
from arpal.tables.table import Table, as_text, fold

_CHECKED_ROWS, _CHECKED_COLUMNS = 30, 100


def with_columns(originals: pa.Table | None, added: dict[str, pa.Array]) -> pa.Table:
    """The user's columns between ours: the row number first, the rest last."""
    columns = {ROW_COLUMN: added[ROW_COLUMN]} if ROW_COLUMN in added else {}
    for name in [] if originals is None else originals.column_names:
        shown = name
        while fold(shown) in (*added, ROW_COLUMN) or shown in columns:
            shown = f"original_{shown}"
        columns[shown] = originals.column(name)  # type: ignore[union-attr]
    return pa.table(columns | added)


def rows_by_number(table: Table, positions: list[int], n_rows: int) -> list[int]:
    """The pool rows that the row column gives at these positions of the table."""
    cells, rows = table.strings(ROW_COLUMN), []
    for position in positions:
        cell = cells[position] or ""
        readings = [number[0] for mark in ".," if (number := parse_number(cell, mark))]
        # 1,234 is no fraction, and 12.000 is more often grouped than padded.
        row = max((value for value in readings if value.is_integer()), default=-1)
        if not 0 <= row < n_rows:
            raise ValueError(
                f"{table.place(position)}: {ROW_COLUMN} is {cell!r:.40}, "
                f"but this project's rows go from 0 to {n_rows - 1}."
            )
        rows.append(int(row))
    return rows


def rows_by_id(
    given: list[str | None], ids: list[str | None], place: Callable[[int], str], typed: bool = False
) -> list[int]:
    """The pool row with each given id. 7 finds 007, unless it could also mean another id.

    Ids that were `typed` have not been through a spreadsheet.
    """
    wanted = {spelling_key(text) for cell in given if cell for text in (cell, unguard(cell))}
    alike: dict[str, list[int]] = {}
    for row, name in enumerate(ids):
        if (key := spelling_key(name or "")) in wanted:
            alike.setdefault(key, []).append(row)
    row_of = {ids[row]: row for rows in alike.values() for row in rows}
    # A file that still has leading zeros has not been through a spreadsheet that drops them.
    keeps_zeros = typed or any(cell and len(cell) > 1 and cell[0] == "0" for cell in given)
    rows = []
    for position, cell in enumerate(given):
        if not cell:
            raise ValueError(f"{place(position)} has a label but no id.")
        text = cell if cell in row_of else unguard(cell)
        certain = text in row_of and (keeps_zeros or not text.isdecimal())
        candidates = [row_of[text]] if certain else alike.get(spelling_key(text), [])
        if not candidates:
            raise ValueError(f"{place(position)}: the project has no row with the id {text!r:.60}.")
        if len(candidates) > 1:
            options = " or ".join(repr(ids[row]) for row in candidates[:4])
            raise ValueError(
                f"{place(position)}: the id {text!r} could mean {options}, since spreadsheets "
                f"change how ids are written. Keep the {ROW_COLUMN} column in the file."
            )
        rows.append(candidates[0])
    return rows


def check_ids(table: Table, name: str, positions: list[int], stored: list[str | None]) -> None:
    """Refuse a file whose ids and row numbers have come apart."""
    cells = table.strings(name)
    for position, expected in zip(positions, stored, strict=True):
        cell = cells[position]
        if cell and expected and not _same(cell, expected) and not _made_a_date(cell, expected):
            raise ValueError(
                f"{table.place(position)}: the id is {cell!r:.60}, but this {ROW_COLUMN} has the "
                f"id {expected!r:.60}. Is the file from another project, or was only part of it "
                "sorted?"
            )


def check_contents(
    table: Table,
    positions: list[int],
    rows: list[int],
    originals: Callable[[list[int]], pa.Table | None],
) -> None:
    """Refuse a file in which most rows show something else than the project has for them."""
    step = max(1, len(rows) // _CHECKED_ROWS)
    positions, stored = positions[::step], originals(rows[::step])
    if stored is None:
        return
    votes = [0] * len(positions)
    for name in stored.column_names[:_CHECKED_COLUMNS]:
        column = stored.column(name)
        if not table.find(name) or fold(name) in (LABEL_COLUMN, ROW_COLUMN) or holds_dates(column):
            continue
        cells = as_text(table.column(name).take(positions)).to_pylist()
        for index, (cell, expected) in enumerate(
            zip(cells, as_text(column).to_pylist(), strict=True)
        ):
            # Empty cells and zeros agree too easily to be evidence.
            if (
                cell
                and expected
                and not spelling_key(cell[:20]) == spelling_key(expected[:20]) == "0"
            ):
                votes[index] += 1 if _same(cell, expected, rounding=0.01) else -1
    foreign = [position for position, vote in zip(positions, votes, strict=True) if vote < 0]
    if len(foreign) > max(1, len(positions) / 2):
        raise ValueError(
            f"{table.place(foreign[0])} and most others differ from the project's rows with the "
            f"same {ROW_COLUMN}. Is the file from another project, or was only part of it sorted?"
        )


def _same(cell: str, expected: str, rounding: float = 0.0) -> bool:
    if cell == expected:
        return True
    if "e" in cell.lower() or len(expected) > 15:  # 1.23457E+17, or zeros past the 15th digit
        rounding = max(rounding, 5e-3 if "e" in cell.lower() else 1e-14)
    ours, theirs = (
        [number[0] for mark in ".," if (number := parse_number(unguard(text), mark))]
        for text in (expected, cell)
    )
    if ours and theirs:
        return any(math.isclose(a, b, rel_tol=rounding) for a in ours for b in theirs)
    return _gist(cell) == _gist(expected)


def _gist(text: str) -> str:
    """What survives cutting a long text short, or saving it with other punctuation."""
    return "".join(filter(str.isalnum, fold(text[:400])))[:100]


def _made_a_date(cell: str, expected: str) -> bool:
    """Spreadsheets turn ids such as 3-4 and MARCH1 into dates."""
    spelled = any(parse_date(text, o) for text in (cell, f"{cell}-2000") for o in ("dmy", "mdy"))
    return spelled and not expected.isdecimal()
