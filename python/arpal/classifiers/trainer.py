"""The trainer of a classifier that is not arpal's: it fits from scratch, and only when asked."""

from __future__ import annotations

import warnings
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.dummy import DummyClassifier

from arpal import _core
from arpal.classifiers.model import ClassifierModel, Trace
from arpal.plan import Labelled, Setup, State
from arpal.trainer import Trainer

_SAMPLE_ROWS = 1000


class ClassifierTrainer(Trainer):
    """A fit is a pure function of the labels, so there is no state to store."""

    is_svm = False

    def __init__(self, classifier: Any, setup: Setup, share: float = 0.0) -> None:
        self.setup = setup
        self.features = setup.features
        self.space = _core.Space.around(setup.kernel, setup.features.profile)
        self._classifier = classifier
        self._fitted: ClassifierModel | None = None

    def update(self, labelled: Labelled, setup: Setup) -> None:
        self.setup, self.labelled, self._fitted = setup, labelled, None

    @property
    def model(self) -> Any:
        if self._fitted is None:
            self._fitted = self._fit()
        return self._fitted

    @property
    def squared_norm(self) -> float:
        return self.model.trace.inner_product(self.model, 1)

    @property
    def solver(self) -> NoReturn:
        raise TypeError(f"this needs an SVM, but the model is a {type(self._classifier).__name__}.")

    def projector(self, model: Any) -> Trace:
        return model if isinstance(model, Trace) else model.trace

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        pass

    def model_state(self, model: Any) -> State:
        return dict(vars(self.projector(model)))

    def restored_model(self, state: State) -> Any:
        return Trace(**state)

    def _fit(self) -> ClassifierModel:
        ids, codes, names, *_ = self.labelled
        present, positions = np.unique(codes, return_inverse=True)
        classes = present.tolist()
        labels = plain_labels([names[code] for code in classes])
        labels = present if labels is None else labels
        estimator = clone(self._classifier) if len(classes) > 1 else DummyClassifier()
        model = ClassifierModel(estimator, classes, labels)
        if not classes:
            return model
        try:
            estimator.fit(self.features.take(ids), labels[positions])
            model.take_trace(self.features.take(self.features.spread_ids(_SAMPLE_ROWS)))
        except (ValueError, np.linalg.LinAlgError) as error:
            # Many classifiers refuse a few labels, such as fewer than their neighbours or folds.
            failure = f"{type(estimator).__name__} failed on {len(ids)} labels: {error}"
            warnings.warn(f"{failure} Rows are picked without it until it works.", stacklevel=2)
            return ClassifierModel(None, classes[:1], labels[:1], failure)
        return model


def plain_labels(labels: list[Any]) -> NDArray[Any] | None:
    """As an array, if scikit-learn takes them for classes."""
    if {type(label) for label in labels} not in ({bool}, {int}, {float}, {str}):
        return None
    array = np.array(labels)
    is_plain = array.dtype.kind in "biU" or (array.dtype.kind == "f" and not (array % 1).any())
    return array if is_plain and array.tolist() == labels else None
