"""Answers a strategy's calls for shortlists, under any ranking."""

from __future__ import annotations

from arpal.checks import Ids
from arpal.plan import State
from arpal.ranking.adaptive import Adaptive
from arpal.ranking.anti_rerank import AntiRerank
from arpal.ranking.request import Request
from arpal.ranking.settings import Ranking
from arpal.ranking.source import Source
from arpal.trainer import Trainer

Keeper = Adaptive | AntiRerank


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

    def take_leads(self, earlier: Ranker) -> None:
        """Go on from the rows that were found promising under other features."""
        for score, keeper in earlier._keepers.items():
            if isinstance(keeper, Adaptive) and (leads := keeper.state()["probing"]):
                self._keeper(score).restore({"kept": None, "probing": leads})

    def state(self) -> State:
        kept = {score: keeper.state() for score, keeper in self._keepers.items()}
        return {"layers": self._source.state(), "kept": kept}

    def restore(self, state: State) -> None:
        self._source.restore(state["layers"])
        for score, kept in state["kept"].items():
            self._keeper(score).restore(kept)

    def _keeper(self, score: str) -> Keeper:
        if score not in self._keepers:
            kind = Adaptive if self._ranking.adaptive else AntiRerank
            self._keepers[score] = kind(self._source, self._ranking)
        return self._keepers[score]
