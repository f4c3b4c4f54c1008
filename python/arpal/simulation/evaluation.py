"""Measuring a learner on test rows after every round."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.advisor import Advisor
from arpal.checks import check_choice
from arpal.matrices import Matrix
from arpal.pool import Features, Pool
from arpal.scan import RowScanner

Metric = Callable[[NDArray[Any], NDArray[Any]], float]


def _accuracy(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    return float(np.mean(truth == predicted))


def _balanced_accuracy(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    return float(np.mean([np.mean(predicted[truth == label] == label) for label in set(truth)]))


def _macro_f1(truth: NDArray[Any], predicted: NDArray[Any]) -> float:
    from sklearn.metrics import f1_score

    return float(f1_score(truth, predicted, average="macro", zero_division=0))


METRICS = {"accuracy": _accuracy, "balanced_accuracy": _balanced_accuracy, "f1_macro": _macro_f1}


def resolve_metric(metric: str | Metric) -> tuple[str, Metric]:
    if callable(metric):
        return getattr(metric, "__name__", "metric"), metric
    return metric, METRICS[check_choice("metric", metric, METRICS)]


class Predictor:
    """Predicts fixed rows with an advisor's latest model, keeping their kernel values."""

    def __init__(self, advisor: Advisor, X: Matrix) -> None:
        self._advisor = advisor
        self._X = X
        self._features: Features | None = None

    def __call__(self) -> NDArray[Any]:
        model, classes = self._advisor.sorted_model()
        setup = self._advisor.trainer.setup
        if setup.features is not self._features:
            self._features = setup.features
            rows = Pool(setup.features.transform(self._X), setup.features.resources)
            self._scanner = RowScanner(rows, share=0.2)
        if setup.votes:
            return classes[self._scanner.evaluate(model, _core.Output.winner)[:, 0].astype(np.intp)]
        return classes[self._scanner.evaluate(model, _core.Output.class_scores).argmax(axis=1)]
