"""Skipping the cells of a pool that cannot hold the best rows (after Panda et al. 2006).

A class score changes by at most |w| per unit of distance in kernel space, w being the steepest
machine. So no row of a cell scores below its centre's score less its radius times |w|.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.geometry import Geometry
from arpal.ranking.cells import Cells
from arpal.ranking.request import Request
from arpal.scan import RowScanner
from arpal.trainer import Trainer

_PROBED_ROWS = 2000
_APPROXIMATE_ROWS = 50_000
# Past this share of the pool a full scan is faster, since it keeps its kernel values.
_MAX_SHARE = 0.25
# How far each score can move when the class scores move by 1.
_SLOPES = {"margin": 1, "relevance": 1, "irrelevance": 1, "confidence": 0.5}
# Single precision leaves this much doubt in a distance, relative to the rows' length.
_ROUNDING = 2e-3


class ClusterIndex:
    def __init__(self, trainer: Trainer, is_exact: bool) -> None:
        self._trainer, self._is_exact = trainer, is_exact
        cells = Cells.of(trainer.features)
        self._sizes = cells.sizes
        self._members = [cells.members(cell) for cell in range(len(cells.sizes))]
        self._centres = RowScanner(trainer.features, cells.centres, share=0.05)
        self._radii = self._measure_radii(cells.centres) if is_exact else np.empty(0)

    def top(self, request: Request, size: int) -> Ids | None:
        """The `size` best rows, or None where a scan of the pool does better."""
        trainer, score = self._trainer, request.score
        has_bound = trainer.is_svm and _has_distances(trainer.space.kernel)
        if self._is_exact and not (has_bound and score.kind in _SLOPES):
            return None
        scores = self._centres.scores(trainer.model, score)
        order = np.argsort(scores, kind="stable")
        n_closed = len(request.eligible) - np.count_nonzero(request.eligible)
        wanted = n_closed + max(4 * size, _PROBED_ROWS if self._is_exact else _APPROXIMATE_ROWS)
        cells = order[: np.searchsorted(np.cumsum(self._sizes[order]), wanted) + 1]
        best = self._scan(cells, request, size)
        if best is None or not self._is_exact:
            return best
        bar = RowScanner(trainer.features, best[-1:]).scores(trainer.model, score)[0]
        slope = _SLOPES[score.kind] * math.sqrt(max(0, trainer.solver.state().squared_norms.max()))
        return self._scan(np.flatnonzero(scores - slope * self._radii <= bar), request, size)

    def _scan(self, cells: Ids, request: Request, size: int) -> Ids | None:
        features, model = self._trainer.features, self._trainer.model
        if self._sizes[cells].sum() >= features.n_rows * (_MAX_SHARE if self._is_exact else 1):
            return None
        ids = np.sort(np.concatenate([self._members[cell] for cell in cells]))
        return RowScanner(features, ids).top(model, request.score, size, request.eligible)

    def _measure_radii(self, centres: Ids) -> NDArray[np.float64]:
        geometry = Geometry(self._trainer.features, self._trainer.space)
        squared = [
            geometry.nearest(members, centres[[cell]]).max(initial=0)
            for cell, members in enumerate(self._members)
        ]
        return (1 + _ROUNDING) * np.sqrt(squared) + _ROUNDING * np.sqrt(
            np.abs(geometry.diagonal(centres))
        )


def _has_distances(kernel: _core.Kernel) -> bool:
    return kernel.type != _core.KernelType.sigmoid and kernel.coef0 >= 0
