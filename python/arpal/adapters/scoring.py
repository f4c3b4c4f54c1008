"""Margins of whatever model a foreign loop holds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import svm
from sklearn.pipeline import Pipeline

from arpal.auto.estimator import AutoSVC
from arpal.auto.machine import top_two_gap
from arpal.classifiers.scores import class_scores
from arpal.kernels import KERNELS
from arpal.primitives import margins
from arpal.svc import SVC


def margins_of(model: Any, X: Any) -> NDArray[np.floating[Any]]:
    """An SVM's u from the core, also at the end of a pipeline. For any other fitted classifier,
    the gap between its two best classes."""
    while isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    if isinstance(model, AutoSVC) or (isinstance(model, SVC | svm.SVC) and model.kernel in KERNELS):
        return margins(model, X)
    return top_two_gap(class_scores(model, X))
