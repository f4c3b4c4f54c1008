"""Scoring a pool's rows round after round, with kernel values kept within the memory budget."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.matrices import Matrix, rows_of
from arpal.pool import Features
from arpal.portable import PortableModel

Mask = NDArray[np.bool_]
Scored = tuple[Ids, NDArray[np.floating]]


class Score(NamedTuple):
    """A number per row, lowest first.

    `kind` is "margin" (u), "confidence" (max p), "negated_entropy", "relevance" (-f of class
    `target`) or "irrelevance" (f of that class). `target` is a class code.
    """

    kind: str = "margin"
    target: int = 0

    @property
    def is_hunt(self) -> bool:
        return self.kind.endswith("relevance")

    def native(self) -> _core.Score:
        return _core.Score(getattr(_core.ScoreKind, self.kind), self.target)


MARGIN = Score()


class SelfScoring(ABC):
    """A model that the core cannot evaluate. It is handed the rows of each `RowScanner` call."""

    @abstractmethod
    def top(
        self, features: Features, ids: Ids | None, score: Score, size: int, eligible: Mask
    ) -> Scored: ...

    @abstractmethod
    def scores(self, features: Features, ids: Ids | None, score: Score) -> NDArray[np.float32]: ...

    @abstractmethod
    def row_scores(self, rows: Matrix, score: Score) -> NDArray[np.float64]: ...

    @abstractmethod
    def evaluate(
        self, features: Features, ids: Ids | None, output: _core.Output
    ) -> NDArray[np.float32]: ...


class RowScanner:
    """Scores the rows `ids`, or the whole pool. Its cache takes up to `share` of spare memory."""

    def __init__(self, features: Features, ids: Ids | None = None, share: float = 0.0) -> None:
        self._features = features
        self._ids = ids
        self._share = share
        self._scanner: _core.Scanner | None = None

    @property
    def cached_bytes(self) -> int:
        return self._scanner.cached_bytes if self._scanner else 0

    def clear(self) -> None:
        self._scanner = None

    def top(self, model: _core.Model, score: Score, size: int, eligible: Mask) -> Ids:
        """The `size` best rows that `eligible`, a mask over the pool, allows; best first."""
        return self.scored_top(model, score, size, eligible)[0]

    def scored_top(self, model: _core.Model, score: Score, size: int, eligible: Mask) -> Scored:
        self._hold()
        if isinstance(model, SelfScoring) and not (self._is_streamed and self._features.is_remote):
            return model.top(self._features, self._ids, score, size, eligible)
        if self._is_streamed:
            return self._streamed_top(model, score, size, eligible)
        positions, scores = self._native().top(
            model, score.native(), size, self._own(eligible), *self._limits()
        )
        return positions if self._ids is None else self._ids[positions], scores

    def top_set(self, model: _core.Model, score: Score, size: int, eligible: Mask) -> Ids:
        """The rows of `top` in their order in the pool, which is cheaper."""
        self._hold()
        if self._is_streamed or self._ids is not None or isinstance(model, SelfScoring):
            return np.sort(self.top(model, score, size, eligible))
        return self._native().top_set(model, score.native(), size, eligible, *self._limits())

    def scores(self, model: _core.Model, score: Score = MARGIN) -> NDArray[np.float32]:
        if isinstance(model, SelfScoring):
            return model.scores(self._features, self._ids, score)
        return self._native().scores(model, score.native(), *self._limits())

    def evaluate(self, model: _core.Model, output: _core.Output) -> NDArray[np.float32]:
        if isinstance(model, SelfScoring):
            return model.evaluate(self._features, self._ids, output)
        return self._native().evaluate(model, output, *self._limits())

    def _hold(self) -> None:
        if self._ids is None:
            self._features.hold()

    @property
    def _is_streamed(self) -> bool:
        return self._ids is None and self._features.whole is None

    def _own(self, eligible: Mask) -> Mask:
        return eligible if self._ids is None else eligible[self._ids]

    def _native(self) -> _core.Scanner:
        if self._scanner is None:
            rows = self._features.whole if self._ids is None else self._features.rows(self._ids)
            assert rows is not None
            self._scanner = _core.Scanner(rows)
        return self._scanner

    def _limits(self) -> tuple[int, int]:
        resources = self._features.resources
        return resources.allowance(self, self._share) if self._share else 0, resources.n_threads

    def _streamed_top(self, model: _core.Model, score: Score, size: int, eligible: Mask) -> Scored:
        features, closed = self._features, np.flatnonzero(~eligible)
        scan = _BlockTop(model, score, size, closed, features.resources.n_threads)
        if features.is_remote and isinstance(model, _core.Model):
            # Dask gives each task one thread.
            scan = replace(scan, model=PortableModel(model, features), n_threads=1)
        ids, scores = map(np.concatenate, zip(*features.map_blocks(scan, "Ranking"), strict=True))
        best = _core.top_q(scores, size)
        return ids[best], scores[best]


@dataclass
class _BlockTop:
    model: _core.Model | PortableModel | SelfScoring
    score: Score
    size: int
    closed: Ids  # the rows that are not eligible, ascending
    n_threads: int

    def __call__(self, first: int, block: Matrix) -> Scored:
        eligible = np.ones(block.shape[0], dtype=bool)
        start, end = np.searchsorted(self.closed, [first, first + len(eligible)])
        eligible[self.closed[start:end] - first] = False
        if isinstance(self.model, SelfScoring):
            values = self.model.row_scores(block, self.score)[eligible]
            best = _core.top_q(values, self.size)
            return first + np.flatnonzero(eligible)[best], values[best]
        model = self.model.native() if isinstance(self.model, PortableModel) else self.model
        positions, scores = _core.Scanner(rows_of(block)).top(
            model, self.score.native(), self.size, eligible, 0, self.n_threads
        )
        return first + positions, scores
