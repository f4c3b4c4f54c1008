"""`arpal label`"""

from __future__ import annotations

from typing import Any

from arpal.cli import options
from arpal.cli.console import Result, command, count


def register(commands: Any) -> None:
    parser = options.add_command(commands, "label", "label in the terminal, one key a class", run)
    parser.add_argument("-n", type=options.positive, help="stop after this many rows")
    kind = parser.add_mutually_exclusive_group().add_argument
    kind("--audit", action="store_true", help="random rows, to measure the model, not to train it")
    kind("--pending", action="store_true", help="the rows handed out before and not yet answered")
    options.add_author(parser)


def run(arguments: options.Arguments) -> Result:
    """Show one row at a time and read its label from one key. Each answer is stored at once, and
    the model learns from it before it picks the next row."""
    import sys

    from arpal.cli.keyboard import keyboard
    from arpal.cli.labelling import Labelling
    from arpal.cli.project import Project

    project = Project(arguments.project)
    project.warn_of_changed_files()
    source = "audit" if arguments.audit else "pending" if arguments.pending else "query"
    screen = sys.stderr if arguments.json else sys.stdout
    with keyboard() as keys:
        n_answered = Labelling(project, keys, screen, source, arguments.by).run(arguments.n)
    n_labelled = project.ledger.n_labelled
    line = f"{count(n_answered, 'row')} answered; {n_labelled:,} labelled in all."
    return Result(
        {"answered": n_answered, "n_labelled": n_labelled},
        ["", f"{line} See: {command('status', project.name)}"],
    )
