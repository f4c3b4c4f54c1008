"""How much of the pool is scored, and when."""

from arpal.ranking.ranker import Ranker
from arpal.ranking.settings import NAMED_RANKINGS, Ranking

__all__ = ["NAMED_RANKINGS", "Ranker", "Ranking"]
