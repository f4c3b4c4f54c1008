"""CSV, TSV and their kin."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from arpal.tables.layout import HEAD_ROWS, assemble, find_header, is_sentence
from arpal.tables.numbers import looks_like_number
from arpal.tables.table import ReadOptions, Table

MAX_COLUMNS = 100_000
MAX_CELL_CHARS = 100_000_000

_NO_SEPARATOR = "\x1f"
_BLOCK_CELLS = 500_000


def read_delimited(path: Path, options: ReadOptions) -> Table:
    usual_limit = csv.field_size_limit(MAX_CELL_CHARS)
    try:
        return _read(path, options)
    except UnicodeError:
        raise ValueError(
            f"{path} is not {options.encoding} text. Save it as 'CSV UTF-8', or name its "
            "encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except csv.Error as error:
        raise ValueError(f"{path} cannot be read as a table: {error}.") from None
    finally:
        csv.field_size_limit(usual_limit)


@contextmanager
def open_bytes(path: Path, progress: bool = False) -> Iterator[Any]:
    """The file's bytes, unpacked if its name ends in .gz, .bz2 or .zst."""
    codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(path.suffix.lower())
    with path.open("rb") as raw:
        if not progress:
            yield pa.input_stream(raw, compression=codec)
            return
        from tqdm import tqdm

        size = path.stat().st_size
        with tqdm.wrapattr(raw, "read", size, desc="Reading", delay=1, leave=False) as counted:
            yield pa.input_stream(pa.PythonFile(counted, mode="r"), compression=codec)


@contextmanager
def open_text(path: Path, encoding: str, progress: bool = False) -> Iterator[io.TextIOWrapper]:
    with open_bytes(path, progress) as stream:
        yield io.TextIOWrapper(stream, "utf-8-sig" if encoding == "utf-8" else encoding, newline="")


def _read(path: Path, options: ReadOptions) -> Table:
    with open_text(path, options.encoding) as text:
        lines = list(islice(text, 20 * HEAD_ROWS))
    if not any(line.strip() for line in lines):
        raise ValueError(f"{path} is empty.")
    if lines[0].count("\0") > 1:
        raise UnicodeError
    separator = _separator(lines)
    head = list(islice(_rows(lines, separator), HEAD_ROWS))
    if head[0] and head[0][0].lower().startswith("sep="):
        head[0] = []
    if max(map(len, head)) > MAX_COLUMNS:
        raise ValueError(f"{path} has over {MAX_COLUMNS:,} columns; save it as .npy or .npz.")
    n_above, header = find_header(head, options)
    width = len(header) or max(map(len, head))

    columns = None
    spaced = any(separator + ' "' in line for line in lines) or separator == " "
    if len(lines) > 10 * HEAD_ROWS and not spaced and options.encoding == "utf-8":
        columns = _read_regular(path, separator, n_above, width, options.progress)
    if columns is None:
        columns = _read_any(path, separator, n_above, width, options)
    table = assemble(columns, header, n_above, str(path))
    table.usual_decimal = ".," if separator in ";\t|" else "."
    if separator in "\t|" and not any("," in cell for row in head for cell in row):
        table.usual_decimal = "."
    return table


def _rows(lines: Any, separator: str, **dialect: Any) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def _separator(lines: list[str]) -> str:
    """The mark that splits the most rows into one same number of cells."""
    if declared := re.fullmatch(r'"?sep=([^"\r\n])"?\W*', lines[0], re.IGNORECASE):
        return declared[1]
    first = next(line for line in lines if line.strip())
    best, best_score = _NO_SEPARATOR, (0.0, 0.0)
    for separator in "\t;|,":
        rows = [row for row in islice(_rows(lines, separator), HEAD_ROWS) if any(row)]
        widths = [len(row) for row in rows]
        split = Counter(width for width in widths if width > 1)
        if not split:
            continue
        width, count = split.most_common(1)[0]
        share = count / len(widths)
        # Commas in a lone column of sentences split rows too, but unevenly, and into no header.
        top = rows[widths.index(width)]
        is_prose = (
            separator == "," and any(map(is_sentence, top)) and (widths[0] == 1 or share < 0.9)
        )
        if not is_prose and (widths[0] > 1 or share >= (0.8 if lines[1].strip() else 0.3)):
            score = (share + (widths[0] > 1) / 2, float(widths[0] == width))
            if score > best_score:
                best, best_score = separator, score
    words = first.split()
    if best == _NO_SEPARATOR and len(words) > 1 and all(map(looks_like_number, words)):
        return " "
    return best


def _read_regular(
    path: Path, separator: str, n_above: int, width: int, progress: bool
) -> list[pa.ChunkedArray] | None:
    """Arrow's fast reader, or None where its result cannot be trusted.

    It refuses rows of unequal length, and lets an unclosed quote swallow the rows that follow.
    """
    names = [str(position) for position in range(width)]
    try:
        with open_bytes(path, progress) as stream:
            cells = pyarrow.csv.read_csv(
                stream,
                pyarrow.csv.ReadOptions(column_names=names, skip_rows=n_above, block_size=1 << 22),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=True, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
    except pa.ArrowInvalid:
        return None
    n_lines, last = 0, b"\n"
    with open_bytes(path) as stream:
        while block := stream.read(1 << 24):
            n_lines, last = n_lines + block.count(b"\n"), block[-1:]
    one_line_each = n_lines + (last != b"\n") == n_above + cells.num_rows
    swallowed = pc.match_substring(cells.columns[-1][-1:], "\n")
    return cells.columns if one_line_each and not pc.any(swallowed).as_py() else None


def _read_any(
    path: Path, separator: str, n_above: int, width: int, options: ReadOptions, **dialect: Any
) -> list[pa.ChunkedArray]:
    """Pads short rows, and names the row where a file stops making sense."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    block: list[list[str]] = []

    def flush() -> None:
        columns = zip_longest(*block, [""] * width, fillvalue="")
        for parts, cells in zip(chunks, columns, strict=True):
            parts.append(pa.array(cells[:-1], pa.large_string()))
        block.clear()

    number = 0
    with open_text(path, options.encoding, options.progress) as text:
        lines = (line.rstrip() for line in text) if separator == " " else text
        try:
            for number, row in enumerate(_rows(lines, separator, strict=True, **dialect), start=1):
                if number <= n_above:
                    continue
                if len(row) > width and "".join(row[width:]).strip():
                    raise ValueError(
                        f"{path}, row {number}, has {len(row)} cells, but the table has {width} "
                        f"columns. Put quotes around any text that contains {separator!r}."
                    )
                block.append(row[:width])
                if len(block) * width >= _BLOCK_CELLS:
                    flush()
        except csv.Error as error:
            if separator in ("\t", _NO_SEPARATOR) and not dialect:  # these are often unquoted
                return _read_any(path, separator, n_above, width, options, quoting=csv.QUOTE_NONE)
            raise ValueError(
                f"{path}, row {number + 1}, has a quote that is not closed where its cell ends "
                f'({error}). Inside a quoted cell, write a quote as "".'
            ) from None
    flush()
    return [pa.chunked_array(parts) for parts in chunks]
