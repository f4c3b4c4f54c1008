"""`arpal status`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from arpal.cli import options
from arpal.cli.console import Result, aligned, command, count, working

if TYPE_CHECKING:
    from arpal.audit import Proportion
    from arpal.cli.project import Project
    from arpal.ledger import Ledger
    from arpal.stopping import StoppingRule

_RECENT_ANSWERS = 50


def register(commands: Any) -> None:
    parser = options.add_command(commands, "status", "show progress, and whether to stop", run)
    add = parser.add_argument
    add("--budget", type=options.positive, metavar="N", help="stop at this many labels")
    add(
        "--target-accuracy", type=float, metavar="SHARE", help="stop at this accuracy, such as 0.95"
    )
    add(
        "--test",
        type=Path,
        metavar="FILE",
        help="labelled rows to measure it on (default: the audit)",
    )
    add(
        "--plot",
        type=Path,
        nargs="?",
        const=Path("status.png"),
        metavar="FILE",
        help="draw the progress (default: status.png)",
    )
    add("--gibbs-bound", action="store_true", help="add a PAC-Bayes diagnostic, for two classes")
    options.add_reading(parser)


def run(arguments: options.Arguments) -> Result:
    """Show the counts, the classes, the audit and the stopping rules. Accuracy comes only from
    audit rows or a test file: the labels that arpal asked for are a biased sample."""
    from arpal.cli.project import Project
    from arpal.store.matrix import MissingPoolError

    project = Project(arguments.project)
    project.warn_of_changed_files()
    try:
        project.session()
    except MissingPoolError as error:
        with project.transaction(write=False):
            facts, lines = _counts(project.ledger)
        return Result(facts | {"notes": [str(error)]}, [*lines, "", f"No model: {error}"])
    with working("Checking the model"):
        sections = [
            _counts(project.ledger),
            _audit(project),
            _rare(project),
            _stopping(project, arguments),
        ]
        if arguments.gibbs_bound:
            sections.append(_gibbs_bound(project))
        if arguments.plot:
            from arpal.cli.plot import plot_progress

            plot_progress(project.session().progress, project.ledger, arguments.plot)
            sections.append(Result({"plot": arguments.plot}, [f"Plot: {arguments.plot}"]))
    facts = {name: value for section in sections for name, value in section.facts.items()}
    return Result(facts, [line for s in sections if s.lines for line in ("", *s.lines)][1:])


def _counts(ledger: Ledger) -> Result:
    counts = sorted(ledger.class_counts().items(), key=lambda item: (-item[1], str(item[0])))
    facts = {
        "n_rows": ledger.n_rows,
        "n_labelled": ledger.n_labelled,
        "n_audit": len(ledger.audited()[0]),
        "n_pending": len(ledger.pending),
        "n_skipped": len(ledger.skipped),
        "n_available": ledger.n_rows - len(ledger.unavailable()),
        "classes": {str(label): n for label, n in counts},
    }
    lines = [
        "{rows}: {n_labelled:,} labelled{audit}, {n_pending:,} pending, "
        "{n_skipped:,} skipped, {n_available:,} left.".format(
            **facts,
            rows=count(ledger.n_rows, "row"),
            audit=f" ({facts['n_audit']:,} for the audit)" if facts["n_audit"] else "",
        )
    ]
    if counts:
        shares = [(label, f"{n:,}", f"{n / max(ledger.n_labelled, 1):.0%}") for label, n in counts]
        lines += aligned([("class", "labels", "share"), *shares], right=[1, 2])
    return Result(facts, lines)


def _audit(project: Project) -> Result:
    ledger = project.ledger
    if not len(ledger.training()[0]):
        return Result({"audit": None})
    if not len(ledger.audited()[0]):
        if len(ledger.audit_ids):
            return Result({"audit": None}, ["Accuracy is unknown until the audit rows are taught."])
        if len(ledger.unavailable()) == ledger.n_rows:
            return Result({"audit": None}, ["Accuracy is unknown, and no row is left to audit."])
        draw = command("query", project.name, "--audit", "-n", 100)
        return Result({"audit": None}, [f"Accuracy is unknown. To measure it: {draw}"])

    def figures(share: Proportion) -> dict[str, Any]:
        return {"estimate": share.estimate, **vars(share)}

    report = project.session().progress.audit_report()
    classes = sorted(report.recall, key=str)
    rows = [(c, report.recall[c].trials, report.recall[c], report.precision[c]) for c in classes]
    lines = [
        report.headline,
        *aligned([("class", "audit rows", "recall", "precision"), *rows], [1]),
    ]
    lines += report.caveats
    facts = {
        "accuracy": figures(report.accuracy),
        "recall": {str(label): figures(report.recall[label]) for label in classes},
        "precision": {str(label): figures(report.precision[label]) for label in classes},
        "confidence": report.confidence,
        "caveats": report.caveats,
    }
    return Result({"audit": facts}, lines)


def _rare(project: Project) -> Result:
    """Recent finds are the only sign of how much of a rare or hunted class is left."""
    session, ledger = project.session(), project.ledger
    target = ledger.code(session.advisor.choices.target_class)
    rare = session.progress.rare_classes()
    finds, lines = {}, []
    for label in dict.fromkeys(([] if target is None else [ledger.classes[target]]) + rare):
        recent = session.progress.answers_with(label)[-_RECENT_ANSWERS:]
        found = ledger.class_counts().get(label, 0)
        finds[str(label)] = {
            "found": found,
            "recent_finds": int(recent.sum()),
            "recent_answers": len(recent),
        }
        line = f"{label!r} is {'rare' if label in rare else 'the target'}: {found:,} found"
        lines.append(
            line
            + (
                f", {recent.sum()} in the last {count(len(recent), 'answer')}."
                if len(recent)
                else "."
            )
        )
    if lines:
        lines.append("Recall is unknown: a stable model does not mean that all have been found.")
    return Result({"finds": finds}, lines)


def _gibbs_bound(project: Project) -> Result:
    from arpal.gibbs import gibbs_bound

    bound = gibbs_bound(project.session().advisor.outlook(), delta=0.05).bound
    line = f"Gibbs bound on the error: {bound:.1%}. With chosen labels it is no guarantee."
    return Result({"gibbs_bound": bound}, [line])


def _stopping(project: Project, arguments: options.Arguments) -> Result:
    from arpal import stopping

    session = project.session()
    rules = stopping.usual_rules(session.advisor.choices.target_class)
    rules += [stopping.LabelBudget(arguments.budget)] if arguments.budget else []
    if arguments.test or arguments.target_accuracy is not None:
        rules.append(_target_accuracy(project, arguments))
    verdicts = [rule.check(session.progress) for rule in rules]
    stop = stopping.decide([], session.progress) or next((v for v in verdicts if v), None)
    lines = [f"You can stop: {stop.reason}." if stop else "Go on labelling."]
    lines += aligned(
        ("stop" if v else "go on", v.rule.replace("_", " "), v.reason) for v in verdicts
    )
    facts = {"stop": bool(stop), "stopped_by": stop.rule if stop else None}
    return Result(facts | {"rules": [vars(verdict) for verdict in verdicts]}, lines)


def _target_accuracy(project: Project, arguments: options.Arguments) -> StoppingRule:
    from arpal.cli.answers import class_names
    from arpal.cli.data import load_data
    from arpal.intake import Encoded
    from arpal.stopping import TargetAccuracy
    from arpal.tables.labels import match_spellings
    from arpal.tables.roles import Choices

    session, ledger = project.session(), project.ledger
    if arguments.target_accuracy is None:
        raise ValueError("--test needs --target-accuracy, such as 0.95.")
    if arguments.test is None:
        rows, codes = ledger.audited()
        if not len(rows):
            raise ValueError("--target-accuracy needs labelled audit rows, or --test FILE.")
        matrix, labels = session.advisor.pool.take(rows), ledger.decode(codes).tolist()
    else:
        data = load_data(
            arguments.test, arguments, Choices(label=project.source["label"]), strict=False
        )
        meaning = match_spellings(data.labels, class_names(ledger)).meaning
        labelled = [row for row, cell in enumerate(data.labels) if cell in meaning]
        if not labelled:
            raise ValueError(f"{arguments.test} has no labels to measure the model on.")
        matrix = data.matrix_for(session)[labelled]
        labels = [meaning[cell] for cell in data.labels if cell and cell in meaning]
    return TargetAccuracy(Encoded(matrix), labels, arguments.target_accuracy)
