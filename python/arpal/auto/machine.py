"""A least-squares SVM (Suykens and Vandewalle 1999), one class against the rest.

Its targets are 1 - 1/k for a row's class and -1/k for the others, and its coefficients solve
(K + ridge I) alpha = targets. So what it would predict for a row left out has a closed form.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from arpal import _core
from arpal.auto.columns import squared_lengths
from arpal.clustering import Points
from arpal.geometry import Floats
from arpal.matrices import Matrix, rows_of

#: The features of some rows, as blocks of columns that may differ in storage.
Parts = Sequence[Matrix]

BIAS = 0.1
_ROUNDING = 3e-5
_HINGE_STEPS = 8


@dataclass(frozen=True)
class Kernel:
    """k(x, z) = (1 + r) exp(-r) + linear x.z + 0.1, with r = sqrt(3) |x - z|.

    The first term is Matern's kernel of order 3/2. Its tails are heavier than a Gaussian's, so one
    width suits dense and thin regions alike.
    """

    linear: float
    ridge: float
    n_threads: int

    def __call__(self, a: Parts, b: Parts) -> Points:
        return self._values(inner_products(a, b, self.n_threads), _lengths(a), _lengths(b))

    def system(self, rows: Parts) -> Floats:
        """K + ridge I."""
        lengths = _lengths(rows)
        values = self._values(inner_products(rows, rows, self.n_threads), lengths, lengths)
        return with_ridge(values, lengths, self.linear, self.ridge)

    def _values(self, products: Points, own: Points, theirs: Points) -> Points:
        return _core.matern(products, own, theirs, self.linear, BIAS, False)[0]


def with_ridge(values: Points, lengths: Points, linear: float, ridge: float) -> Floats:
    """The ridge grows with a row's rounding error, which keeps the matrix positive definite."""
    system = values.astype(np.float64)
    system.flat[:: len(system) + 1] += ridge + _ROUNDING * (1 + (3 + linear) * lengths)
    return system


def inner_products(a: Parts, b: Parts, n_threads: int) -> Points:
    def block(left: Matrix, right: Matrix) -> Points:
        kernel = _core.Kernel(_core.KernelType.linear)
        space = _core.Space(kernel, left.shape[1], sparse.issparse(left), [])
        return _core.kernel_matrix(space, rows_of(left), rows_of(right), n_threads)

    first, *rest = map(block, a, b)
    return sum(rest, first)


def class_targets(codes: NDArray[np.integer]) -> Floats:
    """One column per class present, in the order of their codes."""
    classes = np.unique(codes)
    return (codes[:, None] == classes) - 1 / len(classes)


def cholesky(system: Floats) -> Floats:
    """The lower factor of a symmetric matrix."""
    return linalg.cholesky(system.T, lower=True, check_finite=False)


def solve(factor: Floats, targets: Floats) -> Floats:
    return linalg.cho_solve((factor, True), targets, check_finite=False)


def inverse(factor: Floats) -> Floats:
    lower, _ = linalg.lapack.dpotri(factor, lower=True)
    whole = lower + lower.T
    whole.flat[:: len(whole) + 1] /= 2
    return whole


def fit(system: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The coefficients, and each row's scores when it is left out.

    With two classes, rows beyond the margin cost nothing (the squared hinge loss), which sharpens a
    clean boundary. With more, that measured no better and takes a solve per class.
    """
    active = np.ones(len(targets), dtype=bool)
    for _ in range(_HINGE_STEPS if targets.shape[1] == 2 else 1):
        solved = active
        factor = cholesky(system if solved.all() else system[np.ix_(solved, solved)])
        coef = np.zeros_like(targets)
        coef[solved] = solve(factor, targets[solved])
        scores = system @ coef
        pull = np.where(solved, coef[:, 0], targets[:, 0] - scores[:, 0])
        active = pull * targets[:, 0] > 0
        if np.array_equal(active, solved) or not active.any():
            break
    inverse_factor, _ = linalg.lapack.dtrtri(factor, lower=True)
    scores[solved] -= coef[solved] / np.square(inverse_factor).sum(axis=0)[:, None]
    return coef, scores


def top_two_gap(scores: Floats) -> Floats:
    if scores.shape[1] < 2:
        return np.full(len(scores), np.inf)
    top = np.partition(scores, -2, axis=1)
    return top[:, -1] - top[:, -2]


def _lengths(rows: Parts) -> Points:
    return np.sum([squared_lengths(part) for part in rows], axis=0, dtype=np.float32)
