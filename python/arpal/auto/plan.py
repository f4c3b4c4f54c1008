"""AutoSVC inside a learner: when it tunes, and what the learner's SVM is given."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arpal import _core, calibration
from arpal.auto import machine
from arpal.auto.columns import SparseScaling
from arpal.auto.embedding import Embedding, joined
from arpal.auto.heads import LeastSquaresHead, PairwiseHead
from arpal.auto.tuning import Prior
from arpal.auto.views import Graph, Views, learn_views
from arpal.blas import one_blas_thread
from arpal.checks import Ids
from arpal.geometry import Floats
from arpal.kernels import resolve_gamma
from arpal.plan import Labelled, Setup, State
from arpal.pool import Features, MappedFeatures, Pool
from arpal.ranking.probing import MIN_PROBED_ROWS
from arpal.trainer import Trainer

if TYPE_CHECKING:
    from arpal.auto.estimator import AutoSVC

_C = 10.0
_COLD_LABELS = 50
_FIRST_TUNING = 50
_TUNING_ROWS = 500, 1200
_MAX_LEAST_SQUARES_ROWS = 3000
# Scanning wide columns is dear, so the search for rows does without unless they hold this share of
# the weight. Once labels are many, the searching SVM is about to predict too, and a lower one does.
_MIN_WIDE_SHARES = 0.8, 0.25
_MANY_LABELS = _MAX_LEAST_SQUARES_ROWS // 2


class _Hunt(NamedTuple):
    views: dict[str, float]
    gamma: float
    C: float


# The last positives are the odd ones, and which kernel reaches them cannot be told beforehand.
# So a nearly linear SVM and local ones take turns.
_NARROW_HUNTS = [_Hunt({"columns": 1, "ranks": 1}, gamma, 1.0) for gamma in (0.1, 4.0)]
_SPARSE_HUNTS = [
    _Hunt({"columns": 1}, 0.1, 0.5),
    _Hunt({"columns": 1, "smoothed": 0.4, "reduced": 0.2}, 0.5, 1.0),
]
# Sparse rows are all about equally far apart, so only dense ones gain from a narrower kernel.
_DENSE_HUNTS = [*_SPARSE_HUNTS, _Hunt({"columns": 1, "smoothed": 0.5, "reduced": 0.5}, 1.0, 1.0)]


class AutoPlan:
    def __init__(self, model: AutoSVC, pool: Pool, seed: int, learned: State | None) -> None:
        self._model, self._pool, self._seed = model, pool, seed
        n_threads = pool.resources.n_threads
        if learned is None:
            with one_blas_thread():
                self._views, self._graph = learn_views(pool, seed)
        else:
            self._views = Views.restored(learned["views"], n_threads)
            self._graph = Graph(**learned["graph"])
        pool.resources.claim(self, self._views.n_bytes)
        n_bytes = 4 * sum(self._views.widths.values()) * pool.n_rows
        # A huge pool is only probed, so its rows get their views when they are first read.
        is_scanned = pool.n_rows <= MIN_PROBED_ROWS and not pool.is_remote
        fits = is_scanned and n_bytes <= pool.resources.spare_bytes // 3
        matrix = self._views.compact_pool(pool, self._graph) if fits else None
        #: The views before any label has weighed them.
        self.neutral: Features = MappedFeatures(pool, self._views.compact, matrix)
        self.n_cold_labels = min(_COLD_LABELS, pool.n_rows // 10)
        self._prior = Prior(self._views)
        self._tuned = self._untuned()
        self._searches: dict[Any, Features] = {}

    def revise(self, labelled: Labelled) -> Setup:
        # The least-squares SVM holds about three square matrices of doubles at a time.
        n_solved = min(len(labelled.ids), _MAX_LEAST_SQUARES_ROWS)
        self._pool.resources.claim(self, self._views.n_bytes + 24 * n_solved**2)
        if not labelled.is_hunt:
            self._tuned = self._retuned(labelled)
            return _even_setup(self._tuned_features(), labelled)
        hunts = _DENSE_HUNTS if self._views.is_wide else _NARROW_HUNTS
        if isinstance(self._views.scaling, SparseScaling):
            hunts = _SPARSE_HUNTS
        # A turn lasts ten labels at first, and a twentieth of all labels in the end.
        hunt = hunts[round(20 * np.log1p(len(labelled.ids) / 200)) % len(hunts)]
        return _setup(self._hunt_features(hunt.views), hunt.gamma, hunt.C * _balance(labelled))

    def estimator(self, model: _core.Model, classes: NDArray[Any], labelled: Labelled) -> AutoSVC:
        # A hunt's picks need no tuning, so it waits until predictions are wanted.
        tuned = self._retuned(labelled)
        tuning = self._prior.tuning(tuned["point"])
        head: LeastSquaresHead | PairwiseHead
        if len(labelled.ids) <= _MAX_LEAST_SQUARES_ROWS:
            embedding = Embedding(self._views, tuning.compact, tuning.wide)
            kernel = machine.Kernel(tuning.linear, tuning.ridge, self._views.n_threads)
            rows = embedding.parts(self._pool.take(labelled.ids), self.neutral.take(labelled.ids))
            order = np.argsort(model.classes)
            columns = order[np.searchsorted(model.classes, labelled.codes, sorter=order)]
            head = LeastSquaresHead.fit(embedding, kernel, rows, columns)
        else:
            head = self._pairwise_head(tuned, model, classes, labelled)
        return self._model.fitted_copy(head, tuning, classes)

    def judge(self) -> machine.Kernel:
        """The least-squares SVM's kernel on the features of the last setup that was no hunt."""
        tuning = self._prior.tuning(self._tuned["point"])
        # What a view that is left out would have explained counts as noise.
        unseen = tuning.wide - self._search_embedding(self._tuned).wide_weight
        ridge = tuning.ridge + unseen * (tuning.linear + 1) / 2
        return machine.Kernel(tuning.linear, ridge, self._views.n_threads)

    def learned(self) -> State:
        return {"views": self._views.state(), "graph": asdict(self._graph)}

    def state(self) -> State:
        return self._tuned

    def restore(self, state: State) -> None:
        self._tuned = state

    def _untuned(self) -> State:
        none = np.empty(0, np.int64)
        return {"point": self._prior.origin(), "n_labelled": 0, "ids": none, "codes": none}

    def _retuned(self, labelled: Labelled) -> State:
        """Anew once the labels have doubled, or a tenth of those it used were changed."""
        tuned, n = self._tuned, len(labelled.ids)
        _, then, now = np.intersect1d(tuned["ids"], labelled.ids, True, return_indices=True)
        if np.count_nonzero(tuned["codes"][then] == labelled.codes[now]) < 0.9 * len(tuned["ids"]):
            tuned = self._untuned()
        if n < max(_FIRST_TUNING, 2 * tuned["n_labelled"]) or np.ptp(labelled.codes) == 0:
            return tuned
        size = min(n, int(np.clip(n // 4, *_TUNING_ROWS)))
        chosen = _rare_classes_first(labelled.codes, np.random.default_rng([self._seed, n]))[:size]
        ids, codes = labelled.ids[chosen], labelled.codes[chosen]
        with one_blas_thread():
            point = self._prior.tune(
                tuned["point"], self.neutral.take(ids), self._wide_products(ids), codes
            )
        return {"point": point, "n_labelled": n, "ids": ids, "codes": codes}

    def _wide_products(self, ids: Ids) -> NDArray[np.float32] | None:
        if not self._views.is_wide:
            return None
        rows = [self._views.scaling(self._pool.take(ids))]
        return machine.inner_products(rows, rows, self._views.n_threads)

    def _search_embedding(self, tuned: State) -> Embedding:
        tuning = self._prior.tuning(tuned["point"])
        share = _MIN_WIDE_SHARES[tuned["n_labelled"] >= _MANY_LABELS]
        is_needed = tuning.wide > share * sum(tuning.views.values())
        return Embedding(self._views, tuning.compact, tuning.wide if is_needed else 0.0)

    def _tuned_features(self) -> Features:
        key = self._tuned["point"].tobytes(), self._tuned["n_labelled"]
        if key not in self._searches:
            embedding = self._search_embedding(self._tuned)
            self._searches = {key: self._features(embedding)}
        return self._searches[key]

    def _hunt_features(self, weights: dict[str, float]) -> Features:
        views, key = self._views, tuple(weights.items())
        if key not in self._searches:
            compact = np.repeat(
                [weights.get(v, 0.0) for v in views.widths], [*views.widths.values()]
            )
            embedding = Embedding(views, compact, weights["columns"] if views.is_wide else 0.0)
            self._searches[key] = self._features(embedding)
        return self._searches[key]

    def _features(self, embedding: Embedding) -> Features:
        pool, compact = self._pool, self.neutral.matrix
        if not embedding.wide_weight:
            return MappedFeatures(self.neutral, embedding.weighted)
        n_bytes = pool.n_rows * (pool.row_bytes + 2 * self.neutral.row_bytes)
        if compact is None or pool.is_remote or n_bytes > pool.resources.spare_bytes // 8:
            return MappedFeatures(pool, embedding)
        return MappedFeatures(pool, embedding, joined(embedding.parts(pool.matrix, compact)))

    def _pairwise_head(
        self, tuned: State, model: _core.Model, classes: NDArray[Any], labelled: Labelled
    ) -> PairwiseHead:
        embedding = self._search_embedding(tuned)
        features = self._features(embedding) if labelled.is_hunt else self._tuned_features()
        setup = _even_setup(features, labelled)
        if labelled.is_hunt:
            trainer = Trainer(setup, share=0.1)
            trainer.update(labelled, setup)
            model = trainer.model.reordered(model.classes)
        support, gamma = model.support_ids(), setup.kernel.gamma
        from arpal.svc import SVC  # late, so that picking rows never imports scikit-learn

        svc = SVC(C=_C, gamma=gamma, n_threads=self._views.n_threads)
        svc.adopt(model, classes, support, features.take(support), gamma)
        return PairwiseHead(embedding, svc, calibration.svm_sharpness(setup, labelled))


def _even_setup(features: Features, labelled: Labelled) -> Setup:
    """For finding the boundary, with rare classes met halfway."""
    gamma = resolve_gamma("variance", features.profile)
    return _setup(features, gamma, _C * np.sqrt(_balance(labelled)))


def _setup(features: Features, gamma: float, costs: Floats) -> Setup:
    return Setup(features, _core.Kernel(_core.KernelType.rbf, gamma), costs)


def _balance(labelled: Labelled) -> Floats:
    """Per row, the weight that gives every class the same total."""
    counts = np.bincount(labelled.codes)
    return len(labelled.codes) / max(1, int(np.count_nonzero(counts))) / counts[labelled.codes]


def _rare_classes_first(codes: NDArray[np.int32], rng: np.random.Generator) -> Ids:
    """A random order in which any head holds some rows of every class."""
    shuffled = rng.permutation(len(codes))
    by_class = np.argsort(codes[shuffled], kind="stable")
    ranks = np.empty(len(codes), np.intp)
    ordered = codes[shuffled][by_class]
    ranks[by_class] = np.arange(len(codes)) - np.searchsorted(ordered, ordered)
    return shuffled[np.argsort(ranks >= 10, kind="stable")]
