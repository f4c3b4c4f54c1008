"""Covering the pool: always ask for the row farthest from every labelled one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from arpal import _core
from arpal.checks import Ids, check_integer
from arpal.geometry import Floats, Geometry
from arpal.strategies.base import MAX_PICKS, Strategy
from arpal.strategies.round import Round

_HEAD_ROWS = 512


@dataclass
class KCenter(Strategy):
    """Greedy k-centre in kernel space (Sener and Savarese 2018), on `sample` rows of the pool.

    It needs no model. Pending rows count as covered.
    """

    name = "k_center"
    sample: int = 50_000

    def __post_init__(self) -> None:
        self.sample = check_integer("sample", self.sample, 1)

    def select(self, round: Round, n: int) -> Ids:
        geometry, ids = round.geometry, round.sample(self.sample)
        cover = round.kept(("cover", self.sample), lambda: Cover(geometry, ids))
        distances = np.where(round.eligible[ids], cover.distances(round.labelled.ids), -1)
        n = min(n, MAX_PICKS, int(np.count_nonzero(distances >= 0)))
        picks: list[int] = []
        new = round.pending[-MAX_PICKS:]
        if n and not len(new) and not len(round.labelled.ids):
            picks.append(round.rng.choice(np.flatnonzero(distances >= 0)))
            distances[picks], new = -1, ids[picks]
        while len(picks) < n:
            np.minimum(distances, geometry.nearest(ids, new, cover.diagonal), out=distances)
            more = _farthest(geometry, ids, distances, n - len(picks))
            picks += more
            distances[more], new = -1, ids[more]
        return ids[picks]

    def utility(self, round: Round, ids: Ids) -> Floats:
        return round.geometry.nearest(ids, round.labelled.ids)


class Cover:
    """Each sampled row's squared distance to the labelled rows, updated as they grow."""

    def __init__(self, geometry: Geometry, ids: Ids) -> None:
        self._geometry = geometry
        self._ids = ids
        self.diagonal = geometry.diagonal(ids)
        self._known = np.empty(0, np.int64), np.full(len(ids), np.inf)

    def distances(self, labelled: Ids) -> Floats:
        centres, distances = self._known
        if not np.isin(centres, labelled).all():
            centres, distances = centres[:0], np.full_like(distances, np.inf)
        new = labelled[~np.isin(labelled, centres)]
        distances = np.minimum(distances, self._geometry.nearest(self._ids, new, self.diagonal))
        self._known = labelled.copy(), distances
        return distances


def _farthest(geometry: Geometry, ids: Ids, distances: Floats, n: int) -> list[int]:
    """The next greedy picks, at least one, that need no pass over all rows.

    Distances only fall, so a row among the farthest that still beats all the rest is the next.
    """
    order = _core.top_q(-distances, _HEAD_ROWS + 1)
    bar = distances[order[-1]] if len(order) > _HEAD_ROWS else -1
    head = np.sort(order[:_HEAD_ROWS])
    distances, column = distances[head], geometry.distance_columns(ids[head], n)
    picks: list[int] = []
    while len(picks) < n:
        best = int(distances.argmax())
        # If even the best of the rest is at distance 0, every order is as good as another.
        if distances[best] < 0 or (picks and bar > 0 and distances[best] <= bar):
            break
        picks.append(head[best])
        np.minimum(distances, column(best), out=distances)
        distances[best] = -1
    return picks
