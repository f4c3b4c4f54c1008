"""Refits of the learner's own SVM with one imagined label, each starting from its solution."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.geometry import Floats
from arpal.strategies.round import Round, softmax
from arpal.strategies.training import class_costs

_CANDIDATES_PER_CALL = 256
_NO_IDS = np.empty(0, np.int64)


class Trials(NamedTuple):
    """Each field has the shape of the trials; values are positive for the imagined class."""

    objectives: Floats  # |w|^2 / 2 + the summed cost of slack
    own_values: Floats  # at the candidate
    added_errors: NDArray[np.int64]  # among the pair's labelled rows
    probe_values: NDArray[np.float32]  # with one more axis, for the probes

    @property
    def margins(self) -> Floats:
        """1 / |w| without slack, and less when the label contradicts the others."""
        return np.maximum(2 * self.objectives, 1e-300) ** -0.5


def try_labels(
    round: Round,
    ids: Ids,
    classes: Ids,
    rivals: Ids,
    probes: Ids = _NO_IDS,
    cost_factor: float = 1.0,
) -> Trials:
    """Refit the machine between `classes[i, ...]` and `rivals[i, ...]`, with row `ids[i]` in the
    former. Classes are columns of `round.class_scores`, and the two arrays are broadcast."""
    classes, rivals = np.broadcast_arrays(classes, rivals)
    trainer, costs = round.trainer, cost_factor * class_costs(round)
    codes = np.array(trainer.model.classes)
    parts = []
    for first in range(0, len(ids), _CANDIDATES_PER_CALL):
        part = slice(first, first + _CANDIDATES_PER_CALL)
        parts.append(
            _core.try_labels(
                trainer.solver,
                trainer.features.rows(ids[part]),
                np.indices(classes[part].shape)[0],
                codes[classes[part]],
                codes[rivals[part]],
                costs[classes[part]],
                trainer.features.rows(probes),
            )
        )
    fields = (np.concatenate(field) for field in zip(*parts, strict=True))
    return Trials(*(field.reshape(classes.shape + field.shape[1:]) for field in fields))


def top_two(round: Round, ids: Ids) -> tuple[Ids, Floats]:
    """Each row's best class and runner-up, and their probabilities, which add up to 1."""
    scores = round.class_scores(ids)
    classes = np.argsort(-scores, axis=1, kind="stable")[:, :2]
    return classes, softmax(np.take_along_axis(scores, classes, axis=1))
