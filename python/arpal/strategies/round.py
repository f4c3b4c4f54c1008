"""What a strategy can see and ask for while it picks one batch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.plan import Labelled
from arpal.ranking import Ranker
from arpal.ranking.request import Request
from arpal.scan import MARGIN, Mask, RowScanner, Score
from arpal.trainer import Trainer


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

    def scores(self, ids: Ids, score: Score = MARGIN) -> NDArray[np.float32]:
        """`score` under the current model."""
        return RowScanner(self.trainer.features, ids).scores(self.trainer.model, score)

    def class_scores(self, ids: Ids) -> NDArray[np.float32]:
        """f_c for each row and each class of `trainer.model.classes`."""
        scanner = RowScanner(self.trainer.features, ids)
        return scanner.evaluate(self.trainer.model, _core.Output.class_scores)

    def kernel(self, a: Ids, b: Ids) -> NDArray[np.float32]:
        """The block of kernel values between two lists of rows."""
        features, space = self.trainer.features, self.trainer.space
        if space.kernel.type == _core.KernelType.linear:
            # The solver's shifted origin would change the angles between rows.
            space = _core.Space(space.kernel, space.n_features, space.sparse, [])
        return _core.kernel_matrix(
            space, features.rows(a), features.rows(b), features.resources.n_threads
        )
