"""An SVC on the leading principal components (after Su et al. 2001)."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from arpal import _core
from arpal.blas import one_blas_thread
from arpal.checks import Ids, check_choice, check_integer, check_number
from arpal.matrices import Matrix
from arpal.plan import Labelled, Setup, State
from arpal.pool import Features, MappedFeatures, Pool, Transform
from arpal.resources import thread_count
from arpal.subspace import Subspace, principal_subspace
from arpal.svc import SVC
from arpal.transformed import TransformedSVC

_SAMPLE_ROWS = 10_000
_MIN_POSITIVES = 5


class PCASubspace(TransformedSVC):
    """A model that projects rows on their principal components before its SVC sees them.

    Parameters
    ----------
    model : arpal.SVC, optional
        By default `SVC(C=10)`. A rule for `gamma` is applied to the projected rows.
    variance : float
        Keep the fewest components that hold more than this share of the variance,
    max_components : int
        and no more than these.
    fit_on : {"pool", "positives"}
        Up to 10,000 rows of the pool, once; or the rows labelled `target_class`, whenever they
        change and as soon as there are five. Their subspace gets one more column: the distance
        to it.
    target_class : label, optional
        By default the learner's, or else True or 1.
    """

    def __init__(
        self,
        model: SVC | None = None,
        *,
        variance: float = 0.95,
        max_components: int = 256,
        fit_on: str = "pool",
        target_class: Hashable | None = None,
    ) -> None:
        self.model = model
        self.variance = variance
        self.max_components = max_components
        self.fit_on = fit_on
        self.target_class = target_class

    def plan(self, pool: Pool, seed: int, learned: State | None = None) -> SubspacePlan:
        """This model inside a learner."""
        return SubspacePlan(self, pool, learned)

    def _learn_transform(self, X: Matrix, y: NDArray[Any]) -> Transform:
        positives = np.flatnonzero(y == (1 if self.target_class is None else self.target_class))
        n_threads = thread_count(self._new_svc().n_threads)
        if self.fit_on == "positives" and len(positives) >= _MIN_POSITIVES:
            return WithResidual(self._subspace(X[positives[-_SAMPLE_ROWS:]], n_threads))
        sample = np.random.default_rng(0).permutation(len(y))[:_SAMPLE_ROWS]
        return self._subspace(X[np.sort(sample)], n_threads)

    def _subspace(self, rows: Matrix, n_threads: int) -> Subspace:
        check_choice("fit_on", self.fit_on, ("pool", "positives"))
        share = check_number("variance", self.variance, above=0, at_most=1)
        most = check_integer("max_components", self.max_components, 1)
        with one_blas_thread():
            return principal_subspace(rows, most, n_threads, share)


@dataclass(frozen=True)
class WithResidual:
    """A subspace's coordinates, followed by the distance to it."""

    subspace: Subspace

    def __call__(self, X: Matrix) -> NDArray[np.float32]:
        coordinates, mean = self.subspace(X), self.subspace.mean
        if isinstance(X, np.ndarray):
            total = np.square(np.ascontiguousarray(X) - mean).sum(axis=1)
        else:
            total = (
                X.astype(np.float64).power(2).sum(axis=1) - 2 * (X @ mean) + np.square(mean).sum()
            )
        squared = total - np.square(coordinates, dtype=np.float64).sum(axis=1)
        return np.column_stack([coordinates, np.sqrt(squared.clip(min=0)).astype(np.float32)])


class SubspacePlan:
    """The SVC's own plan, over whichever projection the labels call for."""

    n_cold_labels = 0

    def __init__(self, model: PCASubspace, pool: Pool, learned: State | None) -> None:
        self._model, self._pool = model, pool
        n_threads = pool.resources.n_threads
        if learned is None:
            self._of_pool = model._subspace(pool.take(pool.spread_ids(_SAMPLE_ROWS)), n_threads)
        else:
            self._of_pool = Subspace.from_state(learned, n_threads)
        self.neutral: Features = MappedFeatures(pool, self._of_pool)
        self._use(np.empty(0, np.int64))

    def revise(self, labelled: Labelled) -> Setup:
        if not np.array_equal(positives := self._positives_in(labelled), self._positives):
            self._use(positives)
        return self._plan.revise(labelled)

    def estimator(self, model: _core.Model, classes: NDArray[Any], labelled: Labelled) -> Any:
        svc = self._plan.estimator(model, classes, labelled)
        return clone(self._model).adopt(self._transform, svc, self._pool.matrix.shape[1])

    def judge(self) -> None:
        return None

    def learned(self) -> State:
        return self._of_pool.state()

    def state(self) -> State:
        return {"positives": self._positives}

    def restore(self, state: State) -> None:
        self._use(state["positives"])

    def _positives_in(self, labelled: Labelled) -> Ids:
        label, code = self._model.target_class, labelled.target
        if label is not None or code is None:
            label = 1 if label is None else label
            code = labelled.classes.index(label) if label in labelled.classes else None
        positives = labelled.ids[labelled.codes == code][-_SAMPLE_ROWS:]
        is_enough = self._model.fit_on == "positives" and len(positives) >= _MIN_POSITIVES
        return positives if is_enough else positives[:0]

    def _use(self, positives: Ids) -> None:
        transform: Transform = self._of_pool
        features, n_threads = self.neutral, self._pool.resources.n_threads
        if len(positives):
            transform = WithResidual(self._model._subspace(self._pool.take(positives), n_threads))
            features = MappedFeatures(self._pool, transform)
        plan = self._model._new_svc().plan(features, 0)
        self._positives, self._transform, self._plan = positives, transform, plan
