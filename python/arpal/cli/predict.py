"""`arpal predict`"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from arpal.cli import options
from arpal.cli.console import Result, warn

if TYPE_CHECKING:
    import pyarrow as pa

    from arpal.advisor import Advisor
    from arpal.matrices import Matrix

_BLOCK_ROWS = 16_384


def register(commands: Any) -> None:
    parser = options.add_command(commands, "predict", "write the model's label for every row", run)
    add = parser.add_argument
    add("data", type=Path, nargs="?", metavar="FILE", help="new rows (default: the project's own)")
    add("--meta", type=Path, metavar="TABLE", help="columns to show for the rows of an array")
    options.add_output(parser)
    options.add_reading(parser)


def run(arguments: options.Arguments) -> Result:
    """Write each row with the model's `prediction` and its `confidence`, the estimated chance that
    it is right. People's labels are in `label`, apart from both."""
    import numpy as np
    import pyarrow as pa

    from arpal.cli.data import load_data
    from arpal.cli.output import check_output, deliver
    from arpal.cli.project import Project, texts
    from arpal.tables.batches import with_columns
    from arpal.tables.roles import Choices

    project = Project(arguments.project)
    check_output(arguments)
    session = project.session()
    estimator = session.advisor.estimator()
    if len(estimator.classes_) < 2:
        warn(f"every label so far is {estimator.classes_[0]}, so every prediction is too.")
    if arguments.data is None:
        project.warn_of_changed_files()
        added = _predictions(session.advisor, session.advisor.pool.matrix)
        labels = project.ledger.labels
        table = project.table(
            None, label=texts(map(labels.get, range(project.ledger.n_rows))), **added
        )
    else:
        data = load_data(arguments.data, arguments, Choices(), strict=False)
        with data.named_in_errors():
            added = _predictions(session.advisor, data.matrix_for(session))
        for note in data.notes:
            warn(note)
        shown = pa.table({"row": np.arange(len(data))}) if data.table is None else data.table.cells
        table = with_columns(shown, added)
    return deliver(table, arguments, project, "prediction")


def _predictions(advisor: Advisor, matrix: Matrix) -> dict[str, pa.Array]:
    import numpy as np
    import pyarrow as pa

    from arpal.blocks import map_blocks
    from arpal.cli.project import texts

    classes, probabilities = advisor.estimator().classes_, advisor.probabilities()

    def likeliest(_: int, rows: Matrix) -> tuple[np.ndarray, np.ndarray]:
        chances = probabilities(rows)
        return chances.argmax(axis=1), chances.max(axis=1)

    winners, confidences = zip(
        *map_blocks(likeliest, matrix, _BLOCK_ROWS, "Predicting"), strict=True
    )
    return {
        "prediction": texts(classes.tolist()).take(np.concatenate(winners)),
        "confidence": pa.array(np.concatenate(confidences).astype(np.float64).round(4)),
    }
