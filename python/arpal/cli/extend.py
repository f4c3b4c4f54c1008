"""`arpal extend`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from arpal.cli import options
from arpal.cli.console import Result, count, working

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

    from arpal.cli.data import Data
    from arpal.cli.project import Project
    from arpal.matrices import Matrix
    from arpal.tables.table import Table


def register(commands: Any) -> None:
    parser = options.add_command(commands, "extend", "add rows to a project", run)
    add = parser.add_argument
    add("data", type=Path, metavar="DATA", help="more rows, with the same columns")
    add("--meta", type=Path, metavar="TABLE", help="ids, labels or paths for the rows of an array")
    add("--label", metavar="COLUMN", help="their labels (default: the project's label column)")
    options.add_author(parser)
    options.add_new_classes(parser)
    options.add_reading(parser)


def run(arguments: options.Arguments) -> Result:
    """Add rows, and any labels that they have. Existing rows keep their ids and labels. The file
    may also be the first one, grown: rows that the project has already are passed over."""
    import sqlite3

    from arpal.cli.answers import interpret
    from arpal.cli.data import load_data
    from arpal.cli.project import Project, describe_file
    from arpal.intake import Intake
    from arpal.matrices import as_matrix, stacked
    from arpal.store.cells import append_cells
    from arpal.store.documents import write_document
    from arpal.store.matrix import write_matrix
    from arpal.tables.roles import Choices

    project = Project(arguments.project)
    session, source = project.session(), project.source
    label = arguments.label or source["label"]
    data = load_data(arguments.data, arguments, Choices(source["id"], label), strict=False)
    if arguments.label and not (data.table and data.table.find(label)):
        raise ValueError(f"the new rows have no column {label!r}.")
    if source["id"] and not (data.table and data.table.find(source["id"])):
        raise ValueError(f"the new rows need ids, in a column {source['id']!r}.")
    data.id, data.labels = (
        source["id"],
        data.labels if label or not _shows(project, data.label) else [],
    )
    data.check_ids()
    more = data.matrix_for(session)
    with data.named_in_errors():
        new = _new_rows(project, data, more)
    n_before = project.ledger.n_rows
    known = f" {count(len(data) - len(new), 'row was', 'rows were')} there already."
    known *= len(new) < len(data)
    if not len(new):
        return Result({"added": 0, "n_rows": n_before}, [f"Added no rows.{known}"])

    cells, intake = _cells_like(project, data, new), session.intake
    if intake.features is not None and intake.features.tfidf is not None:
        assert data.table is not None
        features, matrix = intake.features.extended(
            [*_stored_tables(project), data.table.take(new)]
        )
        intake, matrix = Intake(features=features), as_matrix(matrix)
    else:
        matrix = stacked(session.advisor.pool.matrix, more[new])
    labels = [data.labels[row] for row in new.tolist()] if data.labels else []
    rows = range(n_before, n_before + len(labels))
    answers = interpret(
        project.ledger,
        rows,
        labels,
        lambda at: data.place(new[at]),
        new_classes=arguments.new_classes,
    )

    def write_rows(db: sqlite3.Connection) -> None:
        about = describe_file(data.path, n_before, len(project.ledger.events), data.table)
        write_document(db, "source", source | {"files": [*source["files"], about]})
        write_matrix(db, matrix)
        if cells is not None:
            append_cells(db, cells, n_before)
        answers.record(project.ledger, arguments.by)

    with working("Learning the shape of the data"):
        session.replace_pool(matrix, intake, write_rows)
    lines = [*data.notes, *answers.notes]
    lines.append(f"Added {count(len(new), 'row')}, which makes {matrix.shape[0]:,}.{known}")
    lines += [answers.summary()] if answers.fresh else []
    return Result({"added": len(new), "n_rows": matrix.shape[0], **answers.facts()}, lines)


def _shows(project: Project, name: str | None) -> bool:
    """Whether the project has this as an ordinary column, as it has labels that were ignored."""
    from arpal.tables.table import fold

    cells = project.cells([])
    return cells is not None and fold(name or "") in map(fold, cells.column_names)


def _new_rows(project: Project, data: Data, more: Matrix) -> np.ndarray:
    """The positions of the rows that the project lacks."""
    import numpy as np

    from arpal.pool import Pool

    pool = project.session().advisor.pool
    hashes = Pool(more, pool.resources).hashes
    if data.id is None or data.table is None:
        # Without ids, known rows are a run of whole earlier files at the start of this one.
        edges = [about["first_row"] for about in project.source["files"]] + [pool.n_rows]
        runs = (pool.hashes[start:end] for start in edges for end in edges if start < end)
        n_known = max((len(r) for r in runs if np.array_equal(hashes[: len(r)], r)), default=0)
        return np.arange(n_known, len(data))
    row_of, ids = {name: row for row, name in enumerate(project.ids())}, data.table.strings(data.id)
    rows = np.array([row_of.get(name, -1) for name in ids])
    if len(changed := np.flatnonzero((rows >= 0) & (pool.hashes[rows] != hashes))):
        raise ValueError(
            f"{data.place(changed[0])}: the project has the id {ids[changed[0]]!r:.60} already, "
            "for a row with other values."
        )
    return np.flatnonzero(rows < 0)


def _cells_like(project: Project, data: Data, rows: np.ndarray) -> pa.Table | None:
    """The new rows under the project's columns."""
    import pyarrow as pa

    stored, table = project.cells([]), data.table
    if stored is None:
        return None
    columns = {
        name: table.column(name).take(rows)
        if table is not None and table.find(name)
        else pa.nulls(len(rows), pa.string())
        for name in stored.column_names
    }
    return pa.table(columns)


def _stored_tables(project: Project) -> list[Table]:
    """The project's rows, file by file, since each may have its own way to write numbers."""
    import numpy as np

    from arpal.tables.table import Table

    files = project.source["files"]
    ends = [about["first_row"] for about in files[1:]] + [project.ledger.n_rows]
    spans = [range(about["first_row"], end) for about, end in zip(files, ends, strict=True)]
    return [
        Table(project.cells(span), project.name, np.array(span), **about["reading"])
        for about, span in zip(files, spans, strict=True)
    ]
