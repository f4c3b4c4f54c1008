"""Principal component analysis of rows that arrive in batches."""

from __future__ import annotations

from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from arpal import _core
from arpal.checks import check_integer, check_number
from arpal.matrices import as_matrix, rows_of
from arpal.resources import thread_count
from arpal.sklearn_input import remember_features, training_matrix, validated_rows

_SAVED_FIELDS = ("sketch_rank", "n_samples", "mean", "squared_deviations", "summary")
_DEFAULT_SKETCH_RANK = 512


class _Summary:
    """The core's running sums, decomposed when first asked."""

    def __init__(self, n_components: int | float | None) -> None:
        self.native = _core.IncrementalPca()
        is_count = isinstance(n_components, Integral)
        self.limit = int(n_components or 0) if is_count else 2**62
        self.share = 1.0 if is_count or n_components is None else float(n_components)
        self.native.sketch_rank = 2 * self.limit + 28 if is_count else _DEFAULT_SKETCH_RANK
        self._n_threads = 1

    def add(self, rows: _core.Rows, n_threads: int) -> None:
        self.native.partial_fit(rows, n_threads)
        self._n_threads = n_threads
        for stale in ("components", "projection"):
            vars(self).pop(stale, None)

    @cached_property
    def components(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        axes, variance = self.native.components(self.limit, self.share, self._n_threads)
        axes.flags.writeable = False  # The projection has its own copy, and would miss an edit.
        return axes, variance

    @cached_property
    def projection(self) -> _core.Projection:
        return _core.Projection(self.native.mean, _core.Rows.dense(self.components[0]))

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "projection"}
        return state | {"native": {name: getattr(self.native, name) for name in _SAVED_FIELDS}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, native=_core.IncrementalPca())
        for name in _SAVED_FIELDS:
            setattr(self.native, name, state["native"][name])


class IncrementalPCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """PCA with scikit-learn's attribute names, fitted at once or batch by batch.

    Up to 2,048 features the result is that of a full PCA, however the rows are batched. Wider
    rows are folded into a sketch of 2 * n_components + 28 directions (512 without a count), which
    is approximate once the data has more. Products are single precision, so variances are right
    to about 1e-6 of the largest. A batch costs its stored cells times the number of features or
    of directions, and the components are found when first used.

    Parameters
    ----------
    n_components : int, float or None
        A count; or a share between 0 and 1, for the fewest components whose variance exceeds it
        (r* of Eq. 3 in Huang, Pao and Lee); or None for all.
    n_threads : int, optional
        By default every core. It changes no result.
    """

    def __init__(
        self, n_components: int | float | None = None, *, n_threads: int | None = None
    ) -> None:
        self.n_components = n_components
        self.n_threads = n_threads

    def fit(self, X: Any, y: None = None) -> Self:
        self._first_batch(X, is_whole=True)
        _ = self._summary.components  # Now, so that `transform` changes nothing.
        return self

    def partial_fit(self, X: Any, y: None = None) -> Self:
        """Add a batch of any size. A bad batch changes nothing."""
        if self.__sklearn_is_fitted__():
            self._summary.add(validated_rows(self, X), thread_count(self.n_threads))
        else:
            self._first_batch(X, is_whole=False)
        return self

    def transform(self, X: Any) -> NDArray[np.float32]:
        return self._fitted().projection.apply(
            validated_rows(self, X), thread_count(self.n_threads)
        )

    def inverse_transform(self, X: Any) -> NDArray[np.float64]:
        return as_matrix(X) @ self.components_ + self.mean_

    @property
    def components_(self) -> NDArray[np.float64]:
        return self._fitted().components[0]

    @property
    def explained_variance_(self) -> NDArray[np.float64]:
        return self._fitted().components[1]

    @property
    def explained_variance_ratio_(self) -> NDArray[np.float64]:
        return self.explained_variance_ / (self._total_variance() or 1.0)

    @property
    def singular_values_(self) -> NDArray[np.float64]:
        return np.sqrt(self.explained_variance_ * (self.n_samples_seen_ - 1))

    @property
    def noise_variance_(self) -> float:
        n_left = min(self.n_samples_seen_, self.n_features_in_) - self.n_components_
        rest = max(0.0, self._total_variance() - self.explained_variance_.sum())
        return rest / n_left if n_left else 0.0

    @property
    def n_components_(self) -> int:
        return len(self.explained_variance_)

    @property
    def mean_(self) -> NDArray[np.float64]:
        return self._fitted().native.mean

    @property
    def var_(self) -> NDArray[np.float64]:
        return self._fitted().native.squared_deviations / self.n_samples_seen_

    @property
    def n_samples_seen_(self) -> int:
        return self._fitted().native.n_samples

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_is_fitted__(self) -> bool:
        return "_summary" in vars(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _fitted(self) -> _Summary:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._summary

    def _total_variance(self) -> float:
        return float(self.var_.sum()) * self.n_samples_seen_ / max(1, self.n_samples_seen_ - 1)

    def _first_batch(self, X: Any, is_whole: bool) -> None:
        matrix = training_matrix(X)
        if isinstance(self.n_components, Integral):
            check_integer("n_components", self.n_components, 1)
            shape = matrix.shape
            if int(self.n_components) > (min(shape) if is_whole else shape[1]):
                raise ValueError(
                    f"n_components={self.n_components} is more than X allows, with "
                    f"n_samples={shape[0]} and n_features={shape[1]}."
                )
        elif self.n_components is not None:
            check_number("n_components", self.n_components, above=0, at_most=1)
        summary = _Summary(self.n_components)
        summary.add(rows_of(matrix), thread_count(self.n_threads))
        remember_features(self, X, matrix)
        self._summary = summary
