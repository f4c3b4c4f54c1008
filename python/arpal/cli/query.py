"""`arpal query`"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from arpal.cli import options
from arpal.cli.console import Result, command, count, working


class _NothingToAsk(Exception):
    """Leaves the block that would otherwise make an empty file."""


def register(commands: Any) -> None:
    parser = options.add_command(commands, "query", "write the next rows to label to a file", run)
    add = parser.add_argument
    add("-n", type=options.positive, help="how many rows (default: 20)")
    add(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="a new .csv, .tsv, .xlsx or .parquet file (default: batch-1.csv, batch-2.csv, ...)",
    )
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--audit", action="store_true", help="random rows, to measure the model, not to train it")
    kind("--pending", action="store_true", help="the rows handed out before and not yet answered")


def run(arguments: options.Arguments) -> Result:
    """Write the rows that are most worth labelling, with an empty `label` column to fill in.
    They are pending until taught, skipped or released. A batch file is never overwritten."""
    from arpal.audit import hand_out_audit
    from arpal.cli.output import batch_file, unused_name
    from arpal.cli.project import Project

    project = Project(arguments.project)
    project.warn_of_changed_files()
    path = arguments.output or unused_name("audit" if arguments.audit else "batch")
    n = arguments.n or 20
    try:
        with batch_file(project, path) as write:
            needs_model = (
                not (arguments.audit or arguments.pending) and project.has_available_rows()
            )
            session = project.session() if needs_model else None
            # If the file cannot be written, the rows are not handed out.
            with working("Choosing rows"), project.transaction(write=True):
                if session is not None:
                    rows = session.query(n).tolist()
                elif arguments.pending:
                    rows = project.ledger.pending[: arguments.n].tolist()
                else:
                    rows = hand_out_audit(
                        project.ledger, n * arguments.audit, project.seed
                    ).tolist()
                if not rows:
                    raise _NothingToAsk
                write(rows)
    except _NothingToAsk:
        n_pending = len(project.ledger.pending)
        why = "No rows are pending." if arguments.pending else "No rows are left to ask about."
        if n_pending:
            why += f" {count(n_pending, 'row is', 'rows are')} pending: see --pending."
        return Result({"file": None, "rows": [], "n_pending": n_pending}, [why])

    n_pending = len(project.ledger.pending)
    lines = [f"Wrote {count(len(rows), 'audit row' if arguments.audit else 'row')} to {path}."]
    if n_pending > len(rows):
        lines.append(f"{count(n_pending - len(rows), 'other row is', 'other rows are')} pending.")
    lines.append(f"Fill in its label column, then: {command('teach', project.name, path)}")
    return Result({"file": str(path), "rows": rows, "n_pending": n_pending}, lines)
