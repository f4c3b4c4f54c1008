from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from arpal.checks import Ids
from arpal.strategies.base import Strategy
from arpal.strategies.round import Round


class Margin(Strategy):
    """The rows nearest the boundary (Tong and Koller 2001), by decision values for many classes."""

    name = "margin"

    def select(self, round: Round, n: int) -> Ids:
        return round.shortlist(n)

    def utility(self, round: Round, ids: Ids) -> NDArray[np.float32]:
        return -round.scores(ids)


class Random(Strategy):
    """Uniform draws, with no scoring."""

    name = "random"

    def select(self, round: Round, n: int) -> Ids:
        return round.random(n)
