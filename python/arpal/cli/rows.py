"""`arpal skip`, `arpal release` and `arpal undo`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from arpal.cli import options
from arpal.cli.console import Result, count

if TYPE_CHECKING:
    from arpal.cli.project import Project


def register(commands: Any) -> None:
    for name, summary, run in (
        ("skip", "never ask about some rows again", skip),
        ("release", "make pending rows available again", release),
    ):
        parser = options.add_command(commands, name, summary, run)
        add = parser.add_argument
        add("ids", nargs="*", metavar="ID", help="ids, or row numbers if the project has no ids")
        add("--file", type=Path, help="the pending rows of this batch file")
        add("--all", action="store_true", help="every pending row")
        options.add_reading(parser)
    options.add_command(commands, "undo", "take back the last teach or skip", undo)


def skip(arguments: options.Arguments) -> Result:
    """Never ask about these rows again. They can still be taught, and labelled rows keep their
    labels."""
    from arpal.cli.project import Project

    project = Project(arguments.project)
    with project.transaction(write=True):
        settled = {*project.ledger.labels, *project.ledger.skipped.tolist()}
        named = _named_rows(project, arguments)
        rows = [row for row in named if row not in settled]
        project.ledger.skip(rows)
    return _done("Skipped", rows, named, "labelled or skipped before")


def release(arguments: options.Arguments) -> Result:
    """Make pending rows available again, as when a batch will not be labelled after all."""
    from arpal.cli.project import Project

    project = Project(arguments.project)
    with project.transaction(write=True):
        pending = set(project.ledger.pending.tolist())
        named = _named_rows(project, arguments)
        rows = [row for row in named if row in pending]
        project.ledger.release(rows)
    return _done("Released", rows, named, "not pending")


def undo(arguments: options.Arguments) -> Result:
    """Take back the last teach or skip, whoever made it. Its rows are pending again if they were,
    and its labels stay in `arpal export --history`."""
    from arpal.cli.project import Project, timestamp

    project = Project(arguments.project)
    with project.transaction(write=True):
        event = project.ledger.undo()
    what = count(len(event.ids), "label" if event.kind == "teach" else "skip")
    by = f" by {event.by}" if event.by else ""
    facts = {"undone": event.kind, "rows": event.ids, "by": event.by}
    return Result(facts, [f"Took back {what}, given{by} at {timestamp(event.time)}."])


def _done(verb: str, rows: list[int], named: list[int], why_not: str) -> Result:
    left = len(named) - len(rows)
    rest = f" {count(left, 'other was', 'others were')} {why_not}." if left else ""
    return Result({"rows": rows}, [f"{verb} {count(len(rows), 'row')}.{rest}"])


def _named_rows(project: Project, arguments: options.Arguments) -> list[int]:
    from arpal.tables.batches import rows_by_id
    from arpal.tables.reading import read_table

    if not (arguments.ids or arguments.file or arguments.all):
        raise ValueError("say which rows: give their ids, --file BATCH or --all.")
    pending = project.ledger.pending.tolist()
    rows = pending if arguments.all else []
    if arguments.file:
        table = read_table(arguments.file, options.read_options(arguments))
        rows = rows + sorted(set(project.rows_of(table, list(range(len(table))))) & set(pending))
    if arguments.ids:
        rows = rows + rows_by_id(arguments.ids, project.ids(), lambda _: project.name, typed=True)
    return list(dict.fromkeys(rows))
