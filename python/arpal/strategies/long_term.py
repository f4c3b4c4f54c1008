"""A cold start that remembers how earlier searches of the same pool were answered."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arpal.checks import Ids
from arpal.geometry import Floats
from arpal.plan import State
from arpal.pool import Pool
from arpal.strategies.base import Strategy
from arpal.strategies.cold_starts import Precluster
from arpal.strategies.round import Round


@dataclass
class LongTerm(Strategy):
    """Asks about the rows that like-minded earlier runs found positive, or negative if those are
    what is missing (after Yin et al. 2005). Old labels only suggest rows; none is trained on.

    `history` lists earlier learners on this pool, oldest first. Only their labels are kept.
    When it has nothing to suggest, this is `precluster`.
    """

    name = "long_term"
    history: Sequence[Any] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.history, list | tuple):
            raise TypeError(
                f"history must be a list of earlier learners, got {self.history!r:.60}."
            )
        self.history = tuple(it if isinstance(it, Mapping) else _summary(it) for it in self.history)
        self._precluster = Precluster()

    def check(self, pool: Pool) -> None:
        for number, run in enumerate(self.history):
            if run["fingerprint"] != _fingerprint(pool, run["n_rows"]):
                raise ValueError(f"learner {number} of history was made on another pool.")

    def continues(self, round: Round) -> bool:
        return self._precluster.continues(round)

    def select(self, round: Round, n: int) -> Ids:
        ids = np.empty(0, np.int64)
        if self.history and len(round.trainer.model.classes) < 2:
            ids = self._suggestions(round)
        if len(ids := ids[round.eligible[ids]][:n]) < n:
            rest = self._precluster.select(round, n)
            ids = np.append(ids, rest[~np.isin(rest, ids)])
        return ids[:n]

    def state(self) -> State:
        return self._precluster.state()

    def restore(self, state: State) -> None:
        self._precluster.restore(state)

    def _suggestions(self, round: Round) -> Ids:
        searches = [
            (np.array(run["ids"], np.int64), np.where(np.equal(run["codes"], code), 1.0, -1.0))
            for run in self.history
            for code in run["positive_codes"]
        ]
        if not searches:
            return np.empty(0, np.int64)
        sign = -1 if round.target is None and _has_target(round) else 1
        weighted = [_weight(round, ids, sign * votes) * votes for ids, votes in searches]
        rows, places = np.unique(np.concatenate([ids for ids, _ in searches]), return_inverse=True)
        promise = -sign * np.bincount(places, np.concatenate(weighted))
        if promise.any():
            return rows[np.argsort(-promise, kind="stable")[: np.count_nonzero(promise > 0)]]
        positives = [ids[votes > 0] for ids, votes in reversed(searches)]
        turns = np.concatenate([np.arange(len(ids)) for ids in positives])
        cycled = np.concatenate(positives)[np.argsort(turns, kind="stable")]
        return cycled[np.sort(np.unique(cycled, return_index=True)[1])]


def _weight(round: Round, ids: Ids, agreements: Floats) -> float:
    shared = agreements[np.isin(ids, round.labelled.ids)]
    return max(0, shared.sum()) / (1 + len(shared))


def _has_target(round: Round) -> bool:
    return round.target_class is not None or set(round.labelled.classes) <= {-1, 0, 1}


def _summary(learner: Any) -> dict[str, Any]:
    """As JSON values. A run without a target class is one search per class."""
    if not hasattr(learner, "_advisor"):
        raise TypeError(f"history must hold earlier learners, got {learner!r:.60}.")
    round = learner._advisor.outlook()
    ids, codes = round.labelled.ids, round.labelled.codes
    positives = np.unique(codes).tolist()
    if _has_target(round):
        positives = [-1 if round.target is None else round.target]
    return {
        "n_rows": round.pool.n_rows,
        "fingerprint": _fingerprint(round.pool, round.pool.n_rows),
        "ids": ids.tolist(),
        "codes": codes.tolist(),
        "positive_codes": positives,
    }


def _fingerprint(pool: Pool, n_rows: int) -> str:
    """Of the first rows, so that a pool may have grown since."""
    return hashlib.sha256(pool.hashes[:n_rows].astype("<u8").tobytes()).hexdigest()
