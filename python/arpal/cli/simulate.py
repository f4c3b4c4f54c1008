"""`arpal simulate`: compare rankings against random labelling on known labels."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any


def register(commands: Any) -> None:
    parser = commands.add_parser(
        "simulate",
        help="compare rankings against random labelling on known labels",
        description="Run the labelling loop against known labels, and compare it with random.",
    )
    add = parser.add_argument
    add(
        "--data",
        type=Path,
        metavar="FILE.npz",
        help="arrays X and y, or X_train, y_train, X_test and y_test (default: digits)",
    )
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
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    import sys

    from arpal.simulation import simulate

    X, y, test = _load(arguments.data)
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
        progress=sys.stderr.isatty(),
    )
    print("Pool of {n_pool} rows, {n_test} test rows.\n".format(**result.settings))
    print(result.table())
    result.plot(arguments.plot)
    print(f"\nLearning curves: {arguments.plot}")


def _load(path: Path | None) -> tuple[Any, Any, Any]:
    import zipfile

    import numpy as np

    if path is None:
        from sklearn.datasets import load_digits

        digits = load_digits()
        return digits.data, digits.target, 0.25
    with path.open("rb") as file:
        if not zipfile.is_zipfile(file):
            raise ValueError(f"{path} is not an .npz file; write one with numpy.savez.")
    with np.load(path, allow_pickle=False) as arrays:
        for X, y in (("X", "y"), ("X_train", "y_train")):
            if X in arrays and y in arrays:
                has_test = "X_test" in arrays and "y_test" in arrays
                test = (arrays["X_test"], arrays["y_test"]) if has_test else 0.25
                return arrays[X], arrays[y], test
        raise ValueError(
            f"{path} needs arrays X and y, or X_train and y_train; has {arrays.files}."
        )
