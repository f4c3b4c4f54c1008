"""One fit of a classifier, in the place that the core's model has for an SVM."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.classifiers.scores import class_scores, has_probabilities, row_scores
from arpal.geometry import Floats
from arpal.matrices import Matrix
from arpal.pool import Features
from arpal.scan import Mask, Score, Scored, SelfScoring

_MAX_BLOCK_BYTES = 32 << 20


@dataclass
class Trace:
    """What ARPAL keeps of a model: its class scores on a fixed sample, less each class's mean.

    Without the means a model that nearly always names one class would never seem to move.
    """

    classes: list[int]
    scores: Floats

    def inner_product(self, other: ClassifierModel, n_threads: int) -> float:
        return float(np.sum(self.scores * other.trace.scores))


class ClassifierModel(SelfScoring):
    """`estimator` was fitted on `labels`, which has one entry for each code in `classes`.

    With `failure` there is no estimator, and the model counts as knowing one class.
    """

    def __init__(
        self, estimator: Any, classes: list[int], labels: NDArray[Any], failure: str | None = None
    ) -> None:
        self.estimator = estimator
        self.classes = classes
        self.failure = failure
        self.trace = Trace(classes, np.zeros((0, len(classes))))
        self._label_of = dict(zip(classes, labels.tolist(), strict=True))

    def take_trace(self, sample: Matrix) -> None:
        scores = self._class_scores(sample)
        self.trace = Trace(self.classes, scores - scores.mean(axis=0))

    def reordered(self, classes: list[int]) -> ClassifierModel:
        twin = copy.copy(self)
        twin.classes = classes
        return twin

    def top(
        self, features: Features, ids: Ids | None, score: Score, size: int, eligible: Mask
    ) -> Scored:
        best, lowest = np.empty(0, np.int64), np.empty(0)
        for block, rows in _blocks(features, ids, eligible):
            lowest = np.append(lowest, self.row_scores(rows, score))
            order = _core.top_q(lowest, size)
            best, lowest = np.append(best, block)[order], lowest[order]
        return best, lowest

    def scores(self, features: Features, ids: Ids | None, score: Score) -> NDArray[np.float32]:
        parts = [self.row_scores(rows, score) for _, rows in _blocks(features, ids)]
        return np.concatenate([[], *parts]).astype(np.float32)

    def evaluate(
        self, features: Features, ids: Ids | None, output: _core.Output
    ) -> NDArray[np.float32]:
        if output not in (_core.Output.winner, _core.Output.class_scores):
            raise ValueError(f"only an SVM has {output.name.replace('_', ' ')}.")
        is_winner = output == _core.Output.winner
        table = self._winners if is_winner else self._logits
        parts = [table(rows) for _, rows in _blocks(features, ids)]
        empty = np.empty((0, 1 if is_winner else len(self.classes)))
        return np.vstack([empty, *parts]).astype(np.float32)

    def _class_scores(self, rows: Matrix) -> Floats:
        if self.failure:
            raise ValueError(self.failure)
        known = self.estimator.classes_.tolist()
        columns = [known.index(self._label_of[code]) for code in self.classes]
        return class_scores(self.estimator, rows)[:, columns]

    def row_scores(self, rows: Matrix, score: Score) -> Floats:
        scores = self._class_scores(rows)
        return row_scores(scores, has_probabilities(self.estimator), score, self.classes)

    def _logits(self, rows: Matrix) -> Floats:
        """Their softmax is the classifier's probabilities, if it has any."""
        scores = self._class_scores(rows)
        return np.log(scores.clip(min=1e-12)) if has_probabilities(self.estimator) else scores

    def _winners(self, rows: Matrix) -> NDArray[Any]:
        if self.failure:
            return np.zeros((rows.shape[0], 1))
        place = {self._label_of[code]: at for at, code in enumerate(self.classes)}
        return np.array([place[label] for label in self.estimator.predict(rows).tolist()])[:, None]


def _blocks(
    features: Features, ids: Ids | None, eligible: Mask | None = None
) -> Iterator[tuple[Ids, Matrix]]:
    """The eligible ones of `ids` or of all rows. BLAS rounds a row by its place in the call, so
    the blocks do not follow the memory budget."""
    size = int(np.clip(_MAX_BLOCK_BYTES // features.row_bytes, 64, 1 << 15))
    n_rows = features.n_rows if ids is None else len(ids)
    for first in range(0, n_rows, size):
        end = min(first + size, n_rows)
        block = np.arange(first, end) if ids is None else ids[first:end]
        block = block if eligible is None else block[eligible[block]]
        if len(block):
            yield block, features.take(block)
