"""The warm-started SVM that follows a learner's labels."""

from __future__ import annotations

import warnings
from typing import Any

from arpal import _core
from arpal.plan import Labelled, Setup, State
from arpal.portable import DUAL_FIELDS, fields_of, filled

#: Training time grows with the square of the labels, and past this it is hours.
MAX_LABELS = 250_000
_MIN_CACHE_BYTES = 2 << 20
_SVM_FIELDS = ("ids", "classes", "costs", "support_ids", "squared_norms")


class Trainer:
    """Solves the problems of one feature matrix and kernel. `share` of memory may hold kernel
    values among the labelled rows."""

    is_svm = True

    def __init__(self, setup: Setup, share: float = 0.5) -> None:
        self.setup = setup
        self.features = setup.features
        self.space = _core.Space.around(setup.kernel, setup.features.profile)
        resources = self.features.resources
        self._cache_bytes = int(share * resources.memory_bytes)
        options = _core.SolverOptions(
            setup.tol, setup.max_iter, self._cache_bytes, resources.n_threads
        )
        self._svm = _core.IncrementalSvm(self.space, options)
        self._model: _core.Model | None = None
        self._n_rows_held = 0

    @staticmethod
    def of(setup: Setup, share: float = 0.5) -> Trainer:
        """The trainer that `setup` asks for."""
        return (setup.trainer or Trainer)(setup, share)

    def fits(self, setup: Setup) -> bool:
        """Whether `setup` can be solved from here, or needs a trainer of its own."""
        return setup.features is self.features and _problem(setup) == _problem(self.setup)

    def update(self, labelled: Labelled, setup: Setup) -> None:
        if len(labelled.ids) > MAX_LABELS:
            raise ValueError(
                f"that makes {len(labelled.ids):,} labels, and an SVM learner takes at most "
                f"{MAX_LABELS:,}. Teach a sample of them, or use a model such as SGDClassifier."
            )
        labels = labelled.ids, labelled.codes, setup.costs
        missing = self._svm.missing(*labels)
        self._claim_memory(len(missing), len(labelled.classes))
        self.setup, self.labelled, self._model = setup, labelled, None
        self._svm.update_with(self.features.rows(missing), *labels)
        if not self._svm.converged:
            warn_not_converged()

    @property
    def model(self) -> _core.Model:
        if self._model is None:
            self._model = self._svm.model()
        return self._model

    @property
    def squared_norm(self) -> float:
        return self._svm.squared_norm

    @property
    def solver(self) -> _core.IncrementalSvm:
        """For calls that leave it as it is."""
        return self._svm

    def projector(self, model: _core.Model) -> Any:
        """What gives the `inner_product` of `model` with later ones."""
        return _core.ModelProjector(model)

    def state(self) -> State:
        saved = self._svm.state()
        return {**fields_of(saved, _SVM_FIELDS), "dual": fields_of(saved.dual, DUAL_FIELDS)}

    def restore(self, state: State) -> None:
        saved = filled(_core.SvmState(), state, _SVM_FIELDS)
        saved.dual = filled(_core.Dual(), state["dual"], DUAL_FIELDS)
        self._claim_memory(len(saved.ids), len(saved.dual.classes))
        self._svm.restore(self.features.rows(saved.ids), saved)

    def model_state(self, model: _core.Model) -> State:
        """An earlier model of this trainer, by the ids of its support vectors."""
        return {"support_ids": model.support_ids(), **fields_of(model.dual(), DUAL_FIELDS)}

    def restored_model(self, state: State) -> _core.Model:
        dual = filled(_core.Dual(), state, DUAL_FIELDS)
        return _core.Model(self.space, self.features.rows(state["support_ids"]), dual)

    def _claim_memory(self, n_new_rows: int, n_classes: int) -> None:
        # Claimed before it is allocated, so that caches make way first. A row is held raw, packed
        # and, during a scan, as a centre; the raw ones move when they outgrow their array.
        self._n_rows_held += n_new_rows
        n_rows = self._n_rows_held
        rows_bytes = n_rows * (5 * self.features.row_bytes + 48 * n_classes + 1000)
        resources = self.features.resources
        room = min(self._cache_bytes, resources.room_for(self) - rows_bytes)
        cache_bytes = max(room, min(self._cache_bytes, _MIN_CACHE_BYTES))
        self._svm.set_cache_bytes(cache_bytes)
        resources.claim(self, rows_bytes + min(cache_bytes, 6 * n_rows**2))


def warn_not_converged() -> None:
    from sklearn.exceptions import ConvergenceWarning

    warnings.warn(
        "The solver stopped before reaching its tolerance. "
        "Scale the features, lower C, or raise max_iter or tol.",
        ConvergenceWarning,
        stacklevel=3,
    )


def _problem(setup: Setup) -> tuple[Any, ...]:
    kernel = setup.kernel
    return kernel.type, kernel.gamma, kernel.coef0, kernel.degree, setup.tol, setup.max_iter
