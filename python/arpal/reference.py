"""The four primitives in plain NumPy, written to be read. The tests hold the core to them.

They take dense arrays and compute in float64. Models are fitted SVCs, arpal's or scikit-learn's.
"""

from __future__ import annotations

from collections.abc import Hashable
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["IncrementalPCA", "margins", "model_similarity", "top_q"]

Floats = NDArray[np.float64]

_BLOCK_ROWS = 2048


class IncrementalPCA:
    """Keeps the mean and the scatter matrix, which merge exactly from batch to batch."""

    def __init__(self, n_components: int | float | None = None) -> None:
        self.n_components = n_components
        self.n_samples_seen_ = 0

    def fit(self, X: ArrayLike) -> Self:
        self.n_samples_seen_ = 0
        return self.partial_fit(X)

    def partial_fit(self, X: ArrayLike) -> Self:
        batch = np.asarray(X, dtype=np.float64)
        n_old, n_new = self.n_samples_seen_, len(batch)
        mean = batch.mean(axis=0)
        centred = batch - mean
        scatter = centred.T @ centred
        if n_old:
            gap = mean - self.mean_
            scatter += self._scatter + np.outer(gap, gap) * n_old * n_new / (n_old + n_new)
            mean = self.mean_ + gap * n_new / (n_old + n_new)
        self.mean_: Floats = mean
        self._scatter: Floats = scatter
        self.n_samples_seen_ = n_old + n_new
        self._decompose()
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return (np.asarray(X, dtype=np.float64) - self.mean_) @ self.components_.T

    def _decompose(self) -> None:
        values, vectors = np.linalg.eigh(self._scatter)
        values, axes = values[::-1].clip(min=0), vectors.T[::-1]
        shares = values / (values.sum() or 1.0)
        count = min(self.n_samples_seen_, len(values))
        if isinstance(self.n_components, float):  # Eq. 3
            count = min(count, int(np.sum(np.cumsum(shares) <= self.n_components)) + 1)
        elif self.n_components is not None:
            count = min(count, self.n_components)
        largest_loadings = axes[np.arange(len(axes)), np.abs(axes).argmax(axis=1)]
        self.n_components_ = count
        self.components_ = (axes * np.sign(largest_loadings)[:, None])[:count]
        self.explained_variance_ = values[:count] / max(1, self.n_samples_seen_ - 1)
        self.explained_variance_ratio_ = shares[:count]
        self.singular_values_ = np.sqrt(values[:count])


def margins(model: Any, X: ArrayLike) -> Floats:
    """u(x) = |max_c f_c|, where f_c = min_j f_cj is class c's worst result against a rival."""
    X = np.asarray(X)
    n_classes = len(model.classes_)
    coef, bias = _machines(model)
    weights = coef.T @ model.support_vectors_ if model.kernel == "linear" else None
    result = np.empty(len(X))
    for start in range(0, len(X), _BLOCK_ROWS):
        rows = X[start : start + _BLOCK_ROWS].astype(np.float64)
        if weights is None:
            pair_values = coef.T @ _kernel(model, model.support_vectors_, rows)
        else:
            pair_values = weights @ rows.T
        class_scores = np.full((n_classes, len(rows)), np.inf)
        pairs = combinations(range(n_classes), 2)
        for (a, b), values in zip(pairs, pair_values + bias[:, None], strict=True):
            class_scores[a] = np.minimum(class_scores[a], values)
            class_scores[b] = np.minimum(class_scores[b], -values)
        result[start : start + _BLOCK_ROWS] = np.abs(class_scores.max(axis=0))
    return result


def top_q(scores: ArrayLike, q: int) -> NDArray[np.int64]:
    """Indices of the `q` smallest scores, ascending, ties by index."""
    values = np.asarray(scores)
    q = min(q, len(values))
    if q == 0:
        return np.empty(0, np.int64)
    candidates = np.flatnonzero(values <= np.partition(values, q - 1)[q - 1])
    return candidates[np.argsort(values[candidates], kind="stable")[:q]]


def model_similarity(a: Any, b: Any, space: str = "kernel") -> float:
    """Eq. 1 and 2: the cosine, with <a, b> = sum over class pairs of c_a' K(SV_a, SV_b) c_b."""

    def inner_product(first: Any, second: Any) -> float:
        left, right = _coef_by_pair(first), _coef_by_pair(second)
        shared = [pair for pair in left if pair in right]
        if not shared:
            return 0.0
        left_coef = np.stack([left[pair] for pair in shared])
        right_coef = np.stack([right[pair] for pair in shared])
        if space == "input" or first.kernel == "linear":
            weights = left_coef @ first.support_vectors_
            return float(np.sum(weights * (right_coef @ second.support_vectors_)))
        gram = _kernel(first, first.support_vectors_, second.support_vectors_)
        return float(np.sum((left_coef @ gram) * right_coef))

    norms = inner_product(a, a), inner_product(b, b)
    if min(norms) <= 0:
        return float(max(norms) <= 0)
    return float(np.clip(inner_product(a, b) / np.sqrt(norms[0] * norms[1]), -1, 1))


def _machines(model: Any) -> tuple[Floats, Floats]:
    """Coefficients (support vectors x pairs) and biases, positive for each pair's first class."""
    n_classes = len(model.classes_)
    class_of_vector = np.repeat(np.arange(n_classes), model.n_support_)
    coef = np.zeros((len(class_of_vector), len(model.intercept_)))
    for pair, (a, b) in enumerate(combinations(range(n_classes), 2)):
        coef[class_of_vector == a, pair] = model.dual_coef_[b - 1, class_of_vector == a]
        coef[class_of_vector == b, pair] = model.dual_coef_[a, class_of_vector == b]
    sign = -1 if n_classes == 2 else 1  # scikit-learn flips two-class models.
    return sign * coef, sign * model.intercept_


def _coef_by_pair(model: Any) -> dict[tuple[Hashable, Hashable], Floats]:
    pairs = combinations(model.classes_.tolist(), 2)
    return dict(zip(pairs, _machines(model)[0].T, strict=True))


def _kernel(model: Any, a: ArrayLike, b: ArrayLike) -> Floats:
    a, b = np.asarray(a, dtype=np.float64), np.asarray(b, dtype=np.float64)
    if model.kernel == "rbf":  # Distances do not change, and far rows keep their digits.
        a, b = a - a.mean(axis=0), b - a.mean(axis=0)
    dots = a @ b.T
    if model.kernel == "poly":
        return (model._gamma * dots + model.coef0) ** model.degree
    if model.kernel == "sigmoid":
        return np.tanh(model._gamma * dots + model.coef0)
    norms = np.einsum("ij,ij->i", a, a)[:, None] + np.einsum("ij,ij->i", b, b)
    if model.kernel == "tanimoto":
        return np.divide(dots, norms - dots, out=np.ones_like(dots), where=norms > 0)
    return np.exp(model._gamma * (2 * dots - norms))
