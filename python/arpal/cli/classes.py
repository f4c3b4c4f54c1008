"""`arpal classes`"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from arpal.cli import options
from arpal.cli.console import Result, aligned

if TYPE_CHECKING:
    from arpal.ledger import Ledger


def register(commands: Any) -> None:
    parser = options.add_command(commands, "classes", "list, declare, rename or merge classes", run)
    add = parser.add_mutually_exclusive_group().add_argument
    add("--add", nargs="+", metavar="NAME", help="declare classes")
    add("--rename", nargs=2, metavar=("OLD", "NEW"), help="give a class another name")
    add("--merge", nargs=2, metavar=("OLD", "INTO"), help="move one class's rows into another")
    options.add_author(parser)


def run(arguments: options.Arguments) -> Result:
    """List the classes, after any change asked for. Once two are declared, `teach` refuses others.
    A former name goes on meaning its class, so old batch files stay valid."""
    from arpal.cli.project import Project

    project = Project(arguments.project)
    with project.transaction(write=bool(arguments.add or arguments.rename or arguments.merge)):
        ledger = project.ledger
        if names := options.split_names(arguments.add):
            known = {str(label): label for label in ledger.class_counts()}
            ledger.declare([known.get(name, name) for name in names], arguments.by)
        if arguments.merge:
            old, into = (_existing(ledger, name) for name in arguments.merge)
            ledger.rename(old, into, arguments.by)
        if arguments.rename:
            old, new = _existing(ledger, arguments.rename[0]), arguments.rename[1].strip()
            if not new or new in map(str, ledger.class_counts()):
                raise ValueError(f"{new!r} is not a free name; to join two classes, use --merge.")
            ledger.rename(old, new, arguments.by)
    counts = {str(label): n for label, n in ledger.class_counts().items()}
    rows = [("class", "labels"), *((label, f"{n:,}") for label, n in sorted(counts.items()))]
    facts = {"classes": counts, "declared": list(map(str, ledger.declared))}
    return Result(facts, aligned(rows, right=[1]) if counts else ["There are no classes yet."])


def _existing(ledger: Ledger, name: str) -> Hashable:
    from arpal.tables.labels import match_spellings
    from arpal.tables.table import listed

    present = ledger.class_counts()
    label = match_spellings([name], {label: label for label in present}).meaning.get(name)
    if label not in present:
        raise ValueError(f"there is no class {name!r}; there are {listed(present) or 'none yet'}.")
    return label
