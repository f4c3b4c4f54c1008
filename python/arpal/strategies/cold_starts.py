"""Picking rows before there is a model to ask."""

from __future__ import annotations

import numpy as np

from arpal.checks import Ids
from arpal.clustering import k_means, nearest, points_of
from arpal.plan import State
from arpal.strategies.base import Strategy
from arpal.strategies.k_center import KCenter
from arpal.strategies.round import Round

_SAMPLE_ROWS = 10_000
_MAX_CENTRES = 2000


class Precluster(Strategy):
    """The row nearest each k-means centre, largest cluster first (after Engelbrecht and Brits
    2002). When those run out the centres double, and clusters that hold a label are passed over."""

    name = "precluster"

    def __init__(self) -> None:
        self._queue: Ids = np.empty(0, np.int64)
        self._n_centres = 0

    def continues(self, round: Round) -> bool:
        return len(round.labelled.ids) + round.batch_size // 2 < self._n_wanted(round)

    def select(self, round: Round, n: int) -> Ids:
        most = min(_MAX_CENTRES, len(round.eligible))
        while np.count_nonzero(round.eligible[self._queue]) < n and self._n_centres < most:
            n_centres = min(most, max(n, 10, self._n_wanted(round), 2 * self._n_centres))
            queue = np.append(self._queue, self._representatives(round, n_centres))
            self._queue, self._n_centres = queue, n_centres
        return self._queue[round.eligible[self._queue]][:n]

    def state(self) -> State:
        return {"queue": self._queue, "n_centres": self._n_centres}

    def restore(self, state: State) -> None:
        self._queue, self._n_centres = state["queue"], state["n_centres"]

    def _n_wanted(self, round: Round) -> int:
        return 0 if round.labelled.is_hunt else round.plan.n_cold_labels

    def _representatives(self, round: Round, n_centres: int) -> Ids:
        taken = np.concatenate([round.labelled.ids[-_SAMPLE_ROWS:], round.pending, self._queue])
        ids = np.union1d(round.sample(_SAMPLE_ROWS), taken[-_SAMPLE_ROWS:])
        points, n_threads = points_of(round.plan.neutral, ids), round.pool.resources.n_threads
        centres = k_means(points, n_centres, round.rng, n_threads)
        cells, distances = nearest(points, centres, 1, n_threads)
        cells, distances = cells[:, 0], distances[:, 0]
        free = np.flatnonzero(round.eligible[ids] & ~np.isin(cells, cells[np.isin(ids, taken)]))
        free = free[np.argsort(distances[free], kind="stable")]
        open_cells, firsts = np.unique(cells[free], return_index=True)
        return ids[free[firsts]][np.argsort(-np.bincount(cells)[open_cells], kind="stable")]


class TwoStage(Strategy):
    """Draws rows near the known positives, ever nearer, for three rounds after two classes are
    known (after Cord et al. 2007). Without a positive it covers the pool, as `k_center` does."""

    name = "two_stage"

    def __init__(self) -> None:
        self._n_warm_rounds = 0

    def continues(self, round: Round) -> bool:
        return self._n_warm_rounds < 3

    def select(self, round: Round, n: int) -> Ids:
        labelled, cooling = round.labelled, 2.0**self._n_warm_rounds
        self._n_warm_rounds += len(round.trainer.model.classes) > 1
        if round.target is None:
            return KCenter(_SAMPLE_ROWS).select(round, n)
        ids = round.sample(_SAMPLE_ROWS)
        ids = ids[round.eligible[ids]]
        distances = round.geometry.nearest(ids, labelled.ids[labelled.codes == round.target])
        temperature = np.median(distances[distances > 0]) / cooling if distances.any() else 1.0
        # Sorting log weights plus Gumbel noise is drawing by weight without replacement.
        return ids[np.argsort(distances / temperature - round.rng.gumbel(size=len(ids)))[:n]]

    def state(self) -> State:
        return {"n_warm_rounds": self._n_warm_rounds}

    def restore(self, state: State) -> None:
        self._n_warm_rounds = state["n_warm_rounds"]
