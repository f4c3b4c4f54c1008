"""What an advisor's labels and models say about how far the work has come."""

from __future__ import annotations

import zlib
from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.advisor import Advisor
from arpal.audit import AuditReport, audit_report
from arpal.intake import Intake
from arpal.pool import Features
from arpal.refits import Refits
from arpal.scan import MARGIN, RowScanner
from arpal.stopping import rare_codes

_SAMPLE_ROWS = 2000


class Stage(NamedTuple):
    n_labels: int
    predicted: NDArray[np.int32]  # class codes, on a fixed sample of the pool


class RunProgress:
    """Answers the stopping rules. It changes nothing that a later query depends on.

    Earlier models are refitted on the first labels, with today's features and corrections. So
    nothing needs recording during the rounds, and a resumed run gives the same answers.
    """

    def __init__(self, advisor: Advisor, intake: Intake | None = None) -> None:
        self.advisor = advisor
        self._ledger = advisor.ledger
        self._intake = intake or Intake()
        self._trainer: object = None
        self._stages: dict[tuple[int, int], Stage] = {}

    @property
    def n_labelled(self) -> int:
        return self._ledger.n_labelled

    @property
    def n_unlabelled(self) -> int:
        return self._ledger.n_rows - self.n_labelled - len(self._ledger.skipped)

    def predict(self, X: Any) -> NDArray[Any] | None:
        if not len(self.advisor.sync().ids):
            return None
        return self.advisor.estimator().predict(self._intake.matrix(X))

    def smallest_margin(self) -> float | None:
        self.advisor.sync()
        model, features = self.advisor.trainer.model, self.advisor.trainer.features
        if not self.advisor.trainer.is_svm or len(model.classes) < 2:
            return None
        unlabelled = np.ones(features.n_rows, dtype=bool)
        unlabelled[self._ledger.unavailable()] = False
        unlabelled[self._ledger.pending] = True
        # One row inside the margin settles it, and a sample nearly always has one.
        for ids in (self._sample(features), None):
            nearest = RowScanner(features, ids).top(model, MARGIN, 1, unlabelled)
            smallest = RowScanner(features, nearest).scores(model)[0] if len(nearest) else np.inf
            if smallest < 0.9:
                break
        return float(smallest)

    def stages(self, n_models: int, gap: int) -> list[Stage]:
        """As `recent_predictions`, with the number of labels behind each model."""
        labelled = self.advisor.sync()
        trainer = self.advisor.trainer
        sizes = [len(labelled.ids)]
        for size in self._ledger.earlier_training_sizes():
            if len(sizes) == n_models:
                break
            if 0 < size <= sizes[-1] - gap:
                sizes.append(size)
        if not sizes[0]:
            return []
        known = self._stages if trainer is self._trainer else {}
        scanner, refits = RowScanner(trainer.features, self._sample(trainer.features)), None
        found = {}
        for size in sizes:
            key = size, zlib.crc32(labelled.codes[:size].data, zlib.crc32(labelled.ids[:size].data))
            if key not in known:
                if size == sizes[0]:
                    model = trainer.model
                else:
                    refits = refits or Refits(trainer)
                    model = refits.on(np.arange(size))
                winners = scanner.evaluate(model, _core.Output.winner)[:, 0].astype(np.intp)
                known[key] = Stage(size, np.array(model.classes, np.int32)[winners])
            found[key] = known[key]
        self._trainer, self._stages = trainer, dict(list(known.items())[-200:])
        return list(found.values())[::-1]

    def recent_predictions(self, n_models: int, gap: int) -> list[NDArray[Any]]:
        return [stage.predicted for stage in self.stages(n_models, gap)]

    def rare_classes(self) -> list[Hashable]:
        latest = self.recent_predictions(1, 1)
        classes = self._present_classes()
        return [classes[code] for code in rare_codes(latest[0], classes)] if latest else []

    def relevance(self) -> NDArray[np.bool_] | None:
        target = self.advisor.choices.target_class
        if target is None and set(self._ledger.class_counts()) <= {0, 1}:
            target = 1
        return None if target is None else self.answers_with(target)

    def answers_with(self, label: Hashable) -> NDArray[np.bool_]:
        """Whether each answer, in query order, was this class."""
        return self._ledger.answers_in_query_order()[1] == self._ledger.code(label)

    def audit_report(self, confidence: float = 0.95) -> AuditReport:
        ids, truth = self._ledger.audited()
        if not len(ids):
            raise ValueError(
                "no audit row has a label yet; draw some with audit(n), and teach them."
            )
        predicted = self.advisor.estimator().predict(self.advisor.pool.take(ids))
        codes = np.array([self._ledger.code(label) for label in predicted.tolist()])
        n_training, n_rows = self._ledger.sizes_at_draw(int(ids[0]))
        return replace(
            audit_report(truth, codes, self._present_classes(), confidence),
            n_unanswered=len(self._ledger.audit_ids) - len(ids),
            n_taught_since=max(0, len(self._ledger.training()[0]) - n_training),
            n_added_since=self._ledger.n_rows - n_rows,
        )

    def _present_classes(self) -> dict[Any, Hashable]:
        return {self._ledger.code(label): label for label in self._ledger.class_counts()}

    def _sample(self, features: Features) -> NDArray[np.int64]:
        return features.spread_ids(_SAMPLE_ROWS)
