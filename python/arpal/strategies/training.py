"""The labelled rows that a strategy's own models learn from."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from arpal.checks import Ids
from arpal.geometry import Floats
from arpal.strategies.round import Round

#: These models hold a kernel matrix of their rows and are refitted every round.
MAX_TRAINING_ROWS = 2000


class Training(NamedTuple):
    ids: Ids
    classes: Ids  # columns of `Round.class_scores`
    costs: Floats


def training(round: Round) -> Training:
    """All labelled rows, or past `MAX_TRAINING_ROWS` a sample that prefers support vectors and
    holds every class."""
    ids, classes, costs = round.labelled.ids, _classes(round), round.trainer.setup.costs
    if len(ids) <= MAX_TRAINING_ROWS:
        return Training(ids, classes, costs)
    priority = round.rng.random(len(ids)) + np.isin(ids, round.trainer.model.support_ids())
    priority[np.unique(classes, return_index=True)[1]] = 2
    kept = np.sort(np.argsort(-priority)[:MAX_TRAINING_ROWS])
    return Training(ids[kept], classes[kept], costs[kept])


def class_costs(round: Round) -> Floats:
    """C times its weight, for each class."""
    classes = _classes(round)
    return np.bincount(classes, round.trainer.setup.costs) / np.bincount(classes)


def _classes(round: Round) -> Ids:
    return np.searchsorted(round.trainer.model.classes, round.labelled.codes)
