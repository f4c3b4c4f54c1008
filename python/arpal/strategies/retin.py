"""Sliding a window along the relevance ranking, towards batches with balanced answers."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from arpal import _core
from arpal.checks import Ids, check_integer
from arpal.plan import State
from arpal.scan import RowScanner, Score
from arpal.strategies.base import Strategy
from arpal.strategies.round import Round


@dataclass
class Retin(Strategy):
    """RETIN (Gosselin and Cord 2004). The window starts at the boundary, and moves `step` places
    down the ranking for each relevant answer and up for each other.

    Positions need every score, so a pool past `sample` rows is stood in for by that many.
    """

    name = "retin"
    needs_svm = True
    step: int = 2
    sample: int = 100_000

    def __post_init__(self) -> None:
        self.step = check_integer("step", self.step, 0, 10**6)
        self.sample = check_integer("sample", self.sample, 1)
        self._start: int | None = None
        self._asked = np.empty(0, np.int64)

    def select(self, round: Round, n: int) -> Ids:
        classes = round.trainer.model.classes
        if len(classes) == 2 and round.target_class is None and round.target is None:
            target: int | None = classes[0]  # Balancing one of two classes balances the other.
        else:
            target = round.require_target(self.name)
        if target is None:
            return np.empty(0, np.int64)
        ids, features = round.sample(self.sample), round.trainer.features
        scanner = round.kept(("retin", self.sample), lambda: RowScanner(features, ids, share=0.5))
        is_open = round.eligible[ids]
        ids, scores = ids[is_open], scanner.scores(round.trainer.model, Score("relevance", target))
        scores, n = scores[is_open], min(n, len(ids))
        if self._start is None:
            start = int(np.count_nonzero(scores < 0)) - n // 2
        else:
            answers = round.labelled.codes[np.isin(round.labelled.ids, self._asked)]
            start = self._start + self.step * np.where(answers == target, 1, -1).sum()
        start = int(np.clip(start, 0, len(ids) - n))
        batch = ids[_core.top_q(scores, start + n)[start:]]
        self._start, self._asked = (
            start,
            np.append(np.intersect1d(self._asked, round.pending), batch),
        )
        return batch

    def state(self) -> State:
        return {"start": self._start, "asked": self._asked}

    def restore(self, state: State) -> None:
        self._start, self._asked = state["start"], state["asked"]
