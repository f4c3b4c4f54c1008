"""SVMs that a strategy fits for one round, all on one kernel matrix: no value is computed twice.

Rows are positions in that matrix, whose first rows are the labelled ones. Pseudo-labels live only
here.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from arpal import _core
from arpal.checks import Ids
from arpal.geometry import Floats, Geometry
from arpal.strategies.round import Round, softmax
from arpal.strategies.training import Training, class_costs

Block = NDArray[np.float32]

_BLOCK_ROWS = 1024
_CACHE_BYTES = 32 << 20
_PSEUDO_COST = 0.1


class Machines(NamedTuple):
    """Binary SVMs, one per row of `coef`."""

    coef: sparse.csr_array
    bias: Floats

    def values(self, block: Block, which: slice = slice(None)) -> Block:
        """Machines x rows, from the kernel values of the matrix's rows against those rows."""
        return self.coef[which] @ block + self.bias[which, None].astype(np.float32)


@dataclass(frozen=True)
class Classifier:
    """One machine per pair of classes."""

    machines: Machines
    n_classes: int

    def class_scores(self, block: Block) -> Block:
        """Rows x classes, as `Round.class_scores`."""
        scores = np.full((self.n_classes, block.shape[1]), np.inf, np.float32)
        end = 0
        for first in range(self.n_classes - 1):
            start, end = end, end + self.n_classes - first - 1
            values = self.machines.values(block, slice(start, end))
            np.minimum(scores[first], values.min(axis=0), out=scores[first])
            np.minimum(scores[first + 1 :], -values, out=scores[first + 1 :])
        return scores.T


class SideSvms:
    """Fits on the rows of `labelled`, followed by the `unlabelled` ones."""

    def __init__(
        self, round: Round, geometry: Geometry, labelled: Training, unlabelled: Ids | None = None
    ) -> None:
        self._round = round
        self._geometry = geometry
        self._class_costs = class_costs(round)
        self.labelled = labelled
        self.ids = labelled.ids if unlabelled is None else np.append(labelled.ids, unlabelled)
        self.gram = self.block(self.ids)
        self.to_unlabelled = np.ascontiguousarray(self.gram[:, len(labelled.ids) :])

    def block(self, ids: Ids) -> Block:
        """What the models need to score these rows."""
        return self._geometry.kernel(self.ids, ids)

    def apply(self, model: Callable[[Block], Block], ids: Ids) -> Block:
        """`model(self.block(ids))`, without holding the whole block."""
        parts = np.array_split(ids, -(-len(ids) // _BLOCK_ROWS))
        return np.hstack([model(self.block(part)) for part in parts])

    def class_scores(self, classifier: Classifier, ids: Ids) -> Block:
        return self.apply(lambda block: classifier.class_scores(block).T, ids).T

    def bootstrap(self) -> Ids:
        """How often a resample, drawn within each class, holds each labelled row."""
        classes = self.labelled.classes
        order, sizes = np.argsort(classes, kind="stable"), np.bincount(classes)
        drawn = (np.cumsum(sizes) - sizes)[classes] + self._round.rng.integers(sizes[classes])
        return np.bincount(order[drawn], minlength=len(classes))

    def pseudo_labels(self, teacher: Classifier) -> tuple[Ids, Floats]:
        """The class and cost of each unlabelled row, as the teacher sees it."""
        probabilities = softmax(teacher.class_scores(self.to_unlabelled))
        classes = probabilities.argmax(axis=1)
        return classes, _PSEUDO_COST * self._class_costs[classes] * probabilities.max(axis=1)

    def fit(self, counts: Ids | int = 1, pseudo: tuple[Ids, Floats] | None = None) -> Classifier:
        """On each labelled row `counts` times, and on the unlabelled ones if given `pseudo`."""
        classes, costs = self.labelled.classes, self.labelled.costs * counts
        if pseudo is not None:
            classes, costs = np.append(classes, pseudo[0]), np.append(costs, pseudo[1])
        n_classes = len(self._class_costs)
        rows, rivals = np.nonzero((costs > 0)[:, None] & (classes[:, None] != np.arange(n_classes)))
        low, high = np.minimum(classes[rows], rivals), np.maximum(classes[rows], rivals)
        machine = low * (2 * n_classes - low - 1) // 2 + high - low - 1
        bounds = sparse.csr_array(
            (np.where(classes[rows] == low, costs[rows], -costs[rows]), (machine, rows)),
            shape=(n_classes * (n_classes - 1) // 2, len(self.ids)),
        )
        return Classifier(self.solve(bounds)[0], n_classes)

    def solve(
        self, bounds: sparse.csr_array, start: Floats | None = None
    ) -> tuple[Machines, Floats]:
        """One machine per row of signed costs. `start` and the second result hold a coefficient
        for each stored cost."""
        setup = self._round.trainer.setup
        # A side model only ranks candidates, so one that converges slowly is cut short.
        max_iter = setup.max_iter or 20_000 + 20 * len(self.ids)
        options = _core.SolverOptions(
            setup.tol, max_iter, _CACHE_BYTES, setup.features.resources.n_threads
        )
        start = np.zeros(bounds.nnz) if start is None else start
        values, bias = _core.fit_on_gram(
            self.gram, bounds.indptr, bounds.indices, bounds.data, start, options
        )
        coef = sparse.csr_array(
            (values.astype(np.float32), bounds.indices, bounds.indptr), bounds.shape, copy=True
        )
        coef.eliminate_zeros()
        return Machines(coef, bias), values


def unlabelled_sample(round: Round, size: int) -> Ids:
    """The rows of the pool's fixed sample that may take pseudo-labels."""
    return np.setdiff1d(round.sample(size), round.labelled.ids, assume_unique=True)
