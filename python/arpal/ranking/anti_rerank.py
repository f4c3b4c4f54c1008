"""ARPAL: keep the last ranking and take its next rows, until the model has moved too far."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from arpal import _core
from arpal.checks import Ids
from arpal.plan import State
from arpal.ranking.request import Request
from arpal.ranking.settings import Ranking
from arpal.ranking.source import Source

# Only the head of a ranking is ever used, so only this many batches of it are kept.
_KEPT_BATCHES = 256
_MAX_KEPT_ROWS = 1 << 20


@dataclass
class _Kept:
    ids: Ids
    round: int
    is_whole: bool  # it held every eligible row, so a short rest is all there is
    model: _core.Model
    squared_norm: float
    projector: Any = None


class AntiRerank:
    def __init__(self, source: Source, ranking: Ranking) -> None:
        self._source = source
        self._ranking = ranking
        self._kept: _Kept | None = None

    def shortlist(self, request: Request) -> Ids:
        if kept := self._kept:
            rest = kept.ids[request.eligible[kept.ids]]
            has_enough = len(rest) >= request.size or (
                kept.is_whole and len(rest) == np.count_nonzero(request.eligible)
            )
            if has_enough and self._is_fresh(kept, request):
                return rest[: request.size]
        n_batches = self._ranking.every or _KEPT_BATCHES
        wanted = request.size + min(n_batches * request.batch_size, _MAX_KEPT_ROWS)
        minimum = request.size + min(request.size, 20 * request.batch_size)
        ids = self._source.top(request, minimum, wanted)
        is_whole = len(ids) == np.count_nonzero(request.eligible)
        trainer = self._source.trainer
        self._kept = _Kept(ids, request.round, is_whole, trainer.model, trainer.squared_norm)
        return ids[: request.size]

    def _is_fresh(self, kept: _Kept, request: Request) -> bool:
        sigma, every, trainer = self._ranking.sigma, self._ranking.every, self._source.trainer
        if kept.model.classes != trainer.model.classes:
            return False
        if every is not None and request.round - kept.round >= every:
            return False
        if sigma is None:
            return True
        kept.projector = kept.projector or trainer.projector(kept.model)
        product = kept.projector.inner_product(trainer.model, trainer.features.resources.n_threads)
        return _core.cosine(product, kept.squared_norm, trainer.squared_norm) >= sigma

    def labels_revised(self) -> None:
        """The paper's rule sees corrections only through the similarity."""

    def state(self) -> State:
        if not (kept := self._kept):
            return {}
        return {
            "ids": kept.ids,
            "round": kept.round,
            "is_whole": bool(kept.is_whole),
            "model": self._source.trainer.model_state(kept.model),
            "squared_norm": kept.squared_norm,
        }

    def restore(self, state: State) -> None:
        if state:
            model = self._source.trainer.restored_model(state["model"])
            self._kept = _Kept(**{**state, "model": model})
