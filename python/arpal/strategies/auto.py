"""The default strategy: doubtful rows that stand for many others, and a few unexplored ones."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from arpal import _core
from arpal.auto import machine
from arpal.blas import one_blas_thread
from arpal.checks import Ids
from arpal.geometry import Floats, Geometry
from arpal.kernels import resolve_gamma
from arpal.pool import Features
from arpal.strategies.base import MAX_PICKS, MAX_SHORTLIST, Strategy
from arpal.strategies.k_center import Cover
from arpal.strategies.round import Round

_SHORTLIST = 600
_CANDIDATES = 300
# A row's weight falls by a factor e with each such step of its margin.
_MARGIN_SCALE = 0.2
# The least-squares SVM is solved afresh each round, which is cubic in the labels.
_MAX_JUDGED_LABELS = 1000
_RECENT_LABELS = 300
_NOISE = 0.05
# Rows closer than this share of the features' total variance, squared, are near-duplicates.
_TWIN_DISTANCE = 0.004
_EXPLORED_ROWS = 10_000
_REMOTE_ROWS = 128
_FIRST_EXPLORATION = 20


class Auto(Strategy):
    """Among the rows of lowest margin, greedily picks the one whose label most reduces the
    variance of the others' scores, weighted by their doubt (after Cohn et al. 1996)."""

    name = "auto"

    def select(self, round: Round, n: int) -> Ids:
        n = min(n, MAX_PICKS)
        with one_blas_thread():
            remote = _unexplored(round, n)
            ids = _distinct_shortlist(round, n, np.append(round.pending[-MAX_PICKS:], remote))
            if len(ids) <= n - len(remote) or len(remote) == n:
                return np.concatenate([remote, ids])[:n]
            ids, margins, covariance, noise = _beliefs(round, ids, max(_CANDIDATES, 3 * n))
            weights = np.exp((margins.min() - margins) / _MARGIN_SCALE).astype(np.float32)
            picks = _reduce_variance(covariance, weights, noise, n - len(remote))
        return np.concatenate([ids[picks], remote])


def _distinct_shortlist(round: Round, n: int, taken: Ids) -> Ids:
    """Rows of low margin, none a near-duplicate of a better one or of one `taken`."""
    features = round.trainer.features
    space = round.kept("twins", lambda: _unit_rbf(features))
    geometry, closest = Geometry(features, space), np.exp(-_TWIN_DISTANCE)
    kept = seen = np.empty(0, np.int64)
    size = max(_SHORTLIST, 4 * n)
    while True:
        shortlist = round.shortlist(size)
        new = shortlist[~np.isin(shortlist, np.append(seen, taken))]
        for first in range(0, len(new), _SHORTLIST):
            ids = new[first : first + _SHORTLIST]
            ids = ids[~(geometry.kernel(ids, np.append(taken, kept)) > closest).any(axis=1)]
            kept = np.append(kept, ids[_leaders(geometry.kernel(ids, ids) > closest)])
        if len(kept) >= 3 * n or len(shortlist) < size or size >= MAX_SHORTLIST:
            return kept
        seen, size = shortlist, min(4 * size, MAX_SHORTLIST)


def _leaders(is_twin: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Greedily in order: the rows with no twin among the leaders before them."""
    leads = np.ones(len(is_twin), dtype=bool)
    for row in np.flatnonzero(np.count_nonzero(is_twin, axis=1) > 1):
        if leads[row]:
            leads[row + 1 :] &= ~is_twin[row, row + 1 :]
    return leads


def _beliefs(round: Round, ids: Ids, size: int) -> tuple[Ids, Floats, Floats, float]:
    """The `size` most doubtful of `ids`, their margins, their covariance, and a label's noise."""
    kernel, labelled = round.plan.judge(), round.labelled
    is_judged = kernel is not None and len(labelled.ids) <= _MAX_JUDGED_LABELS
    if not is_judged:
        ids = ids[:size]
        margins = round.scores(ids).astype(np.float64) / 2
    if kernel is None:
        lengths = round.geometry.unshifted().inverse_lengths(ids)
        return ids, margins, round.kernel(ids, ids) * lengths * lengths[:, None], _NOISE
    features = round.trainer.features
    known = [features.take(labelled.ids if is_judged else labelled.ids[-_RECENT_LABELS:])]
    factor = machine.cholesky(kernel.system(known))
    between = kernel([features.take(ids)], known)
    if is_judged:
        coef = machine.solve(factor, machine.class_targets(labelled.codes))
        margins = machine.top_two_gap(between @ coef)
        best = _core.top_q(margins, size)
        ids, margins, between = ids[best], margins[best], between[best]
    factor = factor.astype(np.float32)
    explained = linalg.solve_triangular(factor, between.T, lower=True, check_finite=False)
    rows = [features.take(ids)]
    return ids, margins, kernel(rows, rows) - explained.T @ explained, kernel.ridge


def _reduce_variance(
    covariance: Floats, weights: NDArray[np.float32], noise: float, n: int
) -> list[int]:
    """Each pick x maximises sum_z w(z) V(z, x)**2 / (V(x, x) + noise), times sqrt(w(x)), and V is
    then conditioned on it. The sum runs over a bounded share of the rows."""
    step = max(1, len(weights) // _CANDIDATES)
    roots = np.sqrt(weights)
    towards = (roots[::step, None] * covariance[::step]).astype(np.float32)
    variances = covariance.diagonal().copy()
    factors = np.empty((n, len(weights)), np.float32)
    picks: list[int] = []
    for count in range(n):
        totals = variances.clip(min=0) + noise
        # A row counts towards its own gain even if the sum passes over it.
        own = np.where(np.arange(len(weights)) % step, weights * variances**2 / step, 0)
        gains = (np.einsum("ij,ij->j", towards, towards) + own) / totals * roots
        gains[picks] = -np.inf
        pick = int(gains.argmax())
        picks.append(pick)
        column = covariance[pick] - factors[:count, pick] @ factors[:count]
        # Clipping is for kernels that are not positive definite.
        limits = np.sqrt(variances.clip(min=0))
        factor = factors[count] = (column / np.sqrt(totals[pick])).clip(-limits, limits)
        variances -= factor**2
        towards = linalg.blas.sger(
            -1, factor, roots[::step] * factor[::step], a=towards.T, overwrite_a=True
        ).T
    return picks


def _unexplored(round: Round, n: int) -> Ids:
    """Rows in the middle of regions far from every label, where an unseen class would be.

    The first m labels hold about sqrt(m) of them. Tuned weights know only the classes seen so far,
    so distances are those of the neutral features.
    """
    before = len(round.labelled.ids) + len(round.pending)
    count = min(int(np.sqrt(before + n)) - int(np.sqrt(before)), max(1, n // 5))
    if not count or before < _FIRST_EXPLORATION:
        return np.empty(0, np.int64)
    features, sample = round.plan.neutral, round.sample(_EXPLORED_ROWS)
    geometry = Geometry(features, round.kept("unexplored", lambda: _unit_rbf(features)))
    cover = round.kept("explored", lambda: Cover(geometry, sample))
    distances = np.where(round.eligible[sample], cover.distances(round.labelled.ids), 0)
    far = _core.top_q(-distances, _REMOTE_ROWS + 4 * count)
    far = far[distances[far] > 0]
    ids = sample[far]
    distances = np.minimum(distances[far], geometry.nearest(ids, round.pending[-MAX_PICKS:]))
    between = geometry.squared_distances(ids, ids)
    picks: list[int] = []
    while len(picks) < count and distances.any():
        gains = (distances - between).clip(min=0).sum(axis=1)
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        distances = np.minimum(distances, between[picks[-1]])
        distances[picks] = 0
    return ids[picks]


def _unit_rbf(features: Features) -> _core.Space:
    gamma = resolve_gamma("variance", features.profile)
    return _core.Space.around(_core.Kernel(_core.KernelType.rbf, gamma), features.profile)
