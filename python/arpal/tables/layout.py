"""Find the table on a page: below any title, without its units, totals and empty rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arpal.tables.numbers import MISSING, holds_numbers, looks_like_number
from arpal.tables.table import ReadOptions, Table, fold, name_key, tidy, unique_names

HEAD_ROWS = 60  # the header is looked for in this many rows

_TOTAL = re.compile(r"(grand )?totals?:?|sum(me)?:?|gesamt:?|合计|合計|итого")

Rows = Sequence[Sequence[str]]


def find_header(page: Rows, options: ReadOptions) -> tuple[int, list[str]]:
    """How many rows lie above the data, and the column names (none if there is no header)."""
    head = [[cell.strip() for cell in row] for row in page[:HEAD_ROWS]]
    if options.header_row is not None:
        if not 0 <= options.header_row <= len(head):
            raise ValueError(f"--header-row must be from 0 to {len(head)} for this file.")
        return options.header_row, list(head[options.header_row - 1]) if options.header_row else []
    if (marked := row_with_names(head, options.expected)) is not None:
        return marked + 1, list(head[marked])
    filled = [0 if _is_remark(row) else sum(map(bool, row)) for row in head]
    # A header may leave its first column unnamed, as an index is written.
    spans = [n + (n > 0 and not row[0]) for n, row in zip(filled, head, strict=True)]
    usual = np.median([n for n in filled if n] or [0])
    first = next((i for i, n in enumerate(spans) if 2 * n > usual), 0)
    # A fuller row of names, after a gap or under a row of group names, is the true header.
    for row in range(first + 1, min(first + 8, len(head) - 1)):
        grouped = row == first + 1 and _has_groups(head[first])
        after_gap = not filled[row - 1] and filled[row] > max(spans[:row])
        if (grouped or after_gap) and filled[row] == max(filled) and _are_names(head[row]):
            first = row
            break
    if max(filled) == 1 and filled[first : first + 4] == [1, 0, 1, 1]:  # a title over one column
        first += 0 if any(map(is_sentence, head[first + 2])) else 2
    if _is_data(head[first]) or _is_like_the_rest(head[first], head[first + 1 :]):
        return first, []
    return first + 1, list(head[first])


def row_with_names(head: Rows, names: Sequence[str]) -> int | None:
    wanted = set(map(name_key, names))
    rows = (i for i, row in enumerate(head) if wanted <= set(map(name_key, row)))
    return next(rows, None) if wanted else None


def _is_remark(row: Sequence[str]) -> bool:
    cells = [cell for cell in row if cell]
    return 0 < len(cells) <= 2 and (cells[0].startswith(("# ", "```")) or cells[0].endswith(":"))


def _has_groups(row: Sequence[str]) -> bool:
    """Group names leave gaps between them, or are repeated."""
    named = [i for i, cell in enumerate(row) if cell]
    gaps = sum(b - a > 1 for a, b in pairwise([*named, len(row)]))
    return gaps >= 2 or 2 * len({row[i] for i in named}) <= len(named)


def _are_names(row: Sequence[str]) -> bool:
    cells = [cell for cell in row if cell]
    return len(set(cells)) == len(cells) and not any(map(looks_like_number, cells))


def is_sentence(cell: str) -> bool:
    return len(cell.split()) > 4 and not cell.rstrip().endswith("?")  # surveys name by question


def _is_like_the_rest(row: list[str], below: list[list[str]]) -> bool:
    """A lone sentence, or words that recur down their columns, are no column names."""
    cells = [cell for cell in row if cell]
    if len(cells) == 1 and is_sentence(cells[0]):
        return True
    others = [other for other in below if other != row]
    recurs = [
        sum(other[i : i + 1] == [cell] for other in others) > 1
        for i, cell in enumerate(row)
        if cell and not looks_like_number(cell)
    ]
    # A column called "spam" may well hold the word, so one such cell is not enough.
    has_values = any(is_sentence(cell) or looks_like_number(cell) for cell in cells)
    return sum(recurs) > max(1, len(cells) / 2) or (any(recurs) and has_values)


def _is_data(row: Sequence[str]) -> bool:
    """Mostly numbers, unless they count up as positions, years and wavelengths do."""
    numbers = [cell for cell in row if looks_like_number(cell)]
    if 2 * len(numbers) <= sum(map(bool, row)):
        return False
    try:
        steps = np.diff([float(cell) for cell in numbers])
    except ValueError:
        return True
    counts_up = (steps == 1).all() if len(steps) < 7 else (steps > 0).all()
    return not (counts_up and (len(steps) or numbers == ["0"]))


def assemble(
    columns: list[pa.ChunkedArray],
    header: list[str],
    n_above: int,
    source: str,
    retype: Callable[[int, np.ndarray], pa.ChunkedArray | None] | None = None,
) -> Table:
    """The table made of the text columns that start `n_above` rows down the page.

    `retype(position, rows)` may give a typed column in place of those rows of a text column.
    """
    columns = [tidy(column) for column in columns]
    n_rows = len(columns[0]) if columns else 0
    given = header + [""] * (len(columns) - len(header))
    names = unique_names(given)
    used = [i for i, column in enumerate(columns) if given[i] or column.null_count < n_rows]
    cells = pa.table([columns[i] for i in used], names=[names[i] for i in used])
    notes = []
    if n_above > bool(header):
        notes.append(f"The table starts at row {n_above + (not header)}.")
    if not header:
        notes.append("There is no header, so columns go by position (see --header-row).")

    keep = np.zeros(n_rows, dtype=bool)
    for column in cells.columns:
        keep |= column.is_valid().to_numpy()
    keep[_repeats_of([given[i] for i in used], cells)] = False
    for end, is_extra, what in ((-1, _is_total, "totals"), (0, _is_units, "units")):
        rows = np.flatnonzero(keep)
        if len(rows) > 1:
            row = [cell[rows[end]].as_py() or "" for cell in cells.columns]
            if end and [cell for cell in row if cell] == ["```"]:
                keep[rows[end]] = False
            elif is_extra(row, cells.slice(rows[1], 200)):
                keep[rows[end]] = False
                notes.append(f"Row {n_above + rows[end] + 1} holds {what} and was left out.")
    rows = np.flatnonzero(keep)
    if len(rows) < n_rows:
        cells = cells.filter(keep)
    for place, position in enumerate(used):
        if retype and (typed := retype(position, rows)) is not None:
            cells = cells.set_column(place, names[position], typed)
    return Table(cells, source, rows + n_above + 1, notes=notes)


def _repeats_of(header: list[str], cells: pa.Table) -> np.ndarray:
    """Rows that repeat the header, as where files were joined."""
    named = [(name, column) for name, column in zip(header, cells.columns, strict=True) if name]
    if len(named) < 2 or not _are_names(header):
        return np.empty(0, np.intp)
    rows = np.arange(cells.num_rows)
    for name, column in named:
        candidates = column if len(rows) == len(column) else column.take(rows)
        rows = rows[pc.equal(candidates, name).fill_null(False).to_numpy()]
        if not len(rows):
            break
    return rows


def _is_total(row: list[str], _: pa.Table) -> bool:
    caption, *sums = [cell for cell in row if cell]
    words = [cell for cell in (caption, *sums) if not looks_like_number(cell)]
    return bool(sums) and words == [caption] and bool(_TOTAL.fullmatch(fold(caption)))


def _is_units(row: list[str], below: pa.Table) -> bool:
    """Short words over the columns of numbers, and nothing much over the others."""
    if any(looks_like_number(cell) or len(cell) > 20 for cell in row):
        return False
    over_numbers: list[tuple[str, pa.ChunkedArray]] = []
    elsewhere: list[tuple[str, pa.ChunkedArray]] = []
    for cell, column in zip(row, below.columns, strict=True):
        if cell:
            numeric = column.null_count < len(column) and holds_numbers(column)
            (over_numbers if numeric else elsewhere).append((cell, column))
    units = [cell for cell, _ in over_numbers if cell == "-" or cell.casefold() not in MISSING]
    recurs = any(cell in column.to_pylist() for cell, column in elsewhere)
    worded = any(unit != "-" for unit in units)
    return (
        bool(units) and not recurs and (not elsewhere or (worded and len(units) > len(elsewhere)))
    )
