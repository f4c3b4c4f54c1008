"""Weighing views and columns by how well each labelled row is predicted from the others.

The loss is the cross-entropy of the least-squares SVM's leave-one-out scores, plus a Gaussian prior
on the logarithm of every parameter. Unlike an error count, it is not misled by labels that were
chosen for being hard: a row on the boundary costs every candidate about the same.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.auto import machine
from arpal.auto.views import Views
from arpal.clustering import Points
from arpal.geometry import Floats

# Per parameter: its value before any label, and the deviation of its logarithm.
_SHARPNESS = 6.0, 0.5
_LINEAR = 0.3, 2.0
_RIDGE = 0.05, 1.5
_NARROW_VIEWS = {"columns": 0.22, "ranks": 0.22, "smoothed": 0.06}, 1.5
_WIDE_VIEWS = {"reduced": 0.2, "smoothed": 0.2, "columns": 0.1}, 1.0
_COLUMN_DEVIATION = 1.0
_MAX_DEVIATIONS = 5.0
_EVALUATIONS = 15


@dataclass(frozen=True)
class Tuning:
    """Weights multiply squared distances, so their sum sets the kernel's width."""

    views: dict[str, float]
    compact: Floats  # per column of `Views.compact`, its view's weight included
    wide: float  # of the scaled columns, if they are not among those
    sharpness: float
    linear: float
    ridge: float


class Prior:
    """Maps a point, in deviations from the defaults, to a `Tuning`.

    Its coordinates are the sharpness, linear term and ridge, then the views, then the columns.
    """

    def __init__(self, views: Views) -> None:
        weights, deviation = _WIDE_VIEWS if views.is_wide else _NARROW_VIEWS
        self._names = list(weights)
        self._is_wide = views.is_wide
        self._view_of_column = np.repeat(range(len(views.widths)), list(views.widths.values()))
        # Only the pool's own columns are apt to be irrelevant one by one.
        is_own = np.isin(np.array(self._names), ["columns", "ranks"])[self._view_of_column]
        pairs = [_SHARPNESS, _LINEAR, _RIDGE, *((w, deviation) for w in weights.values())]
        pairs += [(1.0, _COLUMN_DEVIATION * own) for own in is_own]
        self._defaults, self.deviations = np.array(pairs).T

    def origin(self) -> Floats:
        return np.zeros(len(self._defaults))

    def tuning(self, point: Floats) -> Tuning:
        values = self._defaults * np.exp(self.deviations * point)
        (sharpness, linear, ridge), views, columns = np.split(values, [3, 3 + len(self._names)])
        return Tuning(
            dict(zip(self._names, views.tolist(), strict=True)),
            views[self._view_of_column] * columns,
            float(views[-1]) if self._is_wide else 0.0,
            float(sharpness),
            float(linear),
            float(ridge),
        )

    def loss(
        self, point: Floats, compact: Points, wide_products: Points | None, targets: Floats
    ) -> tuple[float, Floats]:
        """With its gradient."""
        loss, scalars, columns, wide = _loss(self.tuning(point), compact, wide_products, targets)
        views = np.bincount(self._view_of_column, columns, len(self._names))
        views[-1] += wide
        slopes = np.concatenate([scalars, views, columns])
        return loss + float(point @ point) / 2, self.deviations * slopes + point

    def tune(
        self, start: Floats, compact: Points, wide_products: Points | None, codes: NDArray[np.int32]
    ) -> Floats:
        """A few steps downhill from `start`, each O(n_labelled**3)."""
        from scipy.optimize import minimize

        def loss(point: Floats) -> tuple[float, Floats]:
            # Bounds would make L-BFGS-B's first step the whole gradient, and far too long.
            inside = point.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
            value, slopes = self.loss(inside, compact, wide_products, targets)
            excess = point - inside
            return value + excess @ excess, np.where(excess, 2 * excess, slopes)

        targets = machine.class_targets(codes)
        options = {"maxfun": _EVALUATIONS, "maxls": 5, "ftol": 1e-4}
        point = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
        return point.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)


def _loss(
    tuning: Tuning, compact: Points, wide_products: Points | None, targets: Floats
) -> tuple[float, list[float], Floats, float]:
    """The cross-entropy, and its slopes in the logarithms of the three scalars, of the columns'
    weights and of the wide view's."""
    rows = compact * np.sqrt(tuning.compact, dtype=np.float32)
    products = rows @ rows.T
    if wide_products is not None:
        products += np.float32(tuning.wide) * wide_products
    lengths = products.diagonal()
    values, decay = _core.matern(products, lengths, lengths, tuning.linear, machine.BIAS, True)
    system = machine.with_ridge(values, lengths, tuning.linear, tuning.ridge)
    inverse = machine.inverse(machine.cholesky(system))
    coef, pivots = inverse @ targets, inverse.diagonal()[:, None]

    logits = tuning.sharpness * (targets - coef / pivots)
    logits -= logits.max(axis=1, keepdims=True)
    logits -= np.log(np.exp(logits).sum(axis=1, keepdims=True))
    errors = np.exp(logits) - (targets > 0)

    # Backwards, as in Rasmussen and Williams (2006), section 5.4.2. Every use of a slope is a
    # product with a symmetric matrix.
    by_scores = tuning.sharpness * errors / pivots
    by_pivots = ((by_scores * coef).sum(axis=1, keepdims=True) / pivots).astype(np.float32)
    single = inverse.astype(np.float32)
    half = (inverse @ by_scores / 2).astype(np.float32) @ coef.T.astype(np.float32)
    by_kernel = half + half.T - single @ (by_pivots * single)
    decay *= by_kernel
    by_products = np.float32(tuning.linear) * by_kernel + 3 * decay
    by_products.flat[:: len(rows) + 1] -= 3 * decay.sum(axis=1)
    scalars = [
        float(np.vdot(errors, logits)),
        tuning.linear * float(np.vdot(by_kernel, products)),
        tuning.ridge * float(by_kernel.trace()),
    ]
    wide = 0.0 if wide_products is None else tuning.wide * np.vdot(by_products, wide_products)
    columns = ((by_products @ rows) * rows).sum(axis=0, dtype=np.float64)
    return -logits[targets > 0].sum(), scalars, columns, float(wide)
