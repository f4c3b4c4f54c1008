"""A PAC-Bayes diagnostic: how much of the prior the labels have left standing."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from arpal.geometry import Floats
from arpal.strategies import Round

_N_CHAINS = 2000
_MAX_LABELS = 5000
_BLOCK = 64


class GibbsBound(NamedTuple):
    bound: float  #: on the expected error of a classifier drawn from the version space; at most 1
    uncapped: float
    log_mass: float  #: ln P, the version space's share of a Gaussian prior over weights and bias


def gibbs_bound(round: Round, delta: float) -> GibbsBound:
    """(ln(1 / P) + 1 + ln(n^2 / delta)) / n, after McAllester 1998."""
    ids, codes = round.labelled.ids, round.labelled.codes
    n, n_classes = len(ids), len(round.trainer.model.classes)
    if n_classes != 2:
        raise ValueError(f"the Gibbs bound needs labels of two classes, got {n_classes}.")
    if n > _MAX_LABELS:
        raise ValueError(f"the Gibbs bound takes up to {_MAX_LABELS:,} labels, got {n:,}.")
    factor = _cholesky(round.kernel(ids, ids).astype(np.float64) + 1)
    log_mass = _log_orthant_mass(factor, np.where(codes == codes[0], 1.0, -1.0), round.rng)
    uncapped = (-log_mass + 1 + math.log(n**2 / delta)) / n
    return GibbsBound(min(uncapped, 1.0), uncapped, log_mass)


def _cholesky(covariance: Floats) -> Floats:
    # Kernel values are single precision, so a singular matrix may need more than the least jitter.
    for jitter in covariance.diagonal().max() * np.logspace(-8, -4, 5):
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(covariance + jitter * np.eye(len(covariance)))
    raise ValueError("the Gibbs bound needs a positive definite kernel, such as rbf or linear.")


def _log_orthant_mass(factor: Floats, signs: Floats, rng: np.random.Generator) -> float:
    """The chance that `factor @ t` has these signs for standard normal t, by chains that draw
    each t_i on the right side and are weighted by how likely that was."""
    from scipy.special import log_ndtr, logsumexp, ndtri_exp

    draws, log_weights = np.empty((len(signs), _N_CHAINS)), np.zeros(_N_CHAINS)
    for first in range(0, len(signs), _BLOCK):
        from_earlier_blocks = factor[first : first + _BLOCK, :first] @ draws[:first]
        for i, mean in enumerate(from_earlier_blocks, first):
            mean += factor[i, first:i] @ draws[first:i]
            log_chances = log_ndtr(signs[i] * mean / factor[i, i])
            log_weights += log_chances
            draws[i] = -signs[i] * ndtri_exp(log_chances - rng.exponential(size=_N_CHAINS))
    return float(logsumexp(log_weights) - math.log(_N_CHAINS))
