"""The classes that strategies derive from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.blas import one_blas_thread
from arpal.checks import Ids, check_integer
from arpal.plan import State
from arpal.pool import Pool
from arpal.strategies.round import Round

#: Rules that cost more than a sort pick this many rows at most; `margin` fills a larger batch.
MAX_PICKS = 1000
#: Blocks of kernel values grow with the square of a shortlist.
MAX_SHORTLIST = 10_000


class Strategy(ABC):
    """Picks a batch, using only what a `Round` offers.

    Keep each argument of the constructor as an attribute of the same name, as a dataclass does:
    that is what a project file stores.
    """

    name: ClassVar[str] = "custom"
    #: Whether it seeks rows of one class, rather than rows that teach the model.
    hunts: ClassVar[bool] = False
    #: Whether it reads or refits the SVM, which other classifiers lack.
    needs_svm = False

    @abstractmethod
    def select(self, round: Round, n: int) -> Ids:
        """Up to `n` distinct eligible rows, best first. `margin` fills a shortfall."""

    def check(self, pool: Pool) -> None:  # noqa: B027 - most strategies suit any pool.
        """Raise if it cannot work on this pool, before anything is labelled."""

    def continues(self, round: Round) -> bool:
        """As a cold start: whether it still picks, now that two classes are known."""
        return False

    def state(self) -> State:
        """What it remembers between rounds, as JSON values and NumPy arrays."""
        return {}

    def restore(self, state: State) -> None:  # noqa: B027 - most strategies remember nothing.
        """Continue from `state()`."""


@dataclass
class Shortlisted(Strategy):
    """Picks among the `size` rows of lowest margin, or four times the batch if that is more."""

    size: int = 500

    def __post_init__(self) -> None:
        self.size = check_size("size", self.size)

    def select(self, round: Round, n: int) -> Ids:
        n = min(n, MAX_PICKS)
        # In the pool's order, so that ties go to the lowest id.
        ids = np.unique(self.candidates(round, max(self.size, 4 * n)))
        with one_blas_thread():
            return ids[self.pick(round, ids, min(n, len(ids)))]

    def candidates(self, round: Round, size: int) -> Ids:
        return round.shortlist(size)

    @abstractmethod
    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        """The positions in `ids` of up to `n` rows, best first."""


class Scored(Shortlisted):
    """Picks the candidates of highest utility."""

    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        utility = np.asarray(self.utility(round, ids), dtype=np.float64)
        if utility.shape != ids.shape or np.isnan(utility).any():
            raise ValueError(
                f"the utility of strategy {self.name!r} must be {len(ids)} numbers, one per "
                f"candidate and none NaN; got shape {utility.shape}."
            )
        return _core.top_q(-utility, n)

    @abstractmethod
    def utility(self, round: Round, ids: Ids) -> NDArray[np.floating[Any]]:
        """A number per row; the higher, the more a label is worth."""


def greedy(n: int, costs: Callable[[], NDArray[Any]], add: Callable[[int], object]) -> Ids:
    """`n` times: pick the new position of lowest cost, and tell `add`, which changes the costs."""
    picks = np.empty(n, np.int64)
    for count in range(n):
        if count:
            add(int(picks[count - 1]))
        current = np.array(costs(), dtype=np.float64)
        current[picks[:count]] = np.inf
        picks[count] = current.argmin()
    return picks


def check_size(name: str, value: Any) -> int:
    return check_integer(name, value, 1, MAX_SHORTLIST)
