"""What a strategy can see and ask for while it picks one batch."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.geometry import Floats, Geometry
from arpal.plan import Labelled, Plan
from arpal.pool import Pool
from arpal.ranking import Ranker
from arpal.ranking.request import Request
from arpal.scan import MARGIN, Mask, RowScanner, Score
from arpal.trainer import Trainer

T = TypeVar("T")

_DENSITY_ROWS = 1000
_KEPT: weakref.WeakKeyDictionary[Trainer, dict[Hashable, Any]] = weakref.WeakKeyDictionary()


@dataclass
class Round:
    """Rows are named by id throughout. In a cold start there is no model to score with yet."""

    number: int
    batch_size: int
    eligible: Mask  # over the pool: the rows that may be picked; do not modify it
    labelled: Labelled
    rng: np.random.Generator  # fixed by the seed and the round number
    trainer: Trainer
    ranker: Ranker
    pool: Pool  # the rows as given; the model's own are `trainer.features`
    pending: Ids
    seed: int
    target_class: Hashable | None
    plan: Plan

    def shortlist(self, size: int, score: Score = MARGIN) -> Ids:
        """Up to `size` eligible rows, best first by `score` as the ranking last saw it."""
        size = min(size, len(self.eligible))
        return self.ranker.shortlist(
            Request(score, size, self.eligible, self.batch_size, self.number)
        )

    def random(self, size: int) -> Ids:
        """Up to `size` eligible rows, drawn uniformly."""
        n_rows = len(self.eligible)
        # A few spare draws nearly always do, and save listing a huge pool.
        drawn = self.rng.choice(n_rows, min(n_rows, 2 * size + 32), replace=False)
        drawn = drawn[self.eligible[drawn]]
        if len(drawn) >= size:
            return drawn[:size]
        return self.rng.permutation(np.flatnonzero(self.eligible))[:size]

    def sample(self, size: int) -> Ids:
        """Up to `size` uniform rows of the pool, eligible or not, ascending; always the same."""
        n_rows = len(self.eligible)
        rng = np.random.default_rng([self.seed, size, 1])
        return self.kept(
            ("sample", size), lambda: np.sort(rng.choice(n_rows, min(size, n_rows), replace=False))
        )

    @property
    def target(self) -> int | None:
        """The code of the class being hunted, once some row has it.

        Without a `target_class`, that is True or 1 if no label is anything but 1, 0 or -1.
        """
        classes, codes = self.labelled.classes, self.labelled.codes
        if self.target_class is None and 1 in classes and set(classes) <= {-1, 0, 1}:
            return classes.index(1) if classes.index(1) in codes else None
        return self.labelled.target

    def require_target(self, strategy: str) -> int | None:
        """`target`, for a strategy that cannot do without one: None only until it is found."""
        if self.target_class is None and not set(self.labelled.classes) <= {-1, 0, 1}:
            raise ValueError(
                f"{strategy} needs a target_class, since the labels are not True and False "
                "or 1 and 0."
            )
        return self.target

    def scores(self, ids: Ids, score: Score = MARGIN) -> NDArray[np.float32]:
        """`score` under the current model; by default the margin u."""
        return RowScanner(self.trainer.features, ids).scores(self.trainer.model, score)

    def class_scores(self, ids: Ids) -> NDArray[np.float32]:
        """f_c for each row and each class of `trainer.model.classes`."""
        scanner = RowScanner(self.trainer.features, ids)
        return scanner.evaluate(self.trainer.model, _core.Output.class_scores)

    def probabilities(self, ids: Ids) -> Floats:
        """The softmax of the class scores. It ranks rows, and is not calibrated."""
        return softmax(self.class_scores(ids))

    @property
    def geometry(self) -> Geometry:
        """The model's kernel space as its solver sees it, which is the best for distances."""
        return Geometry(self.trainer.features, self.trainer.space)

    def kernel(self, a: Ids, b: Ids) -> NDArray[np.float32]:
        """The block of kernel values between two lists of rows."""
        return self.geometry.unshifted().kernel(a, b)

    def density(self, ids: Ids) -> Floats:
        """Each row's mean cosine to a sample of the pool, counting negative ones as 0."""
        # Successive shortlists overlap, so the last call's values save most of the work.
        known: dict[int, float] = self.kept("density", dict)
        new = np.array([row for row in ids.tolist() if row not in known], dtype=np.int64)
        geometry, sample = self.geometry.unshifted(), self.sample(_DENSITY_ROWS)
        weights = geometry.inverse_lengths(sample)
        for part, block in geometry.blocks(new, sample):
            means = (block.clip(min=0) * weights).mean(axis=1) * geometry.inverse_lengths(new[part])
            known.update(zip(new[part].tolist(), means.tolist(), strict=True))
        wanted = {row: known[row] for row in ids.tolist()}
        known.clear()
        known.update(wanted)
        return np.array([wanted[row] for row in ids.tolist()])

    def kept(self, key: Hashable, make: Callable[[], T]) -> T:
        """`make()`, remembered for as long as the model's features and kernel stay the same.

        It is not saved, so it may change the time that a round takes and never the picks.
        """
        kept = _KEPT.setdefault(self.trainer, {})
        if key not in kept:
            kept[key] = make()
        return kept[key]


def softmax(scores: NDArray[np.floating], axis: int = -1) -> Floats:
    weights = np.exp(scores - scores.max(axis, keepdims=True), dtype=np.float64)
    return weights / weights.sum(axis, keepdims=True)


def entropy(shares: Floats, axis: int = -1) -> Floats:
    return -(shares * np.log(np.maximum(shares, 1e-300))).sum(axis)
