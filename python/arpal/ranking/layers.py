"""The multi-layer pool: many rows are scored coarsely, and few exactly.

Huang, Pao and Lee, "Big Active Learning", Eq. 3 to 5.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from arpal.checks import Ids
from arpal.plan import State
from arpal.pool import Features, MappedFeatures
from arpal.ranking.request import Request
from arpal.scan import RowScanner
from arpal.subspace import principal_subspace
from arpal.trainer import Trainer

_SAMPLE_ROWS = 10_000
_SAMPLE_BYTES = 32 << 20
# Text needs thousands of components for 65% of its variance, which would be no saving.
_MAX_COMPONENTS = 256


def layer_count(n_rows: int) -> int:
    """Eq. 4."""
    return max(1, math.ceil(math.log(n_rows) / 3))


def variance_shares(n_layers: int) -> list[float]:
    """r* of each layer. The top one's only sets its size, since it uses every feature."""
    return np.linspace(0.65, 0.95, n_layers).tolist()


def layer_sizes(n_rows: int, n_layers: int, minimum: int) -> list[int]:
    """Eq. 5: the rows that each layer above the first holds."""
    scale = n_rows / math.log(max(n_rows, 2))
    return [max(minimum, round((1 - share) * scale)) for share in variance_shares(n_layers)[1:]]


class Layers:
    """The layers beneath one trainer's model. Each trains its own SVM on projected rows."""

    def __init__(self, trainer: Trainer, n_layers: int, cache_share: float) -> None:
        self._top = trainer
        self._n_layers = n_layers
        self._trainers = [
            Trainer.of(replace(trainer.setup, features=features), share=0.3 / n_layers)
            for features in _projections(trainer.features, variance_shares(n_layers)[:-1])
        ]
        self._bottom = RowScanner(self._trainers[0].features, share=cache_share)

    def top(self, request: Request, minimum: int) -> Ids:
        """The top layer's rows, at least `minimum` if there are that many, best first."""
        held = self.passed(request, minimum)
        ids, size = (held[-1], len(held[-1])) if held else (None, minimum)
        return RowScanner(self._top.features, ids).top(
            self._top.model, request.score, size, request.eligible
        )

    def passed(self, request: Request, minimum: int) -> list[Ids]:
        """The rows that each layer passes up."""
        sizes = layer_sizes(int(np.count_nonzero(request.eligible)), self._n_layers, minimum)
        held: list[Ids] = []
        for trainer, size in zip(self._trainers, sizes, strict=True):
            trainer.update(self._top.labelled, replace(self._top.setup, features=trainer.features))
            if len(trainer.model.classes) < 2:  # A classifier that refuses projected rows.
                continue
            is_bottom = trainer is self._trainers[0]
            ids = held[-1] if held else None
            scanner = self._bottom if is_bottom else RowScanner(trainer.features, ids)
            held.append(scanner.top_set(trainer.model, request.score, size, request.eligible))
        return held

    def state(self) -> State:
        return {str(layer): trainer.state() for layer, trainer in enumerate(self._trainers)}

    def restore(self, state: State) -> None:
        for layer, trainer in enumerate(self._trainers):
            trainer.restore(state[str(layer)])


def _projections(features: Features, shares: list[float]) -> list[Features]:
    n_sampled = min(_SAMPLE_ROWS, max(1000, _SAMPLE_BYTES // features.row_bytes))
    subspace = principal_subspace(
        features.take(features.spread_ids(n_sampled)),
        _MAX_COMPONENTS,
        features.resources.n_threads,
        share=shares[-1],
    )
    projections: list[Features] = []
    for share in shares:
        count = int(np.searchsorted(np.cumsum(subspace.shares), share, side="right")) + 1
        count = min(count, round(_MAX_COMPONENTS * share / shares[-1]))
        project = replace(subspace, axes=subspace.axes[:count])
        # Only the bottom layer reads every row.
        projections.append(MappedFeatures(features, project, stored=not projections))
    return projections
