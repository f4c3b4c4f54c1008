"""`arpal simulate`: compare rankings against random labelling on known labels."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from arpal.cli import options
from arpal.cli.console import Result, shows_progress, warn

if TYPE_CHECKING:
    from numpy.typing import NDArray

_TEST_SHARE = 0.25


def register(commands: Any) -> None:
    summary = "compare rankings against random labelling on known labels"
    parser = options.add_command(commands, "simulate", summary, run, project=False)
    add = parser.add_argument
    add("--data", type=Path, metavar="FILE", help=f"{options.DATA_KINDS} (default: digits)")
    add("--meta", type=Path, metavar="TABLE", help="labels for the rows of an array")
    add("--strategies", nargs="+", default=["auto"], metavar="NAME", help="random is always added")
    add(
        "--rankings",
        nargs="+",
        default=["auto", "exact", "arpal", "mlp", "arpal+mlp"],
        metavar="NAME",
        help="any of auto, exact, arpal, mlp, arpal+mlp (default: all)",
    )
    add("--budget", type=int, default=300, help="labels per run (default: 300)")
    add("--batch-size", type=int, default=10, help="labels per round (default: 10)")
    add("--seeds", type=int, default=3, help="runs to average (default: 3)")
    add("--target-accuracy", type=float, metavar="SHARE", help="stop a run here, such as 0.95")
    add(
        "--plot",
        type=Path,
        default=Path("learning-curves.png"),
        metavar="FILE",
        help="where to save the curves (default: learning-curves.png)",
    )
    add(
        "--stop",
        nargs="+",
        default=[],
        choices=["margin_exhaustion", "stabilizing_predictions", "consecutive_irrelevant"],
        metavar="RULE",
        help="also stop a run by any of: %(choices)s",
    )
    add(
        "--target-class",
        metavar="NAME",
        help="the class to hunt for, as in screening; plots recall",
    )
    options.add_columns(parser)
    options.add_reading(parser)


def run(arguments: options.Arguments) -> Result:
    """Run the labelling loop against known labels, and compare it with random. A quarter of the
    rows is held out to measure on, unless a .npz file has X_test and y_test. With a
    target class, it measures how many of that class's rows were found, and holds nothing out."""
    from collections import Counter

    from arpal.simulation import simulate
    from arpal.tables.labels import match_spellings
    from arpal.tables.table import listed

    X, y, test = _digits() if arguments.data is None else _load(arguments)
    hunting: dict[str, Any] = {}
    if name := arguments.target_class:
        classes = {label: label for label in y.tolist()}
        hunting["target_class"] = match_spellings([name], classes).meaning.get(name)
        if hunting["target_class"] not in classes:
            raise ValueError(f"there is no class {name!r}; there are {listed(classes)}.")
    result = simulate(
        X,
        y,
        test=test,
        strategies=[*arguments.strategies, "random"],
        rankings=arguments.rankings,
        seeds=arguments.seeds,
        budget=arguments.budget,
        batch_size=arguments.batch_size,
        target_accuracy=arguments.target_accuracy,
        stop=arguments.stop,
        progress=shows_progress(),
        **hunting,
    )
    result.plot(arguments.plot)
    lines = [
        "Pool of {n_pool} rows, {n_test} test rows.\n".format(**result.settings),
        result.table(),
    ]
    endings = Counter(row["stopped_by"] for row in result if row["stopped_by"])
    if arguments.stop:
        lines.append("\nRuns ended by " + ", ".join(f"{rule}: {n}" for rule, n in endings.items()))
    lines.append(f"\nLearning curves: {arguments.plot}")
    facts = {
        "settings": result.settings,
        "summary": result.summary(),
        "rounds": [row | {"ids": row["ids"].tolist()} for row in result],
        "plot": arguments.plot,
    }
    return Result(facts, lines)


def _digits() -> tuple[Any, NDArray[Any], Any]:
    from sklearn.datasets import load_digits

    digits = load_digits()
    return digits.data, digits.target, _TEST_SHARE


def _load(arguments: options.Arguments) -> tuple[Any, NDArray[Any], Any]:
    """The pool, its labels, and `simulate`'s test argument."""
    import numpy as np

    from arpal.cli.data import as_texts, load_data
    from arpal.simulation.runs import hold_out
    from arpal.tables.features import TableFeatures
    from arpal.tables.labels import match_spellings
    from arpal.tables.roles import assign_roles

    columns = options.column_choices(arguments)
    data = load_data(arguments.data, arguments, columns)
    own_test = None if data.arrays is None else data.arrays.test
    test_cells = [] if own_test is None else as_texts(own_test[1])
    spellings = match_spellings([*data.labels, *test_cells], {})
    labels = np.array([spellings.meaning.get(cell or "") for cell in data.labels], dtype=object)
    rows = np.flatnonzero([label is not None for label in labels])
    if not len(rows):
        raise ValueError(
            f"{data.path} has no labels to simulate with. Name their column or array with --label, "
            "or give them in a --meta table."
        )
    if len(rows) < len(data):
        data.notes.append(f"Only the {len(rows):,} rows that have a label are used.")
    for note in data.notes + spellings.notes:
        warn(note)
    if data.arrays is not None:
        X = data.arrays.X if len(rows) == len(data) else data.arrays.X[rows]
        y_test = [spellings.meaning.get(cell or "") for cell in test_cells]
        return X, labels[rows], _TEST_SHARE if own_test is None else (own_test[0], y_test)
    assert data.table is not None
    pool = test = rows
    if not arguments.target_class:
        pool, test = (rows[part] for part in hold_out(len(rows), _TEST_SHARE))
    table = data.table.take(pool)
    features, X = TableFeatures.fit(
        table, assign_roles(data.table, columns), progress=shows_progress()
    )
    if arguments.target_class:
        return X, labels[pool], None
    return X, labels[pool], (features.transform(data.table.take(test)), labels[test])
