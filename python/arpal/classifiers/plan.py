"""A classifier bound to a pool."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from arpal.classifiers.trainer import ClassifierTrainer, plain_labels
from arpal.kernels import make_kernel, resolve_gamma
from arpal.plan import Labelled, Setup, State
from arpal.pool import Features, Pool


class ClassifierPlan:
    """The pool's own features. The kernel only measures distances, for strategies that spread
    their picks."""

    n_cold_labels = 0

    def __init__(self, classifier: Any, pool: Pool, seed: int) -> None:
        # A resumed learner fits again, and must get the same model.
        seeds = {
            name: seed % 2**32
            for name, value in classifier.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        }
        self._trainer = partial(ClassifierTrainer, clone(classifier).set_params(**seeds))
        self._kernel = make_kernel("rbf", resolve_gamma("variance", pool.profile))
        self.neutral: Features = pool

    def revise(self, labelled: Labelled) -> Setup:
        return Setup(self.neutral, self._kernel, np.ones(len(labelled.ids)), trainer=self._trainer)

    def estimator(self, model: Any, classes: NDArray[Any], labelled: Labelled) -> Any:
        if model.failure:
            raise NotFittedError(f"there is no model yet. {model.failure}")
        if plain_labels(classes.tolist()) is not None:
            return model.estimator
        relabelled = Relabelled(model.estimator)
        relabelled.classes_ = classes[np.argsort(model.classes)]
        return relabelled

    def judge(self) -> None:
        return None

    def learned(self) -> State:
        return {}

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        pass


class Relabelled(ClassifierMixin, BaseEstimator):
    """A classifier fitted on codes, for labels that scikit-learn refuses, such as tuples."""

    classes_: NDArray[Any]

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def predict(self, X: Any) -> NDArray[Any]:
        return self.classes_[np.searchsorted(self.estimator.classes_, self.estimator.predict(X))]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self.estimator.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        return self.estimator.decision_function(X)
