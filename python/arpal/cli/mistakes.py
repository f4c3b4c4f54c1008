"""`arpal mistakes`"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from arpal.cli import options
from arpal.cli.console import Result, aligned, command, working


def register(commands: Any) -> None:
    parser = options.add_command(
        commands, "mistakes", "list labels that deserve a second look", run
    )
    add = parser.add_argument
    add("-n", type=options.positive, default=20, help="at most this many (default: 20)")
    add("-o", "--output", type=Path, metavar="FILE", help="also write them as a new batch file")


def run(arguments: options.Arguments) -> Result:
    """List the labels that the other labels speak against most, worst first. Many are merely hard
    rows, so look before correcting."""
    from arpal.cli.output import batch_file
    from arpal.cli.project import Project, texts
    from arpal.refits import likely_mistakes

    project = Project(arguments.project)
    advisor = project.session().advisor
    with working("Checking the labels"):
        advisor.sync()
        found = likely_mistakes(advisor.trainer, arguments.n)
    if not found:
        return Result({"mistakes": [], "file": None}, ["No label disagrees with the others."])
    rows = [mistake.id for mistake in found]
    listing = [
        {"row": m.id, "id": name, "label": m.label, "suggested": m.suggested, "doubt": m.doubt}
        for m, name in zip(found, project.ids(rows), strict=True)
    ]
    lines = aligned(
        [(project.source["id"] or "row", "label", "suggested", "doubt")]
        + [(m["id"], m["label"], m["suggested"], f"{m['doubt']:.2f}") for m in listing]
    )
    if path := arguments.output:
        with batch_file(project, path) as write:
            write(
                rows,
                stored_label=texts(mistake.label for mistake in found),
                suggested_label=texts(mistake.suggested for mistake in found),
            )
        then = command("teach", project.name, path, "--overwrite")
        lines.append(f"Fill in the label column of {path} where one is wrong, then: {then}")
    return Result({"mistakes": listing, "file": path}, lines)
