"""Write tables that a spreadsheet opens as they were meant."""

from __future__ import annotations

import codecs
import re
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from arpal.tables.safe_text import FORMULA_START, NEGATIVE_NUMBER
from arpal.tables.table import as_text, is_text

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet")

_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
# Only what a spreadsheet would show unchanged: not 007, 1.10 or a 16-digit id.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,10})(\.\d{0,14}[1-9]|\.0)?", re.ASCII)


def format_of(path: Path) -> str:
    if path.suffix.lower() not in FORMATS:
        raise ValueError(f"{path}: the name must end in {', '.join(FORMATS)}.")
    return path.suffix.lower()


def write_table(
    cells: pa.Table, file: BinaryIO, form: str, choices: Sequence[str] | None = None
) -> None:
    """Write in one of `FORMATS`. In a workbook, `choices` are offered in the last column."""
    if form == ".parquet":
        from pyarrow import parquet

        parquet.write_table(cells, file)
    elif form == ".xlsx":
        _write_workbook(cells, file, choices)
    else:
        _write_delimited(cells, file, "\t" if form == ".tsv" else ",")


def _guarded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """An apostrophe before each cell that a spreadsheet would take for a formula."""
    risky = pc.match_substring_regex(column, FORMULA_START)
    if not pc.any(risky).as_py():
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, NEGATIVE_NUMBER))
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)


def _write_delimited(cells: pa.Table, file: BinaryIO, separator: str) -> None:
    names = _guarded(pa.chunked_array([cells.column_names], pa.string())).to_pylist()
    columns = [c if pa.types.is_integer(c.type) else as_text(c) for c in cells.columns]
    texts = [column for column in columns if is_text(column)]
    plain = all(pc.all(pc.string_is_ascii(c), min_count=0).as_py() for c in texts)
    if not (plain and "".join(names).isascii()):
        file.write(codecs.BOM_UTF8)  # Excel reads UTF-8 only if told so
    guarded = pa.table([_guarded(c) if is_text(c) else c for c in columns], names=names)
    pyarrow.csv.write_csv(guarded, file, pyarrow.csv.WriteOptions(delimiter=separator))


def _write_workbook(cells: pa.Table, file: BinaryIO, choices: Sequence[str] | None) -> None:
    import xlsxwriter

    if cells.num_rows >= _SHEET_ROWS or cells.num_columns > _SHEET_COLUMNS:
        raise ValueError(
            f"{cells.num_rows:,} rows of {cells.num_columns:,} columns do not fit an Excel sheet; "
            "write .csv or .parquet."
        )
    columns = [as_text(column).to_pylist() for column in cells.columns]
    last = len(columns) - 1
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("rows")
        bold = book.add_format({"bold": True})
        wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        sheet.freeze_panes(1, 0)
        for position, (name, column) in enumerate(zip(cells.column_names, columns, strict=True)):
            longest = max(len(cell or "") for cell in [name, *column[:200]])
            sheet.set_column(
                position, position, min(longest + 2, 80), wrapped if longest > 78 else None
            )
            sheet.write_string(0, position, name, bold)
            typed = not is_text(cells.column(position))
            for row, cell in enumerate(column, start=1):
                if cell is None:
                    continue
                if _PLAIN_NUMBER.fullmatch(cell) or _is_amount(cell, typed):
                    sheet.write_number(row, position, float(cell))
                else:
                    sheet.write_string(row, position, cell)
        if choices is not None:
            # As text, so that a label such as 1-2 or 007 is not made a date or a number.
            sheet.set_column(last, last, 24, book.add_format({"num_format": "@"}))
        if choices:
            listing = book.add_worksheet("classes")
            for row, choice in enumerate(choices):
                listing.write_string(row, 0, choice)
            listing.hide()
            source = f"=classes!$A$1:$A${len(choices)}"
            rule = {"validate": "list", "source": source, "show_error": False}
            sheet.data_validation(1, last, max(cells.num_rows, 1), last, rule)


def _is_amount(cell: str, typed: bool) -> bool:
    """Negative numbers and floats are numbers however they are spelled."""
    spelled = re.fullmatch(r"-?\d{1,15}(\.\d+)?([eE][-+]?\d\d?)?", cell, re.ASCII)
    return bool(spelled) and (typed or cell.startswith("-"))
