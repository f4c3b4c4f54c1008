"""A table as read from a file or a DataFrame, before anything is made of its columns."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: spaces do not mark off their words.
UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
    "\U00020000-\U0003ffff"
)


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot say about itself."""

    sheet: str | None = None
    encoding: str = "utf-8"
    header_row: int | None = None  # counted from 1; 0 if there is none; None to find it
    decimal: str | None = None  # "." or ","
    dates: str | None = None  # "dmy" or "mdy"
    expected: tuple[str, ...] = ()  # column names that mark the header, and the sheet
    progress: bool = False


@dataclass
class Table:
    """Named columns of equal length. Text is trimmed, and an empty cell is null."""

    cells: pa.Table
    source: str  # what messages call it
    row_numbers: NDArray[np.int64]  # what messages call each row
    decimal: str | None = None  # the decimal mark, if known
    usual_decimal: str = ".,"  # marks to assume if no cell settles it; two are an open question
    dates: str | None = None
    notes: list[str] = field(default_factory=list)  # what was left out on reading

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def names(self) -> list[str]:
        return self.cells.column_names

    def find(self, name: str) -> str | None:
        """The column that a person would mean by `name`."""
        if self.cells.schema.get_field_index(name) >= 0:
            return name
        return self._name_with_key.get(name_key(name))

    @cached_property
    def _name_with_key(self) -> dict[str, str]:
        return {name_key(name): name for name in reversed(self.names)}

    def require(self, name: str) -> str:
        found = self.find(name)
        if found is None:
            raise ValueError(f"{self.source} has no column {name!r}; it has {listed(self.names)}.")
        return found

    def column(self, name: str) -> pa.ChunkedArray:
        return self.cells.column(self.require(name))

    def strings(self, name: str) -> list[str | None]:
        return as_text(self.column(name)).to_pylist()

    def take(self, rows: NDArray[np.integer]) -> Table:
        return replace(self, cells=self.cells.take(rows), row_numbers=self.row_numbers[rows])

    def place(self, row: int) -> str:
        return f"{self.source}, row {self.row_numbers[row]}"


def fold(text: str) -> str:
    """One spelling for texts that differ only in case, width, spacing or how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """The same for the column names `unit_price` and `Unit Price`."""
    return fold(name[:200].replace("_", " "))


def listed(items: Iterable[Any], limit: int = 12) -> str:
    items = list(items)
    shown = ", ".join(f"{item!r:.60}" for item in items[:limit])
    return shown + (f" and {len(items) - limit:,} more" if len(items) > limit else "")


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts x2 before x10."""
    return [(len(run) * run.isdecimal(), run) for run in re.findall(r"\d+|\D+", fold(name))]


def is_text(column: pa.ChunkedArray) -> bool:
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def is_vector(column: pa.ChunkedArray) -> bool:
    """Whether each cell is a list of numbers, as embeddings are stored."""
    element = getattr(column.type, "value_type", None)
    return element is not None and (pa.types.is_floating(element) or pa.types.is_integer(element))


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each cell as a person would type it."""
    if is_text(column):
        return column
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
        digits = pc.if_else(whole, column, None).cast(pa.int64()).cast(pa.string())
        return pc.coalesce(digits, column.cast(pa.string()))  # a plain cast writes 1e+10
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(column.cast(pa.string()), r"( 00:00:00)?\.0+$", "")
    try:
        return column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # nested values, raw bytes
        cells = [None if cell is None else f"{cell!s:.1000}" for cell in column.to_pylist()]
        return pa.chunked_array([pa.array(cells, pa.large_string())])


def tidy(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """The column in the form that `Table` promises."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if pa.types.is_string_view(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.large_string())
    if pa.types.is_float16(column.type):
        return column.cast(pa.float32())
    if not is_text(column):
        return column
    column = pc.utf8_trim(column, " \t\r\n\0\xa0\u3000\ufeff\u200b")
    empty = pc.equal(pc.binary_length(column), 0)
    return pc.if_else(empty, None, column) if pc.any(empty).as_py() else column


def distinct(column: pa.ChunkedArray) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct texts of a column, and each cell's position among them (-1 if empty)."""
    encoded = pc.dictionary_encode(as_text(column).cast(pa.large_string())).combine_chunks()
    return encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy().astype(np.intp)


def sample(column: pa.ChunkedArray, size: int = 2000) -> pa.ChunkedArray:
    """Filled cells from all over the column."""
    filled = column.drop_null()
    if len(filled) <= size:
        return filled
    return filled.take(np.linspace(0, len(filled) - 1, size).astype(np.int64))


def unique_names(names: Iterable[str]) -> list[str]:
    """Unnamed columns are called by their position, and repeated names are numbered."""
    result: dict[str, None] = {}
    for position, name in enumerate(names, start=1):
        name = unicodedata.normalize("NFC", name.strip()) or f"column {position}"
        while name in result:
            name = f"{name} ({position})"
        result[name] = None
    return list(result)


def from_arrow(cells: pa.Table, source: str, first_row: int = 0) -> Table:
    """A table whose columns already have names and types."""
    tidied = pa.table([tidy(c) for c in cells.columns], names=unique_names(cells.column_names))
    return Table(tidied, source, np.arange(cells.num_rows) + first_row, usual_decimal=".")


def from_frame(frame: Any, source: str = "X") -> Table:
    """A pandas or Polars DataFrame, or an Arrow table. An index is not a column."""
    if not hasattr(frame, "iloc"):
        return from_arrow(pa.table(frame), source)
    columns = []
    for _, series in frame.items():
        try:
            columns.append(pa.array(series, from_pandas=True))
        except (pa.ArrowException, TypeError, OverflowError):  # mixed types, sparse storage
            missing = np.asarray(series.isna())
            columns.append(pa.array([str(cell) for cell in series], pa.string(), mask=missing))
    return from_arrow(pa.table(columns, names=[str(name) for name in frame.columns]), source)
