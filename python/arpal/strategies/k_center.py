"""Covering the pool: always ask for the row farthest from every labelled one."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arpal import _core
from arpal.checks import Ids, check_integer
from arpal.geometry import Floats, Geometry
from arpal.scan import Mask
from arpal.strategies.base import MAX_PICKS, Strategy
from arpal.strategies.round import Round

_HEAD_ROWS_PER_PICK = 16
_MAX_HEAD_ROWS = 512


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
        is_open, centres = round.eligible[ids], round.labelled.ids
        n = min(n, MAX_PICKS, int(np.count_nonzero(is_open)))
        size = min(_HEAD_ROWS_PER_PICK * n, _MAX_HEAD_ROWS)
        cover.farthest(centres, is_open, size + 1)
        # Picks and pending rows may never be labelled, so only a copy learns of them.
        cover, centres = cover.copy(), np.append(centres, round.pending[-MAX_PICKS:])
        picks: list[int] = []
        while len(picks) < n:
            if len(centres):
                head, distances = cover.farthest(centres, is_open, size + 1)
                more = head[_sure_picks(geometry, ids[head], distances, size, n - len(picks))]
            else:
                more = round.rng.choice(np.flatnonzero(is_open), 1)
            picks += more.tolist()
            is_open[more], centres = False, np.append(centres, ids[more])
        return ids[picks]

    def utility(self, round: Round, ids: Ids) -> Floats:
        return round.geometry.nearest(ids, round.labelled.ids)


class Cover:
    """Each sampled row's squared distance to the nearest of a growing set of centres.

    Distances only fall, so an old one is an upper bound, and is updated only when it matters.
    """

    def __init__(self, geometry: Geometry, ids: Ids) -> None:
        self._geometry = geometry
        self._ids = ids
        self._diagonal = geometry.diagonal(ids)
        self._forget()

    def copy(self) -> Cover:
        twin = copy.copy(self)
        twin._known = copy.deepcopy(self._known)
        return twin

    def distances(self, centres: Ids) -> Floats:
        self._take(centres)
        self._update(np.arange(len(self._ids)))
        return self._known.bounds.copy()

    def farthest(self, centres: Ids, is_open: Mask, size: int) -> tuple[Ids, Floats]:
        """The positions of up to `size` open rows, farthest first, and their distances."""
        self._take(centres)
        centres, bounds, n_seen = self._known
        rows, reach = np.flatnonzero(is_open), size
        while True:
            reach *= 2
            top = rows[_core.top_q(-bounds[rows], reach)]
            if (n_seen[top[:size]] == len(centres)).all():
                return top[:size], bounds[top[:size]]
            self._update(np.sort(top))

    def _forget(self) -> None:
        n_rows = len(self._ids)
        self._known = _Known(self._ids[:0], np.full(n_rows, np.inf), np.zeros(n_rows, np.int64))

    def _take(self, centres: Ids) -> None:
        if not np.isin(self._known.centres, centres).all():
            self._forget()
        old = self._known.centres
        self._known = self._known._replace(centres=np.append(old, centres[~np.isin(centres, old)]))

    def _update(self, rows: Ids) -> None:
        centres, bounds, n_seen = self._known
        rows = rows[n_seen[rows] < len(centres)]
        counts = n_seen[rows]
        for count in np.unique(counts):
            group = rows[counts == count]
            new = self._geometry.nearest(self._ids[group], centres[count:], self._diagonal[group])
            bounds[group] = np.minimum(bounds[group], new)
            n_seen[group] = len(centres)


class _Known(NamedTuple):
    centres: Ids
    bounds: Floats
    n_seen: Ids  # per row: how many of the centres its bound accounts for


def _sure_picks(geometry: Geometry, ids: Ids, distances: Floats, size: int, n: int) -> Ids:
    """The next greedy picks, at least one, as positions among the first `size` of `ids`.

    Those are the farthest rows, so one that still beats the row after them is the next.
    """
    bar = distances[size] if len(ids) > size else -1
    head = np.argsort(ids[:size])  # Ties go to the lowest id.
    distances, column = distances[head], geometry.distance_columns(ids[head], n)
    picks: list[int] = []
    while len(picks) < n:
        best = int(distances.argmax())
        # If even the best of the rest is at distance 0, every order is as good as another.
        if distances[best] < 0 or (picks and bar > 0 and distances[best] <= bar):
            break
        picks.append(best)
        np.minimum(distances, column(best), out=distances)
        distances[best] = -1
    return head[picks]
