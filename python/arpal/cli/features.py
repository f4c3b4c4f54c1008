"""`arpal features`"""

from __future__ import annotations

from typing import Any

from arpal.cli import options
from arpal.cli.console import Result, aligned, command, count, working


def register(commands: Any) -> None:
    parser = options.add_command(commands, "features", "say which words or columns matter", run)
    add = parser.add_argument
    add("-n", type=options.positive, default=10, help="how many to ask about (default: 10)")
    add("--relevant", nargs="+", default=[], metavar="NAME", help="these count tenfold from now on")
    add("--irrelevant", nargs="+", default=[], metavar="NAME", help="these count as usual")


def run(arguments: options.Arguments) -> Result:
    """Store any answers, and list the unanswered features that best tell the labels apart.
    Answering again corrects. The project must have been made with --model svc."""
    import numpy as np

    from arpal.cli.project import Project

    project = Project(arguments.project)
    session = project.session()
    if not hasattr(session.advisor.plan, "feedback"):
        raise ValueError("feature feedback needs a project that was made with --model svc.")
    features, width = session.intake.features, session.advisor.pool.matrix.shape[1]
    names = features.names() if features else session.intake.names or list(map(str, range(width)))
    if both := set(arguments.relevant) & set(arguments.irrelevant):
        raise ValueError(f"{min(both)!r} cannot be both relevant and irrelevant.")
    answers = dict.fromkeys(arguments.relevant, True) | dict.fromkeys(arguments.irrelevant, False)
    if unknown := answers.keys() - set(names):
        raise ValueError(f"there is no feature {min(unknown)!r}; write names as they are listed.")
    if answers:
        columns = np.array([column for column, name in enumerate(names) if name in answers])
        with working("Retraining"):
            session.teach_features(columns, np.array([answers[names[it]] for it in columns]))
    advisor = session.advisor
    offered = [names[column] for column in advisor.feedback.offer(advisor.sync(), arguments.n)]
    lines = [f"Stored {count(len(answers), 'answer')}."] if answers else []
    if offered:
        answer = command("features", project.name, "--relevant", "...", "--irrelevant", "...")
        lines += ["Do these matter?", *aligned((name,) for name in offered), f"To answer: {answer}"]
    else:
        lines.append("No unanswered feature tells the labels apart.")
    return Result({"features": offered}, lines)
