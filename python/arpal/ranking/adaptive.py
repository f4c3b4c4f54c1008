"""The default ranking: a shortlist scored afresh each round, replaced when it goes stale."""

from __future__ import annotations

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import NDArray

from arpal.checks import Ids
from arpal.plan import State
from arpal.ranking import probing
from arpal.ranking.request import Request
from arpal.ranking.settings import Ranking
from arpal.ranking.source import Source
from arpal.scan import RowScanner

# With fewer labels than this the model moves faster and a row costs less, so the list is longer.
_SHORTLIST_ROWS, _AT_LABELS = 2000, 1200
_SHORTLIST_BATCHES = 20
_SAMPLE_ROWS = 256
# A sample can miss a change to a small region, so growth of the labels also forces a re-rank.
_MAX_LABEL_GROWTH = 1.5
# Root mean square change of the sample's scores, as a share of their spread.
_MAX_DRIFT = 0.6
# The sample is scored whenever the labels have grown this much.
_CHECK_GROWTH = 1.04
# If the margins of the shortlist's best rows lie further apart, rows on the boundary are scarce,
# as around a rare class. Then any row of the pool may be better, and the shortlist will not do.
_HEAD_ROWS, _MAX_GAP = 10, 0.005


@dataclass
class _Kept:
    ids: Ids
    classes: list[int]
    n_labelled: int
    n_labelled_at_check: int
    sample_scores: NDArray[np.float32]


class Adaptive:
    def __init__(self, source: Source, ranking: Ranking) -> None:
        self._source = source
        self._features = source.trainer.features
        self._share = 0.15 if ranking.cache else 0.0
        sample_ids = self._features.spread_ids(_SAMPLE_ROWS)
        self._sample = RowScanner(self._features, sample_ids, self._share / 3)
        self._kept: _Kept | None = None
        # Probes would bring many rows from a cluster's workers, whose full scans are fast anyway.
        pool = self._features.source
        is_huge = pool.n_rows > probing.MIN_PROBED_ROWS and not pool.is_remote
        self._probing = probing.Probing(source, ranking) if is_huge else None

    def shortlist(self, request: Request) -> Ids:
        size = request.size + max(self._length(), _SHORTLIST_BATCHES * request.batch_size)
        if self._features.n_rows <= 4 * size:
            return self._source.top(request, request.size, request.size)
        # One find can lift a few rows from anywhere in the pool to the top, so hunts keep no list.
        if request.score.is_hunt:
            return self._searched(request, size)
        model = self._source.trainer.model
        if self._kept is None or self._is_stale(self._kept, request):
            if self._probing:
                ids = np.sort(self._probing.top(request, size, searches=False))
            else:
                ids = self._source.top_set(request, size)
            n_labelled = len(self._source.trainer.labelled.ids)
            sample_scores = self._sample.scores(model, request.score)
            self._keep(_Kept(ids, model.classes, n_labelled, n_labelled, sample_scores))
        ids, scores = self._scanner.scored_top(model, request.score, request.size, request.eligible)
        head = scores[:_HEAD_ROWS]
        if request.score.kind == "margin" and head.max(initial=0) > _MAX_GAP * (len(head) + 2):
            return self._searched(request, size)
        return ids

    def _length(self) -> int:
        rows = _SHORTLIST_ROWS * _AT_LABELS // max(1, len(self._source.trainer.labelled.ids))
        longest = min(max(self._features.n_rows // 8, _SHORTLIST_ROWS), 3 * _SHORTLIST_ROWS)
        return min(max(rows, _SHORTLIST_ROWS * 3 // 4), longest)

    def _searched(self, request: Request, size: int) -> Ids:
        if self._probing:
            return self._probing.top(request, size, searches=True)
        return self._source.top(request, request.size, request.size)

    def _is_stale(self, kept: _Kept, request: Request) -> bool:
        trainer = self._source.trainer
        n_left, n_labelled = np.count_nonzero(request.eligible[kept.ids]), len(trainer.labelled.ids)
        if (
            n_left < max(request.size, len(kept.ids) // 2)
            or kept.classes != trainer.model.classes
            or n_labelled > _MAX_LABEL_GROWTH * kept.n_labelled
        ):
            return True
        if n_labelled < _CHECK_GROWTH * kept.n_labelled_at_check:
            return False
        scores = self._sample.scores(trainer.model, request.score)
        if np.sqrt(np.mean(np.square(scores - kept.sample_scores))) > _MAX_DRIFT * scores.std():
            return True
        kept.n_labelled_at_check = n_labelled
        return False

    def _keep(self, kept: _Kept) -> None:
        self._scanner = RowScanner(self._features, kept.ids, self._share)
        self._kept = kept

    def labels_revised(self) -> None:
        self._kept = None

    def state(self) -> State:
        return {
            "kept": self._kept and asdict(self._kept),
            "probing": self._probing and self._probing.state(),
        }

    def restore(self, state: State) -> None:
        if state["kept"]:
            self._keep(_Kept(**state["kept"]))
        if self._probing and state["probing"]:
            self._probing.restore(state["probing"])
