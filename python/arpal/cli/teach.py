"""`arpal teach`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from arpal.cli import options
from arpal.cli.console import Result, aligned, count

if TYPE_CHECKING:
    from arpal.cli.answers import Answers
    from arpal.cli.project import Project

_CONFLICTS_LISTED = 50


def register(commands: Any) -> None:
    parser = options.add_command(commands, "teach", "read the labels in a filled-in batch", run)
    add = parser.add_argument
    add(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="a batch, or any table of ids and labels",
    )
    add("--label", metavar="COLUMN", help="the column of labels (default: label)")
    settle = parser.add_mutually_exclusive_group().add_argument
    settle(
        "--overwrite", action="store_true", help="let the file correct labels that it contradicts"
    )
    settle("--keep", action="store_true", help="keep such labels, and teach the rest of the file")
    options.add_author(parser)
    options.add_new_classes(parser)
    options.add_reading(parser)


def run(arguments: options.Arguments) -> Result:
    """Store the labels in a file. Blank cells stay pending, and `?` or `skip` skips a row.
    Teaching a file twice is harmless. If anything in it is refused, nothing is stored."""
    from arpal.cli.answers import interpret
    from arpal.cli.project import Project
    from arpal.tables.reading import read_table
    from arpal.tables.roles import LABEL_COLUMN

    project = Project(arguments.project)
    reading = options.read_options(arguments, arguments.label or LABEL_COLUMN)
    tables = [read_table(path, reading) for path in arguments.files]
    rows, cells, origins, notes = [], [], [], []
    with project.transaction(write=True):
        ledger = project.ledger
        for table in tables:
            usual = (
                name
                for name in (LABEL_COLUMN, project.source["label"])
                if name and table.find(name)
            )
            column = table.strings(arguments.label or next(usual, LABEL_COLUMN))
            filled = [position for position, cell in enumerate(column) if cell]
            rows += project.rows_of(table, filled)
            cells += [column[position] for position in filled]
            origins += [(table, position) for position in filled]
            notes += table.notes
            if not filled:
                notes.append(f"{table.source} has no labels filled in. Was it saved?")
        answers = interpret(
            ledger,
            rows,
            cells,
            lambda at: origins[at][0].place(origins[at][1]),
            new_classes=arguments.new_classes,
        )
        notes += answers.notes + _settle_conflicts(project, answers, arguments)
        answers.record(ledger, arguments.by)

    totals = {"n_labelled": ledger.n_labelled, "n_pending": len(ledger.pending)}
    standing = f"{ledger.n_labelled:,} of {ledger.n_rows:,} rows are labelled"
    standing += f", and {totals['n_pending']:,} pending." if totals["n_pending"] else "."
    return Result(
        answers.facts() | totals | {"notes": notes}, [*notes, answers.summary(), standing]
    )


def _settle_conflicts(
    project: Project, answers: Answers, arguments: options.Arguments
) -> list[str]:
    """Lines that list the contradicted labels. Raises unless the user said what to do."""
    if not answers.contrary:
        return []
    rows, stored = list(answers.contrary)[:_CONFLICTS_LISTED], project.ledger.labels
    table = aligned(
        [(project.source["id"] or "row", "stored", "in the file")]
        + [
            (name, stored[row], answers.contrary[row])
            for name, row in zip(project.ids(rows), rows, strict=True)
        ]
    )
    if len(answers.contrary) > len(rows):
        table.append(f"  and {len(answers.contrary) - len(rows):,} more")
    what = count(len(answers.contrary), "stored label")
    if arguments.overwrite:
        return [f"Correcting {what}:", *table]
    if arguments.keep:
        answers.contrary.clear()
        answers.new_classes = [c for c in answers.new_classes if c in answers.fresh.values()]
        return [f"Keeping {what} that the file contradicts:", *table]
    advice = "Nothing was changed. Pass --overwrite if the file is right, or --keep if it is not."
    raise ValueError("\n".join([f"the file contradicts {what}:", *table, advice]))
