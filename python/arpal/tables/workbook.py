"""Excel and OpenDocument workbooks."""

from __future__ import annotations

from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from arpal.tables.layout import HEAD_ROWS, assemble, find_header, row_with_names
from arpal.tables.table import ReadOptions, Table, fold, listed

MAX_CELLS = 100_000_000  # as in the reader, which counts only from the first filled cell


def read_workbook(path: Path, options: ReadOptions) -> Table:
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheet, note = _choose_sheet(book, path, options)
            if sheet.end and (sheet.end[0] + 1) * (sheet.end[1] + 1) > MAX_CELLS:
                raise ValueError(
                    f"{path}: sheet {sheet.name!r} spans over {MAX_CELLS:,} cells from A1; "
                    "move the table up, or save it as CSV."
                )
            page = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise ValueError(f"{path} cannot be read as a workbook: {error}.") from None
    if not page:
        raise ValueError(f"{path}: sheet {sheet.name!r} is empty.")
    n_above, header = find_header([list(map(_text, row)) for row in page[:HEAD_ROWS]], options)
    columns = list(zip(*page[n_above:], strict=True)) or [()] * len(page[0])

    def numbers(position: int, rows: np.ndarray) -> pa.ChunkedArray | None:
        """Cells stored as numbers leave no doubt about the decimal mark."""
        cells = [columns[position][row] for row in rows.tolist()]
        if all(type(cell) in (float, int) or cell == "" for cell in cells):
            return pa.chunked_array([[None if c == "" else float(c) for c in cells]], pa.float64())
        return None

    texts = [pa.chunked_array([list(map(_text, cells))], pa.large_string()) for cells in columns]
    table = assemble(texts, header, n_above, str(path), retype=numbers)
    table.notes[:0] = note
    if any(type(cell) is float and cell % 1 for row in page[:HEAD_ROWS] for cell in row):
        table.usual_decimal = "."
    return table


def _choose_sheet(book: Any, path: Path, options: ReadOptions) -> tuple[Any, list[str]]:
    """The sheet asked for, else the one with the expected columns, else the fullest by far."""
    load = partial(book.get_sheet_by_name, load_merged_cells=False)
    worksheets = [s for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
    if options.sheet is not None:
        for about in worksheets:
            if fold(about.name) == fold(options.sheet):
                return load(about.name), []
        names = listed(about.name for about in worksheets)
        raise ValueError(f"{path} has no sheet {options.sheet!r}; it has {names}.")
    shown = [s.name for s in worksheets if s.visible == SheetVisibleEnum.Visible]
    sheets = [load(name) for name in shown]
    if not any(sheet.height for sheet in sheets):
        raise ValueError(f"{path} is empty.")
    sheets = [sheet for sheet in sheets if sheet.height]
    if len(sheets) == 1:
        return sheets[0], []
    sheets = [sheet for sheet in sheets if _has_names(sheet, options.expected)] or sheets
    first, *others = sorted(sheets, key=lambda sheet: -sheet.height * sheet.width)
    if others and 4 * others[0].height * others[0].width > first.height * first.width:
        names = listed(sheet.name for sheet in sheets)
        raise ValueError(f"{path} has tables on the sheets {names}; choose one with --sheet.")
    return first, [f"Read the sheet {first.name!r} (see --sheet)."]


def _has_names(sheet: Any, names: tuple[str, ...]) -> bool:
    head = [list(map(_text, row)) for row in islice(sheet.iter_rows(), HEAD_ROWS)]
    return row_with_names(head, names) is not None


def _text(cell: Any) -> str:
    if type(cell) is str:
        return cell
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(int(cell))
    return str(cell)
