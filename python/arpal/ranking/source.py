"""A fresh ranking of the pool: by a full scan, or through the layers."""

from __future__ import annotations

from arpal.checks import Ids
from arpal.plan import State
from arpal.ranking.cluster_index import ClusterIndex
from arpal.ranking.layers import Layers, layer_count
from arpal.ranking.request import Request
from arpal.ranking.settings import Ranking
from arpal.scan import RowScanner
from arpal.trainer import Trainer


class Source:
    def __init__(self, trainer: Trainer, ranking: Ranking, rerank_rounds: list[int]) -> None:
        self.trainer = trainer
        self._rerank_rounds = rerank_rounds
        # The adaptive ranking's shortlist needs the rest.
        self._share = (0.8 if ranking.adaptive else 1.0) if ranking.cache else 0.0
        self._scanner = RowScanner(trainer.features, share=self._share)
        n_rows = trainer.features.n_rows
        self._n_layers = layer_count(n_rows) if ranking.layers is True else int(ranking.layers or 1)
        self._layers: Layers | None = None
        self._index_kind = ranking.index
        self._index: ClusterIndex | None = None

    def top(self, request: Request, minimum: int, wanted: int) -> Ids:
        """The best rows in order: `wanted` from a full scan, and from the layers what the top
        one holds, which is at least `minimum`."""
        self.count(request)
        if self._index_kind:
            self._index = self._index or ClusterIndex(self.trainer, self._index_kind == "exact")
            if (ids := self._index.top(request, wanted)) is not None:
                return ids
        if self._n_layers == 1:
            return self._scanner.top(self.trainer.model, request.score, wanted, request.eligible)
        if self._layers is None:
            self._layers = Layers(self.trainer, self._n_layers, self._share)
        return self._layers.top(request, minimum)

    def top_set(self, request: Request, size: int) -> Ids:
        self.count(request)
        return self._scanner.top_set(self.trainer.model, request.score, size, request.eligible)

    def state(self) -> State:
        return self._layers.state() if self._layers else {}

    def restore(self, state: State) -> None:
        if state:
            self._layers = Layers(self.trainer, self._n_layers, self._share)
            self._layers.restore(state)

    def count(self, request: Request) -> None:
        """Note that this round ranks the pool."""
        if self._rerank_rounds[-1:] != [request.round]:
            self._rerank_rounds.append(request.round)
