"""Answers a strategy's calls for shortlists, under any ranking."""

from __future__ import annotations

from arpal.checks import Ids
from arpal.plan import State
from arpal.ranking import probing
from arpal.ranking.adaptive import Adaptive
from arpal.ranking.anti_rerank import AntiRerank
from arpal.ranking.probing import Probing
from arpal.ranking.request import Request
from arpal.ranking.settings import Ranking
from arpal.ranking.source import Source
from arpal.trainer import Trainer

Keeper = Adaptive | AntiRerank | Probing


class Ranker:
    """Ranks with one trainer's models, and appends to `rerank_rounds` when it ranks the pool."""

    def __init__(self, trainer: Trainer, ranking: Ranking, rerank_rounds: list[int]) -> None:
        self._ranking = ranking
        self._source = Source(trainer, ranking, rerank_rounds)
        # A strategy may rank by several scores, and each has a ranking of its own.
        self._keepers: dict[str, Keeper] = {}

    def shortlist(self, request: Request) -> Ids:
        """Up to `request.size` eligible rows, best first by a score that may be stale."""
        if not (self._ranking.adaptive or self._ranking.keeps_order):
            return self._source.top(request, request.size, request.size)[: request.size]
        return self._keeper(f"{request.score.kind} {request.score.target}").shortlist(request)

    def labels_revised(self) -> None:
        """A label was corrected or taken back."""
        for keeper in self._keepers.values():
            keeper.labels_revised()

    def state(self) -> State:
        kept = {score: keeper.state() for score, keeper in self._keepers.items()}
        return {"layers": self._source.state(), "kept": kept}

    def restore(self, state: State) -> None:
        self._source.restore(state["layers"])
        for score, kept in state["kept"].items():
            self._keeper(score).restore(kept)

    def _keeper(self, score: str) -> Keeper:
        if score not in self._keepers:
            self._keepers[score] = self._kind()(self._source, self._ranking)
        return self._keepers[score]

    def _kind(self) -> type[Keeper]:
        if not self._ranking.adaptive:
            return AntiRerank
        # Probes would bring many rows from a cluster's workers, whose full scans are fast anyway.
        pool = self._source.trainer.features.source
        is_huge = pool.n_rows > probing.MIN_PROBED_ROWS and not pool.is_remote
        return Probing if is_huge else Adaptive
