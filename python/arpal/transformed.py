"""An SVC behind a transform of the rows, as one scikit-learn estimator."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from arpal.blocks import map_blocks
from arpal.feedback import Scaling
from arpal.matrices import Matrix
from arpal.pool import Transform
from arpal.sklearn_input import validated, validated_matrix
from arpal.svc import SVC

_BLOCK_CELLS = 1 << 22


class TransformedSVC(ClassifierMixin, BaseEstimator, ABC):
    """Once fitted, `transform_` maps raw rows to those that `svc_` takes."""

    model: SVC | None

    @abstractmethod
    def _learn_transform(self, X: Matrix, y: NDArray[Any]) -> Transform: ...

    def fit(self, X: Any, y: ArrayLike) -> Self:
        matrix, labels = validated(self, X, y)
        transform = self._learn_transform(matrix, labels)
        return self.adopt(
            transform, self._new_svc().fit(transform(matrix), labels), matrix.shape[1]
        )

    def adopt(self, transform: Transform, svc: SVC, n_features: int) -> Self:
        """Become the fitted form of these parts."""
        self.transform_, self.svc_ = transform, svc
        self.classes_, self.n_features_in_ = svc.classes_, n_features
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return self._apply("predict", X)

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        return self._apply("decision_function", X)

    def class_scores(self, X: Any) -> NDArray[np.float32]:
        return self._apply("class_scores", X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _new_svc(self) -> SVC:
        if self.model is not None and not isinstance(self.model, SVC):
            raise TypeError(f"model must be None or an arpal.SVC, got {self.model!r}.")
        return SVC(C=10.0) if self.model is None else clone(self.model)

    def _apply(self, method: str, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        matrix = validated_matrix(self, X)
        step = max(1, _BLOCK_CELLS // matrix.shape[1]) if isinstance(matrix, np.ndarray) else 2**16
        apply = getattr(self.svc_, method)
        parts = map_blocks(lambda _, rows: apply(self.transform_(rows)), matrix, step)
        return np.concatenate(parts)


class ReweightedSVC(TransformedSVC):
    """An SVC on columns multiplied by `weights`: a learner's model after feature feedback."""

    def __init__(self, model: SVC | None, weights: NDArray[np.float64]) -> None:
        self.model = model
        self.weights = weights

    def _learn_transform(self, X: Matrix, y: NDArray[Any]) -> Transform:
        return Scaling(self.weights)
