"""Between the core's models and scikit-learn's fitted attributes.

The two agree on the layout. scikit-learn flips the signs of a two-class model, and its intercepts
belong to rows that are not shifted.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from arpal import _core
from arpal.kernels import make_kernel
from arpal.matrices import Matrix, as_matrix, rows_of


def fitted_attributes(model: _core.Model, support_vectors: Matrix) -> dict[str, Any]:
    dual = model.dual()
    n_classes = len(dual.classes)
    coef = dual.coef.reshape(n_classes - 1, support_vectors.shape[0])
    bias = dual.bias - _origin_terms(model.space, support_vectors, coef, dual.n_support)
    sign = -1 if n_classes == 2 else 1
    return {
        "support_vectors_": support_vectors.astype(
            np.result_type(support_vectors.dtype, np.float32), copy=False
        ),
        "n_support_": dual.n_support.astype(np.int32),
        "dual_coef_": sign * coef,
        "intercept_": sign * bias,
    }


def native_model(
    estimator: Any, n_threads: int, kernel: str | None = None, codes: list[int] | None = None
) -> _core.Model:
    """The core's model of a fitted SVC, arpal's or scikit-learn's.

    `kernel` replaces its own, and `codes` numbers its classes other than from 0.
    """
    support_vectors = as_matrix(estimator.support_vectors_)
    rows = rows_of(support_vectors)
    space = _core.Space.around(
        make_kernel(
            kernel or estimator.kernel, estimator._gamma, estimator.coef0, estimator.degree
        ),
        _core.profile(rows, False, n_threads)[0],
    )
    sign = -1 if len(estimator.classes_) == 2 else 1
    coef = estimator.dual_coef_
    coef = sign * (coef.toarray() if sparse.issparse(coef) else coef)
    dual = _core.Dual()
    dual.classes = np.array(codes or range(len(estimator.classes_)), dtype=np.int32)
    dual.n_support = estimator.n_support_
    dual.coef = coef
    dual.bias = sign * estimator.intercept_ + _origin_terms(
        space, support_vectors, coef, estimator.n_support_
    )
    return _core.Model(space, rows, dual)


def pair_sums(coef: NDArray[np.float64], n_support: NDArray[Any], values: Matrix) -> NDArray[Any]:
    """For each machine, the sum of its coefficients times the support vectors' `values`."""
    ends = np.cumsum(n_support)
    by_class = np.stack(
        [
            coef[:, start:end] @ values[start:end]
            for start, end in zip(ends - n_support, ends, strict=True)
        ]
    )
    first, second = np.triu_indices(len(n_support), k=1)
    return by_class[first, second - 1] + by_class[second, first]


def _origin_terms(
    space: _core.Space, support_vectors: Matrix, coef: NDArray[np.float64], n_support: NDArray[Any]
) -> NDArray[np.float64] | float:
    """w . origin for each linear machine."""
    origin = space.origin
    if space.kernel.type != _core.KernelType.linear or not len(origin):
        return 0.0
    return pair_sums(coef, n_support, ((support_vectors - origin) * origin).sum(axis=1))
