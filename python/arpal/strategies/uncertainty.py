"""Strategies that read the model's class probabilities, alone or weighted by the pool's shape."""

from __future__ import annotations

from dataclasses import dataclass

from arpal.checks import Ids, check_number
from arpal.geometry import Floats
from arpal.scan import Score
from arpal.strategies.base import Scored, Strategy
from arpal.strategies.round import Round


@dataclass
class LeastConfident(Strategy):
    """The rows whose likeliest class is least likely (Lewis and Gale 1994)."""

    name = "least_confident"

    def select(self, round: Round, n: int) -> Ids:
        return round.shortlist(n, Score("confidence"))


@dataclass
class Entropy(Strategy):
    """The rows whose class probabilities have the highest entropy (Settles 2009)."""

    name = "entropy"

    def select(self, round: Round, n: int) -> Ids:
        return round.shortlist(n, Score("negated_entropy"))


@dataclass
class DensityWeighted(Scored):
    """Uncertain rows that resemble many others (Settles and Craven 2008).

    The utility is (1 - max p) * density ** `beta`. Density varies far more than p does, so with a
    long shortlist every batch would come from the same dense region.
    """

    name = "density_weighted"
    size: int = 50
    beta: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.beta = check_number("beta", self.beta, at_least=0)

    def utility(self, round: Round, ids: Ids) -> Floats:
        return (1 - round.probabilities(ids).max(axis=1)) * round.density(ids) ** self.beta
