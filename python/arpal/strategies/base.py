from __future__ import annotations

from abc import ABC, abstractmethod
from typing import ClassVar

from arpal.checks import Ids
from arpal.plan import State
from arpal.strategies.round import Round


class Strategy(ABC):
    """Picks a batch, using only what a `Round` offers."""

    name: ClassVar[str] = "custom"

    @abstractmethod
    def select(self, round: Round, n: int) -> Ids:
        """Up to `n` distinct eligible rows, best first. `margin` fills a shortfall."""

    def state(self) -> State:
        """What it remembers between rounds."""
        return {}

    def restore(self, state: State) -> None:  # noqa: B027 - most strategies remember nothing.
        """Continue from `state()`."""
