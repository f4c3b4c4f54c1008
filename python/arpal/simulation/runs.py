"""Running the loop."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import product
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from arpal import _core
from arpal import strategies as strategy_registry
from arpal.checks import Ids, check_ids, check_integer, check_number
from arpal.intake import Intake, is_frame
from arpal.learner import ActiveLearner
from arpal.ledger import Ledger
from arpal.matrices import Matrix, as_matrix, rows_of
from arpal.models import checked_model
from arpal.progress import RunProgress
from arpal.ranking import Ranking
from arpal.simulation.evaluation import RECALL, HeldOut, Metric, Recall, metric_name
from arpal.simulation.results import Simulation
from arpal.stopping import (
    LabelBudget,
    Rules,
    StoppingRule,
    TargetAccuracy,
    as_rules,
    decide,
    room_for,
)
from arpal.strategies import Strategy


@dataclass(frozen=True)
class _Split:
    pool: Matrix
    labels: NDArray[Any]
    row_numbers: Ids  # of the pool's rows in the X that was given
    measure: HeldOut | Recall
    intake: Intake


def simulate(
    X: Any,
    y: ArrayLike,
    *,
    test: float | tuple[Any, ArrayLike] = 0.25,
    model: Any = None,
    strategies: str | Strategy | Iterable[str | Strategy] = ("auto", "random"),
    rankings: str | Ranking | Iterable[str | Ranking] = ("auto",),
    seeds: int | Iterable[int] = 1,
    budget: int = 300,
    batch_size: int = 10,
    metric: str | Metric | None = None,
    initial_ids: ArrayLike | None = None,
    target_accuracy: float | None = None,
    stop: Rules = (),
    progress: bool = False,
    **learner_options: Any,
) -> Simulation:
    """Run every strategy under every ranking and seed, with `y` answering the queries.

    All runs of a seed share their first labels, and nothing is learned from test rows.
    `random` needs no ranking, so it runs once per seed.

    Parameters
    ----------
    test : float or (X_test, y_test)
        Rows to measure on, or the share of `X` to hold out for that, the same in every run.
    seeds : int or list of int
        The learners' random states, or how many to use from 0.
    budget : int
        Labels per run, the first ones included.
    metric : {"accuracy", "balanced_accuracy", "f1_macro", "recall"} or callable(y_true, y_pred)
        By default accuracy, or with a `target_class`, recall: the share of that class's rows that
        have been labelled. Recall needs no `test`, so all of `X` is the pool.
    initial_ids : list of int, optional
        Rows of `X` that are labelled before the first query; by default the cold start picks.
    target_accuracy : float, optional
        End a run when the metric reaches this.
    stop : stopping rule, name, or list of them
        End a run when any of these rules of `arpal.stopping` fires. Checking them is not timed.
    progress : bool
        Show a progress bar.
    **learner_options
        Passed to `ActiveLearner`, such as `target_class`, `cold_start` or `memory_bytes`.

    Returns
    -------
    Simulation
        A list with one dict per run and round, ready for `pandas.DataFrame`.
    """
    budget = check_integer("budget", budget, 1)
    batch_size = check_integer("batch_size", batch_size, 1)
    if target_accuracy is not None:
        check_number("target_accuracy", target_accuracy, above=0, at_most=1)
    target = learner_options.get("target_class")
    if metric is None:
        metric = "accuracy" if target is None else RECALL
    measured = metric_name(metric)
    seed_list = _seed_list(seeds)
    arms = _arms(_listed("strategies", strategies), _listed("rankings", rankings))
    rules = [*as_rules(stop), LabelBudget(budget)]
    if "store" in learner_options:
        raise TypeError("simulate makes many learners, so it takes no store.")
    rows = X if is_frame(X) else as_matrix(X)
    first_ids = check_ids([] if initial_ids is None else initial_ids, rows.shape[0], "initial_ids")
    split = (
        _whole(rows, y, target) if metric == RECALL else _split(rows, y, test, first_ids, metric)
    )
    budget = min(budget, len(split.labels))
    first_ids = np.searchsorted(split.row_numbers, first_ids)

    result = Simulation(
        {
            "model": repr(checked_model(model)),
            "runs": list(arms),
            "seeds": seed_list,
            "budget": budget,
            "batch_size": batch_size,
            "metric": measured,
            "target_accuracy": target_accuracy,
            "stop": [rule.name for rule in rules[:-1]],
            "n_pool": len(split.labels),
            "n_test": len(split.measure.labels) if isinstance(split.measure, HeldOut) else 0,
            **learner_options,
        }
    )
    total = len(arms) * len(seed_list) * budget
    with tqdm(total=total, unit=" labels", disable=not progress, leave=False) as bar:
        for index, (seed, (name, arm)) in enumerate(product(seed_list, arms.items())):
            bar.set_description(name)
            options = {"model": model, "random_state": seed, **arm, **learner_options}
            for row in _run(split, first_ids, rules, batch_size, options):
                result.append({"run": name, **_names(arm), "seed": seed, **row})
                bar.update(index * budget + row["n_labelled"] - bar.n)
                if target_accuracy is not None and row["metric"] >= target_accuracy:
                    result[-1]["stopped_by"] = TargetAccuracy.name
                    break
    return result


def _run(
    split: _Split,
    first_ids: Ids,
    rules: list[StoppingRule],
    batch_size: int,
    options: dict[str, Any],
) -> Iterator[dict[str, Any]]:
    start = time.perf_counter()
    learner = ActiveLearner(split.pool, **options)
    gauge = split.measure.gauge(learner._advisor)
    run_progress = RunProgress(learner._advisor, split.intake)
    seconds, number = 0.0, 0
    ids = first_ids if len(first_ids) else learner.query(room_for(rules, 0, batch_size))
    while len(ids):
        learner.teach(ids, split.labels[ids])
        seconds += time.perf_counter() - start
        stats = learner.stats
        verdict = decide(rules, run_progress)
        yield {
            "round": number,
            "n_labelled": stats.n_labelled,
            "metric": gauge(ids),
            "seconds": seconds,
            "n_reranks": stats.n_reranks,
            "ids": split.row_numbers[ids],
            "stopped_by": verdict.rule or None,
        }
        if verdict:
            return
        start, number = time.perf_counter(), number + 1
        ids = learner.query(room_for(rules, stats.n_labelled, batch_size))


def _listed(name: str, values: Any) -> list[Any]:
    listed = [values] if isinstance(values, str | Strategy | Ranking) else list(values)
    if not listed:
        raise ValueError(f"{name} is empty; give at least one.")
    return listed


def _seed_list(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, Integral) or not isinstance(seeds, Iterable):
        return list(range(check_integer("seeds", seeds, 1)))
    return list(dict.fromkeys(check_integer("seeds", seed, 0) for seed in _listed("seeds", seeds)))


def _names(arm: dict[str, Any]) -> dict[str, str]:
    strategy = arm["strategy"]
    name = strategy if isinstance(strategy, str) else strategy.name
    return {"strategy": name, "ranking": "none" if name == "random" else arm["ranking"].name}


def _arms(strategies: list[Any], rankings: list[Any]) -> dict[str, dict[str, Any]]:
    arms: dict[str, dict[str, Any]] = {}
    for strategy, ranking in product(strategies, rankings):
        strategy_registry.get(strategy)
        arm = {"strategy": strategy, "ranking": Ranking.of(ranking)}
        name = "{strategy} / {ranking}".format(**_names(arm)).removesuffix(" / none")
        if name in arms and not isinstance(strategy, str):
            name = f"{name} ({len(arms) + 1})"
        arms[name] = arm
    return arms


def _labels(name: str, y: Any, n_rows: int) -> NDArray[Any]:
    """The labels as a learner hands them back, after the checks that it makes."""
    if not hasattr(y, "__len__") or len(y) != n_rows:
        raise ValueError(f"{name} must hold one label for each of the {n_rows} rows.")
    ledger = Ledger(n_rows)
    try:
        ledger.teach(np.arange(n_rows), y)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name}: {error}") from None
    return ledger.decode(ledger.training()[1])


def hold_out(n_rows: int, share: Any, kept: ArrayLike = ()) -> tuple[Ids, Ids]:
    """The pool's rows, which include `kept`, and the test rows."""
    n_test = round(check_number("test", share, above=0, at_most=1) * n_rows)
    candidates = np.setdiff1d(np.arange(n_rows), np.asarray(kept, np.int64))
    if not 0 < n_test < min(n_rows, len(candidates) + 1):
        raise ValueError(f"test={share} of {n_rows} rows leaves the pool or the test set empty.")
    held_out = np.sort(np.random.default_rng(0).choice(candidates, n_test, replace=False))
    return np.setdiff1d(np.arange(n_rows), held_out), held_out


def _whole(rows: Any, y: ArrayLike, target: Hashable | None) -> _Split:
    labels = _labels("y", y, rows.shape[0])
    recall = Recall(labels, target)
    intake, pool = Intake.fit(rows)
    return _Split(pool, labels, np.arange(len(labels)), recall, intake)


def _split(rows: Any, y: ArrayLike, test: Any, kept: Ids, metric: str | Metric) -> _Split:
    """`rows` is a matrix or a DataFrame, whose encoding is learned from the pool's rows alone."""
    n_rows = rows.shape[0]
    labels = _labels("y", y, n_rows)
    if isinstance(test, Real):
        if not is_frame(rows):
            _check_cells("X", rows)
        rest, held_out = hold_out(n_rows, test, kept)
        by_position = getattr(rows, "iloc", rows)
        intake, pool = Intake.fit(by_position[rest])
        test_rows = intake.matrix(by_position[held_out])
        return _Split(
            pool, labels[rest], rest, HeldOut(test_rows, labels[held_out], metric), intake
        )
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise TypeError("test must be a share of X or a pair (X_test, y_test).")
    intake, pool = Intake.fit(rows)
    test_rows = intake.matrix(test[0], "X_test")
    if test_rows.shape[1] != pool.shape[1] or test_rows.shape[0] == 0:
        raise ValueError(f"X_test has shape {test_rows.shape}, but X has {pool.shape}.")
    _check_cells("X_test", test_rows)
    test_labels = _labels("y_test", test[1], test_rows.shape[0])
    return _Split(pool, labels, np.arange(n_rows), HeldOut(test_rows, test_labels, metric), intake)


def _check_cells(name: str, matrix: Matrix) -> None:
    try:
        _core.profile(rows_of(matrix), False, 1)
    except ValueError as error:
        raise ValueError(name + str(error).removeprefix("X")) from None
