"""A learner's encoding of columns as a step of a scikit-learn pipeline."""

from __future__ import annotations

from typing import Any, Self

from sklearn.base import BaseEstimator, TransformerMixin

from arpal.tables.features import TableFeatures


class TableTransformer(TransformerMixin, BaseEstimator):
    """Turns DataFrames into features as was learned from the pool; `fit` changes nothing."""

    def __init__(self, features: TableFeatures) -> None:
        self.features = features

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return self.features.transform_frame(X)

    def __sklearn_is_fitted__(self) -> bool:
        return True
