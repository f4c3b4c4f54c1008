"""Write a command's table without ever writing over someone's labels."""

from __future__ import annotations

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count as counting
from pathlib import Path

import pyarrow as pa

from arpal.cli.console import Result, count, say, working
from arpal.cli.options import Arguments
from arpal.cli.project import Project
from arpal.files import whole_file
from arpal.tables.reading import read_table
from arpal.tables.roles import LABEL_COLUMN, ROW_COLUMN
from arpal.tables.safe_text import unguard
from arpal.tables.table import ReadOptions, as_text
from arpal.tables.writing import format_of, write_table


def unused_name(stem: str) -> Path:
    return next(path for n in counting(1) if not (path := Path(f"{stem}-{n}.csv")).exists())


@contextmanager
def batch_file(project: Project, path: Path) -> Iterator[Callable[..., None]]:
    """A function that writes rows with an empty label column. The file appears at the end."""
    form = format_of(path)
    with whole_file(path) as draft:

        def write(rows: list[int], **added: pa.Array) -> None:
            table = project.table(rows, **added, **{LABEL_COLUMN: pa.nulls(len(rows), pa.string())})
            classes = sorted(map(str, project.ledger.class_counts()))
            with draft.open("wb") as file:
                write_table(table, file, form, classes)

        yield write


def check_output(arguments: Arguments) -> None:
    """Fail before the work rather than after it."""
    if arguments.output is not None:
        format_of(arguments.output)
        if arguments.output.exists() and arguments.output.samefile(arguments.project):
            raise ValueError(f"{arguments.output} is the project itself.")


def deliver(table: pa.Table, arguments: Arguments, project: Project, what: str) -> Result:
    """To the output file, else into the JSON, else to standard output."""
    path, facts = arguments.output, {"n_rows": table.num_rows}
    if path is None and arguments.json:
        return Result(facts | {"rows": table.to_pylist()})
    if path is None:
        text = io.BytesIO()
        write_table(table, text, ".csv")
        if sys.stdout.isatty():
            say(text.getvalue().decode("utf-8-sig").rstrip("\n"))
        else:
            sys.stdout.buffer.write(text.getvalue())
        return Result(facts)
    if path.exists() and not (arguments.overwrite or _is_stale_copy(path, table, project)):
        raise ValueError(
            f"{path} exists, and holds something that the project does not. "
            "Choose another name, or pass --overwrite."
        )
    with working("Writing"), whole_file(path, replace=True) as draft, draft.open("wb") as file:
        write_table(table, file, format_of(path))
    return Result(facts | {"file": str(path)}, [f"Wrote {count(table.num_rows, what)} to {path}."])


def _is_stale_copy(path: Path, table: pa.Table, project: Project) -> bool:
    """Whether the file is an earlier output of this command, with no label added by hand."""
    if not path.stat().st_size:
        return True
    try:
        old = read_table(path, ReadOptions(header_row=1))
    except ValueError:
        return False
    if list(map(unguard, old.names)) != table.column_names:
        return False
    if LABEL_COLUMN not in old.names:
        return True
    labels = [cell and unguard(cell) for cell in old.strings(LABEL_COLUMN)]
    if ROW_COLUMN not in old.names:
        return labels == as_text(table.column(LABEL_COLUMN)).to_pylist()
    present = {str(name): str(label) for name, label in project.ledger.former_names().items()}
    known = {(str(answer.id), str(answer.label)) for answer in project.ledger.history()}
    return all(
        (row, present.get(label, label)) in known
        for row, label in zip(old.strings(ROW_COLUMN), labels, strict=True)
        if label
    )
