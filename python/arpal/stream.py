"""Stream-based sampling: deciding on rows as they arrive, within a rate of labels."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.matrices import Matrix, rows_of
from arpal.plan import State
from arpal.scan import MARGIN
from arpal.trainer import Trainer

_WINDOW = 1000


@dataclass
class Stream:
    """Each arriving row earns `rate` of a label, and no label is spent before it is earned.

    A row is wanted if its margin is among the lowest `rate` of the recent ones. Unspent labels
    widen that share, so that the rate is met as the model or the stream drifts.
    """

    credit: float = 0.0
    recent: NDArray[np.float32] = field(default_factory=lambda: np.empty(0, np.float32))

    def select(self, trainer: Trainer, rows: Matrix, rate: float) -> Ids:
        """Positions in `rows`, best first."""
        n_rows, n_threads = rows.shape[0], trainer.features.resources.n_threads
        if not n_rows:
            return np.empty(0, np.int64)
        _core.profile(rows_of(rows), False, n_threads)  # Names a bad cell.
        credit, recent = self.credit + rate * n_rows, self.recent
        allowed = min(n_rows, int(credit + 1e-9))
        if len(trainer.model.classes) < 2:
            picks = np.linspace(0, n_rows, allowed, endpoint=False).astype(np.int64)
        else:
            scanner = _core.Scanner(rows_of(trainer.features.transform(rows)))
            margins = scanner.scores(trainer.model, MARGIN.native(), 0, n_threads)
            recent = np.append(recent, margins)
            share = min(1.0, rate + self.credit / max(_WINDOW, len(recent)))
            picks = _core.top_q(margins, allowed)
            picks = picks[margins[picks] <= np.quantile(recent, share, method="higher")]
        self.credit, self.recent = credit - len(picks), recent[-_WINDOW:].copy()
        return picks

    def state(self) -> State:
        return asdict(self)
