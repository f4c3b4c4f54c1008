"""Measuring a learner after every round: on test rows, or by what it has found."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.advisor import Advisor
from arpal.auto.plan import AutoPlan
from arpal.checks import Ids, check_choice
from arpal.clustering import Points
from arpal.matrices import Matrix
from arpal.pool import Pool
from arpal.scan import RowScanner

Metric = Callable[[NDArray[Any], NDArray[Any]], float]
#: Follows one run: given the rows just taught, it returns the metric.
Gauge = Callable[[Ids], float]
RECALL = "recall"


def _accuracy(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    return float(np.mean(truth == predicted))


def _balanced_accuracy(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    return float(np.mean([np.mean(predicted[truth == label] == label) for label in set(truth)]))


def _macro_f1(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    from sklearn.metrics import f1_score

    return float(f1_score(truth, predicted, average="macro", zero_division=0))


METRICS = {"accuracy": _accuracy, "balanced_accuracy": _balanced_accuracy, "f1_macro": _macro_f1}


def metric_name(metric: str | Metric) -> str:
    if callable(metric):
        return getattr(metric, "__name__", "metric")
    return check_choice("metric", metric, [*METRICS, RECALL])


@dataclass(frozen=True)
class HeldOut:
    rows: Matrix
    labels: NDArray[Any]
    metric: str | Metric

    def gauge(self, advisor: Advisor) -> Gauge:
        predict = Predictor(advisor, self.rows)
        measure = self.metric if callable(self.metric) else METRICS[self.metric]
        return lambda _: measure(self.labels, predict())


class Recall:
    """The share of the pool's rows of the target class that have been labelled."""

    def __init__(self, labels: NDArray[Any], target: Hashable | None) -> None:
        rows = labels.tolist()
        if target is None and not set(rows) <= {-1, 0, 1}:
            raise ValueError('metric="recall" needs a target_class, or labels that are 1 and 0.')
        target = 1 if target is None else target
        self._is_target = np.array([label == target for label in rows])
        if not self._is_target.any():
            raise ValueError(f"no row of y has the target class {target!r}, so there is no recall.")

    def gauge(self, _: Advisor) -> Gauge:
        n_found, n_targets = 0, int(self._is_target.sum())

        def after(ids: Ids) -> float:
            nonlocal n_found
            n_found += int(self._is_target[ids].sum())
            return n_found / n_targets

        return after


class Predictor:
    """Predicts fixed rows with an advisor's latest model, keeping what the next call can reuse."""

    def __init__(self, advisor: Advisor, X: Matrix) -> None:
        self._advisor = advisor
        self._X = X
        self._scanner: RowScanner | None = None
        self._views: Points | None = None

    def __call__(self) -> NDArray[Any]:
        if isinstance(self._advisor.plan, AutoPlan):
            estimator = self._advisor.estimator()
            head = estimator._head
            if self._views is None:
                self._views = head.embedding.views.compact(self._X)
            return estimator.classes_[head.scores(self._X, self._views).argmax(axis=1)]
        model, classes = self._advisor.sorted_model()
        if self._advisor.trainer.features is not self._advisor.pool:
            return self._advisor.estimator().predict(self._X)
        if self._scanner is None:
            self._scanner = RowScanner(Pool(self._X, self._advisor.pool.resources), share=0.2)
        return classes[self._scanner.evaluate(model, _core.Output.winner)[:, 0].astype(np.intp)]
