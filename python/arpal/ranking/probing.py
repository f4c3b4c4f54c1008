"""Ranking a huge pool by a bounded search: the best rows so far, and new probes.

All are scored with the real model. While rows near the boundary are plentiful, uniform probes give
picks distributed as those of a full scan, and favouring some regions only costs accuracy. Once good
rows are scarce, they are searched for: every round, and mostly in the promising cells of the pool.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.plan import State
from arpal.ranking.cells import Cells
from arpal.ranking.request import Request
from arpal.ranking.settings import Ranking
from arpal.ranking.source import Source
from arpal.scan import RowScanner

#: Up to here a full scan costs little more than probing, since its kernel values are kept.
MIN_PROBED_ROWS = 250_000
#: A search misses some rows that a scan finds. Scans of rows as given cost little more up to here.
MAX_SCANNED_ROWS = 2_000_000

_PROBES = 100_000
_PROBES_PER_ROW_KEPT = 5
# A search probes every round, so it takes no more than this share of the pool at a time.
_SEARCH_SHARE = 1 / 25
# A cell's weight is 1 / (its rank + this share of the cells), so every row stays within reach.
_FLATNESS = 0.02


class Probing:
    """Follows one score."""

    def __init__(self, source: Source, ranking: Ranking) -> None:
        self._source = source
        self._features = source.trainer.features
        self._cache_share = 0.1 * ranking.cache
        self._kept: Ids = np.empty(0, np.int64)
        self._cursors: NDArray[np.float64] | None = None
        self._last_call = [-1, False]  # its round, and whether it searched

    @property
    def _cells(self) -> Cells:
        """Those of the raw rows, which outlast a change of features. Only a query needs them."""
        return Cells.of(self._features.source)

    @cached_property
    def _centres(self) -> RowScanner:
        return RowScanner(self._features, self._cells.centres, self._cache_share)

    def top(self, request: Request, size: int, searches: bool) -> Ids:
        """About the `size` best rows, in order. A search keeps them, and gives the request's."""
        wanted = request.size if searches else size
        kept, cursors, n_rows = self._kept, self._cursors, self._features.n_rows
        n_probes = min(_PROBES, int(n_rows * _SEARCH_SHARE)) if searches else _PROBES
        n_probes = max(n_probes, _PROBES_PER_ROW_KEPT * size)
        is_raw = self._features is self._features.source
        if n_probes > n_rows / 2 or (searches and is_raw and n_rows <= MAX_SCANNED_ROWS):
            return self._source.top(request, wanted, wanted)
        self._source.count(request)
        scores = self._scores(kept, request)
        call = [request.round, searches]
        if call != self._last_call or np.count_nonzero(request.eligible[kept]) < size:
            if searches:
                probes, cursors = self._guided_probes(request, n_probes, scores)
            else:
                probes = np.random.default_rng(request.round).choice(n_rows, n_probes, False)
            probes = np.sort(probes[request.eligible[probes] & ~np.isin(probes, kept)])
            kept, scores = np.append(kept, probes), np.append(scores, self._scores(probes, request))
        is_open = request.eligible[kept]
        # A search remembers many rows, since the next find may lift any of them to the top.
        order = _core.top_q(scores[is_open], max(size, n_probes * searches))
        if len(order) < size:  # So few rows are eligible that probes miss them.
            return self._source.top(request, wanted, wanted)
        self._kept, self._cursors, self._last_call = kept[is_open][order], cursors, call
        return self._kept[:wanted]

    def _scores(self, ids: Ids, request: Request) -> NDArray[np.float32]:
        model = self._source.trainer.model
        # In runs, since features that are not held whole are copied for a whole call at once.
        parts = np.array_split(ids, len(ids) // self._features.block_rows() + 1) if len(ids) else []
        scores = [RowScanner(self._features, part).scores(model, request.score) for part in parts]
        return np.concatenate([np.empty(0, np.float32), *scores])

    def _guided_probes(
        self, request: Request, n_probes: int, kept_scores: NDArray[np.float32]
    ) -> tuple[Ids, NDArray[np.float64]]:
        """The rows to score next, and the cursors after them."""
        sizes, cursors = self._cells.sizes, self._cursors
        if cursors is None:  # New features should not lead to the same rows again.
            cursors = np.random.default_rng(request.round).random(len(sizes)) * sizes
        weights = sizes / (self._ranks(request, kept_scores) + _FLATNESS * len(sizes))
        moved = cursors + np.minimum(n_probes * weights / weights.sum(), sizes)
        starts = cursors.astype(np.int64)
        return self._cells.runs(starts, moved.astype(np.int64) - starts), moved

    def _ranks(self, request: Request, kept_scores: NDArray[np.float32]) -> NDArray[np.float64]:
        """A cell is as promising as its centre, or as the best of its rows on the shortlist."""
        centres = self._centres.scores(self._source.trainer.model, request.score)
        evidence = np.full(len(centres), np.inf, np.float32)
        np.minimum.at(evidence, self._cells.of_row[self._kept], kept_scores)
        by_centre = np.argsort(np.argsort(centres, kind="stable"))
        by_evidence = np.argsort(np.lexsort((centres, evidence)))
        return np.minimum(by_centre, by_evidence).astype(np.float64)

    def state(self) -> State:
        return {"kept": self._kept, "cursors": self._cursors, "last_call": self._last_call}

    def restore(self, state: State) -> None:
        self._kept, self._cursors = state["kept"], state["cursors"]
        self._last_call = list(state["last_call"])
