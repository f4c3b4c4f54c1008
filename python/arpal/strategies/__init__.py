"""What is worth labelling. Each strategy works under every ranking."""

from __future__ import annotations

import copy

from arpal.checks import check_choice
from arpal.strategies.base import Strategy
from arpal.strategies.basic import Margin, Random
from arpal.strategies.round import Round

__all__ = ["Margin", "Random", "Round", "Strategy", "get", "names"]

_BY_NAME: dict[str, type[Strategy]] = {kind.name: kind for kind in (Margin, Random)}


def names() -> list[str]:
    """The strategies that can be chosen by name."""
    return sorted(_BY_NAME)


def get(strategy: str | Strategy) -> Strategy:
    """A strategy of one's own: a new one for a name, or a copy of an object."""
    if isinstance(strategy, Strategy):
        return copy.deepcopy(strategy)
    return _BY_NAME[check_choice("strategy", strategy, names())]()
