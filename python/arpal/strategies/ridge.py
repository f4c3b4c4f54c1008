"""Kernel ridge regression on the labels: a stand-in for the SVM whose refits have a closed form.

With A = (K_LL + ridge I)^-1 and targets y of +-1 per class, it predicts g(x) = k_x' A y, with
covariance V(x, z) = k(x, z) - k_x' A k_z.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from arpal.checks import Ids
from arpal.geometry import Floats
from arpal.strategies.round import Round
from arpal.strategies.training import training


class Ridge:
    def __init__(self, round: Round, ridge: float) -> None:
        labelled = training(round)
        self.ridge = ridge
        self.geometry = round.geometry.unshifted()
        self._ids = labelled.ids
        self._whitener = _whitener(self.geometry.kernel(self._ids, self._ids), ridge)
        classes = np.arange(len(round.trainer.model.classes))
        #: g(x) = coordinates(x) @ weights.
        self.weights = self._whitener @ np.where(labelled.classes[:, None] == classes, 1.0, -1.0)

    def coordinates(self, ids: Ids) -> Floats:
        """A vector per row, such that k_x' A k_z is the product of two."""
        from scipy.linalg.blas import dtrmm

        block = self.geometry.kernel(ids, self._ids).astype(np.float64)
        return dtrmm(1.0, self._whitener, block.T, lower=True, overwrite_b=True).T

    def bias_weights(self) -> Floats:
        """The weights of g2 - g, where g2 is refitted on g's own predictions for the labels."""
        return -self.ridge * self._whitener @ (self._whitener.T @ self.weights)


class Posterior:
    """The covariance among some candidates, conditioned on each of up to `n` picks."""

    def __init__(self, model: Ridge, ids: Ids, n: int) -> None:
        self._ridge = model.ridge
        self._column = model.geometry.columns(ids, n)
        self._picked = np.empty((n, len(ids)))
        self._n_picked = 0
        self.coordinates = model.coordinates(ids)
        explained = np.einsum("ij,ij->i", self.coordinates, self.coordinates)
        #: v(x) = V(x, x) + ridge.
        self.variances = np.maximum(model.geometry.diagonal(ids) - explained, 0) + model.ridge

    def add(self, row: int) -> Floats:
        """Condition on a row. Returns V(., row) / v(row) from before."""
        picked, variance = self._picked[: self._n_picked], self.variances[row]
        covariances = self._column(row) - self.coordinates @ self.coordinates[row]
        covariances -= picked[:, row] @ picked
        # True of any covariance; it keeps an indefinite kernel or rounding from snowballing.
        limits = np.sqrt((self.variances - self._ridge) * (variance - self._ridge))
        covariances = covariances.clip(-limits, limits)
        self._picked[self._n_picked] = covariances / np.sqrt(variance)
        self._n_picked += 1
        self.variances = np.maximum(self.variances - covariances**2 / variance, self._ridge)
        return covariances / variance


class Influence(Posterior):
    """A posterior that also follows V(z, x) for z in a sample of the pool."""

    def __init__(self, model: Ridge, ids: Ids, n: int, sample: Ids) -> None:
        super().__init__(model, ids, n)
        self.sample_coordinates = model.coordinates(sample)
        #: Candidates x sample.
        self.covariances = (
            model.geometry.kernel(ids, sample) - self.coordinates @ self.sample_coordinates.T
        )

    def add(self, row: int) -> Floats:
        from scipy.linalg.blas import dger

        gains = super().add(row)
        own = self.covariances[row].copy()
        self.covariances = dger(-1.0, own, gains, a=self.covariances.T, overwrite_a=True).T
        return gains

    def squared_covariances(self) -> Floats:
        """The sum over the sample of V(z, x)^2."""
        return np.einsum("ij,ij->i", self.covariances, self.covariances)


def _whitener(gram: NDArray[np.floating], ridge: float) -> Floats:
    """The lower triangular W with W' W = A."""
    from scipy.linalg.lapack import dtrtri

    gram, noise = gram.astype(np.float64), ridge * np.eye(len(gram))
    try:
        factor = np.linalg.cholesky(gram + noise)
    except np.linalg.LinAlgError:  # A sigmoid kernel, or huge values that rounding made indefinite.
        values, vectors = np.linalg.eigh(gram)
        values = np.maximum(values, 1e-10 * np.abs(values).max())
        factor = np.linalg.cholesky((vectors * values) @ vectors.T + noise)
    return dtrtri(factor, lower=True)[0]
