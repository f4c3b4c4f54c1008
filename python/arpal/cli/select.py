"""`arpal select`"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from arpal.cli import options
from arpal.cli.console import Result, command, count


def register(commands: Any) -> None:
    parser = options.add_command(commands, "select", "say which arriving rows to label", run)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="the arriving rows, with the project's columns")
    add("--rate", type=float, default=0.1, metavar="SHARE", help="of all rows shown so far (0.1)")
    add("--meta", type=Path, metavar="TABLE", help="columns to show for the rows of an array")
    add("-o", "--output", type=Path, metavar="FILE", help="default: the first free selected-N.csv")
    options.add_reading(parser)


def run(arguments: options.Arguments) -> Result:
    """Write the rows of a stream that deserve a label, best first. Over all calls that is about
    --rate of the rows shown, and never more. `arpal extend` adds them, with their labels."""
    import pyarrow as pa

    from arpal.checks import check_number
    from arpal.cli.data import load_data
    from arpal.cli.output import unused_name
    from arpal.cli.project import Project
    from arpal.files import whole_file
    from arpal.tables.batches import with_columns
    from arpal.tables.roles import LABEL_COLUMN, Choices
    from arpal.tables.writing import format_of, write_table

    rate = check_number("--rate", arguments.rate, at_least=0, at_most=1)
    project, path = Project(arguments.project), arguments.output or unused_name("selected")
    session, form, label = project.session(), format_of(path), project.source["label"]
    data = load_data(arguments.data, arguments, Choices(label=label), strict=False)
    with whole_file(path) as draft, draft.open("wb") as file:
        with data.named_in_errors():
            rows = session.select(data.matrix_for(session), rate)
        cells = data.cells()
        added = {"row": pa.array(rows)} if data.arrays is not None else {}
        added[LABEL_COLUMN] = pa.nulls(len(rows), pa.string())
        table = with_columns(None if cells is None else cells.take(rows), added)
        write_table(table, file, form, sorted(map(str, project.ledger.class_counts())))
    lines = [*data.notes, f"Wrote {len(rows):,} of {count(len(data), 'row')} to {path}."]
    if len(rows) and data.arrays is None:
        then = command("extend", project.name, path, "--label", LABEL_COLUMN)
        lines.append(f"Fill in its label column, then: {then}")
    return Result({"rows": rows.tolist(), "file": path}, lines)
