"""`arpal init`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from arpal.cli import options
from arpal.cli.console import Result, aligned, command, count, shows_progress, working

if TYPE_CHECKING:
    from arpal.tables.roles import Role


def register(commands: Any) -> None:
    parser = options.add_command(commands, "init", "start a project from a data file", run)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help=options.DATA_KINDS)
    add("--meta", type=Path, metavar="TABLE", help="ids, labels or paths for the rows of an array")
    add("--classes", nargs="+", metavar="NAME", help="the classes, if known; others are refused")
    add("--target-class", metavar="NAME", help="the class to hunt for, as in screening")
    add("--model", default="auto", choices=["auto", "svc", "pca_subspace"], help="(auto)")
    add("--strategy", default="auto", metavar="NAME", help="what is worth labelling (auto)")
    add("--ranking", default="auto", metavar="NAME", help="how the pool is scored (auto)")
    add("--cold-start", default="precluster", metavar="NAME", help="how it begins (precluster)")
    add(
        "--history",
        nargs="+",
        type=Path,
        metavar="PROJECT",
        help="earlier projects on the same data, whose answers suggest the first rows",
    )
    add("--seed", type=int, default=0, help="the same seed and answers give the same queries (0)")
    options.add_author(parser)
    options.add_new_classes(parser)
    options.add_columns(parser)
    options.add_reading(parser)


def run(arguments: options.Arguments) -> Result:
    """Start a project from a data file, and say what is made of each column.
    An existing project is never replaced."""
    import sqlite3

    from arpal.cli.answers import class_names, interpret
    from arpal.cli.data import load_data
    from arpal.cli.project import describe_file
    from arpal.files import refuse_existing
    from arpal.intake import Intake
    from arpal.learner import default_choices
    from arpal.ledger import Ledger
    from arpal.matrices import as_matrix
    from arpal.session import Session
    from arpal.store import ProjectFile
    from arpal.store.cells import append_cells
    from arpal.store.documents import write_document
    from arpal.store.matrix import refer_to_file, write_matrix
    from arpal.tables.features import TableFeatures
    from arpal.tables.labels import match_spellings
    from arpal.tables.roles import assign_roles

    refuse_existing(arguments.project)
    columns = options.column_choices(arguments)
    data = load_data(arguments.data, arguments, columns)
    data.check_ids()

    ledger, target = Ledger(len(data)), arguments.target_class
    ledger.declare(options.split_names(arguments.classes), arguments.by)
    if target:
        # Declared, so that every spelling of it in the labels comes to mean it.
        target = match_spellings([target], class_names(ledger)).meaning.get(target, target)
        if arguments.classes and target not in ledger.declared:
            raise ValueError(f"--target-class {target!r} is not among --classes.")
        ledger.declare([target], arguments.by)
    rows = range(len(data.labels))
    answers = interpret(ledger, rows, data.labels, data.place, new_classes=arguments.new_classes)
    choices = default_choices(
        model=_model(arguments.model),
        strategy=arguments.strategy,
        ranking=arguments.ranking,
        cold_start=_cold_start(arguments),
        target_class=target,
        random_state=arguments.seed,
    )

    if data.arrays is not None:
        roles, intake, matrix = [], Intake(), as_matrix(data.arrays.X, str(data.path))
    else:
        assert data.table is not None
        roles = assign_roles(data.table, columns)
        features, matrix = TableFeatures.fit(data.table, roles, progress=shows_progress())
        intake, matrix = Intake(features=features), as_matrix(matrix)
    file = ProjectFile(arguments.project)
    # With nothing left to ask, training can wait until someone wants predictions.
    is_complete = len(answers.fresh) == len(data)

    def write_rows(db: sqlite3.Connection) -> None:
        if is_complete:
            answers.record(ledger, arguments.by)
        about = describe_file(data.path, 0, 0, data.table)
        write_document(db, "source", {"id": data.id, "label": data.label, "files": [about]})
        if not about["copied"]:
            refer_to_file(db, file, data.path, len(data))
        write_matrix(db, matrix)
        if (cells := data.cells()) is not None:
            append_cells(db, cells, 0)

    if not is_complete:
        answers.record(ledger, arguments.by)
    with working("Learning the shape of the data"), data.named_in_errors():
        session = Session.start(intake, matrix, choices, (None, None), ledger)
    with working("Writing the project"):
        session.keep_in(file, write_rows)

    notes = data.notes + answers.notes
    lines = [f"Read {count(len(data), 'row')} from {data.path}.", *notes]
    lines += _columns(roles) if roles else [f"Each has {count(matrix.shape[1], 'feature')}."]
    if ledger.n_labelled:
        classes = count(sum(map(bool, ledger.class_counts().values())), "class", "classes")
        lines.append(f"The file has {count(ledger.n_labelled, 'label')} in {classes} already.")
    if is_complete:
        lines.append(
            f"Made {file.name}, but every row is labelled, so there is nothing to ask. To label "
            f"afresh, make a project with --ignore {data.label or 'label'} and without --label."
        )
    else:
        lines.append(f"Made {file.name}. Next: {command('query', file.name)}")
    facts = {
        "project": file.name,
        "n_rows": len(data),
        "n_features": matrix.shape[1],
        "n_labelled": ledger.n_labelled,
        "classes": {str(label): n for label, n in ledger.class_counts().items()},
        "columns": [vars(role) for role in roles],
        "notes": notes,
    }
    return Result(facts, lines)


def _model(name: str) -> Any:
    import arpal

    if name == "auto":
        return None
    return arpal.SVC(C=10) if name == "svc" else arpal.PCASubspace()


def _cold_start(arguments: options.Arguments) -> Any:
    from arpal.learner import ActiveLearner
    from arpal.strategies import LongTerm

    if not arguments.history:
        return arguments.cold_start
    return LongTerm([ActiveLearner.load(path) for path in arguments.history])


def _columns(roles: list[Role]) -> list[str]:
    """One line a column, but one line for a long run of columns that were treated alike."""
    from itertools import groupby

    rows = []
    for (kind, detail), run in groupby(roles, key=lambda role: (role.kind, role.detail)):
        names = [f"{role.name:.40}" for role in run]
        if len(names) > 4:
            names = [f"{names[0]} ... {names[-1]} ({len(names):,} columns)"]
        rows += [(name, "not used" if kind == "unused" else kind, detail) for name in names]
    return aligned(rows)
