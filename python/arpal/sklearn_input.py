"""Input checks for estimators, with the errors and feature names that scikit-learn expects.

Cells are left to the core, which checks them as it reads and can name the row.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_array, validate_data

from arpal import _core
from arpal.matrices import Matrix, as_matrix, rows_of

_CHECKS = {"accept_sparse": True, "ensure_all_finite": False}


def validated(estimator: Any, X: Any, y: Any) -> tuple[Matrix, Any]:
    """Training data. Records the features' count and names on `estimator`."""
    X, y = validate_data(estimator, _safe(X), y, **_CHECKS)
    return as_matrix(X), y


def training_matrix(X: Any) -> Matrix:
    """At least one row. `remember_features` follows once the fit has worked."""
    return as_matrix(X if _is_plain(X) and X.shape[0] else check_array(_safe(X), **_CHECKS))


def remember_features(estimator: Any, X: Any, matrix: Matrix) -> None:
    if _is_plain(X):
        vars(estimator).pop("feature_names_in_", None)
        estimator.n_features_in_ = matrix.shape[1]
    else:
        validate_data(estimator, X, skip_check_array=True)


def validated_rows(estimator: Any, X: Any) -> _core.Rows:
    if _fits(estimator, X) and sparse.issparse(X) and X.indices.dtype == np.int32:
        # The core checks CSR faster than SciPy, which is left to repair or explain the rest.
        with suppress(TypeError, ValueError):
            if len(rows := rows_of(X)) == X.shape[0]:
                return rows
    return rows_of(validated_matrix(estimator, X))


def validated_matrix(estimator: Any, X: Any) -> Matrix:
    """Rows that have the features which `estimator` was fitted on."""
    if not _fits(estimator, X):
        X = validate_data(estimator, _safe(X), reset=False, ensure_min_samples=0, **_CHECKS)
    return as_matrix(X)


def _is_plain(X: Any) -> bool:
    """Whether scikit-learn's checks, which cost as much as a small call, would let it pass."""
    is_matrix = type(X) in (np.ndarray, sparse.csr_array, sparse.csr_matrix) and X.ndim == 2
    return is_matrix and X.shape[1] > 0 and X.dtype.kind in "fiu"


def _fits(estimator: Any, X: Any) -> bool:
    is_unnamed = _is_plain(X) and not hasattr(estimator, "feature_names_in_")
    return is_unnamed and X.shape[1] == getattr(estimator, "n_features_in_", None)


def _safe(X: Any) -> Any:
    return as_matrix(X) if sparse.issparse(X) else X
