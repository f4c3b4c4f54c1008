from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from arpal.checks import Ids
from arpal.scan import Score
from arpal.strategies.base import Strategy
from arpal.strategies.k_center import KCenter
from arpal.strategies.round import Round


class Margin(Strategy):
    """The rows nearest the boundary (Tong and Koller 2001), by decision values for many classes."""

    name = "margin"

    def select(self, round: Round, n: int) -> Ids:
        return round.shortlist(n)

    def utility(self, round: Round, ids: Ids) -> NDArray[np.float32]:
        return -round.scores(ids)


class MostRelevant(Strategy):
    """The rows of highest score for the target class, as in screening (after Zhang et al. 2001).

    Until a row of that class is known, it covers the pool as `k_center` does.
    """

    name = "most_relevant"
    hunts = True

    def select(self, round: Round, n: int) -> Ids:
        return _by_target(round, n, "relevance", self.name)


class MostIrrelevant(Strategy):
    """The rows of lowest score for the target class."""

    name = "most_irrelevant"

    def select(self, round: Round, n: int) -> Ids:
        return _by_target(round, n, "irrelevance", self.name)


class Random(Strategy):
    """Uniform draws, with no scoring."""

    name = "random"

    def select(self, round: Round, n: int) -> Ids:
        return round.random(n)


def _by_target(round: Round, n: int, kind: str, name: str) -> Ids:
    target = round.require_target(name)
    return KCenter().select(round, n) if target is None else round.shortlist(n, Score(kind, target))
