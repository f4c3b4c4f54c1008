"""`arpal export`"""

from __future__ import annotations

from typing import Any

from arpal.cli import options
from arpal.cli.console import Result


def register(commands: Any) -> None:
    parser = options.add_command(commands, "export", "write the labels that people gave", run)
    options.add_output(parser)
    parser.add_argument(
        "--history", action="store_true", help="every label ever given, corrected and undone too"
    )


def run(arguments: options.Arguments) -> Result:
    """Write the labelled rows, with who labelled each and when. This needs neither the model nor
    the data file."""
    import pyarrow as pa

    from arpal.cli.output import check_output, deliver
    from arpal.cli.project import Project, texts, timestamp

    project = Project(arguments.project)
    check_output(arguments)
    with project.transaction(write=False):
        answers, audit = project.ledger.history(), set(project.ledger.audit_ids.tolist())
        if not arguments.history:
            standing = {answer.id: answer for answer in answers if not answer.undone}
            answers = [standing[row] for row in sorted(standing)]
        times = {seconds: timestamp(seconds) for seconds in {answer.time for answer in answers}}
        added = {
            "label": texts(answer.label for answer in answers),
            "labelled_by": texts(answer.by for answer in answers),
            "labelled_at": texts(times[answer.time] for answer in answers),
            "audit": pa.array([answer.id in audit for answer in answers], pa.bool_()),
        }
        if arguments.history:
            added["previous_label"] = texts(answer.previous for answer in answers)
            added["undone"] = pa.array([answer.undone for answer in answers], pa.bool_())
        table = project.table([answer.id for answer in answers], **added)
    return deliver(table, arguments, project, "label")
