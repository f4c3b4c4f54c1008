"""Looking one label ahead: how sure would the model be of the rest of the pool?"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.geometry import Floats
from arpal.scan import RowScanner
from arpal.strategies.base import Scored, check_size
from arpal.strategies.round import Round, entropy, softmax
from arpal.strategies.trials import top_two, try_labels

# Bounds on the arrays of classes x classes x sample, and of trials x sample.
_MAX_PAIR_VALUES = 1 << 23
_MAX_TRIAL_VALUES = 1 << 21


@dataclass
class ExpectedError(Scored):
    """The rows expected to leave the lowest mean entropy on `sample` rows of the pool
    (Roy and McCallum 2001). Each row's top two labels are tried."""

    name = "expected_error"
    needs_svm = True
    size: int = 30
    sample: int = 500

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sample = check_size("sample", self.sample)

    def utility(self, round: Round, ids: Ids) -> Floats:
        n_classes = len(round.trainer.model.classes)
        probes = round.sample(min(self.sample, _MAX_PAIR_VALUES // n_classes**2))
        labels, probabilities = top_two(round, ids)
        unchanged = _scores_without_each_class(round, probes)
        others = np.array([np.delete(np.arange(n_classes), c) for c in range(n_classes)])
        entropies = np.empty(labels.shape)
        step = max(1, _MAX_TRIAL_VALUES // (2 * n_classes * len(probes)))
        for first in range(0, len(ids), step):
            part = slice(first, first + step)
            # A new label moves the machines of its own class, and no others.
            own, rivals = labels[part, :, None], others[labels[part]]
            values = try_labels(round, ids[part], own, rivals, probes).probe_values
            theirs = np.minimum(unchanged[own, rivals], -values)
            scores = np.concatenate([values.min(axis=2, keepdims=True), theirs], axis=2)
            entropies[part] = entropy(softmax(scores, axis=2), axis=2).mean(axis=2)
        return -(probabilities * entropies).sum(axis=1)


def _scores_without_each_class(round: Round, ids: Ids) -> NDArray[np.float32]:
    """At [c, j, row]: the score of class j if it had no machine against class c."""
    model = round.trainer.model
    pairs = RowScanner(round.trainer.features, ids).evaluate(model, _core.Output.pair_values).T
    n_classes = len(model.classes)
    first, second = np.triu_indices(n_classes, k=1)
    against = np.full((n_classes, n_classes, len(ids)), np.inf, np.float32)
    against[second, first], against[first, second] = pairs, -pairs
    lowest, next_lowest = np.partition(against, 1, axis=0)[:2]
    return np.where(against == lowest, next_lowest, lowest)
