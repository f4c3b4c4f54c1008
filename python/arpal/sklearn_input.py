"""Input checks for estimators, with the errors and feature names that scikit-learn expects.

Cells are left to the core, which checks them as it reads and can name the row.
"""

from __future__ import annotations

from typing import Any

from scipy import sparse
from sklearn.utils.validation import validate_data

from arpal import _core
from arpal.matrices import Matrix, as_matrix, rows_of

_CHECKS = {"accept_sparse": True, "ensure_all_finite": False}


def validated(estimator: Any, X: Any, y: Any) -> tuple[Matrix, Any]:
    """Training data. Records the features' count and names on `estimator`."""
    X, y = validate_data(estimator, _safe(X), y, **_CHECKS)
    return as_matrix(X), y


def validated_rows(estimator: Any, X: Any, reset: bool = False) -> _core.Rows:
    return rows_of(validated_matrix(estimator, X, reset))


def validated_matrix(estimator: Any, X: Any, reset: bool = False) -> Matrix:
    """Rows that have the features which `estimator` was fitted on, unless `reset`."""
    X = validate_data(estimator, _safe(X), reset=reset, ensure_min_samples=int(reset), **_CHECKS)
    return as_matrix(X)


def _safe(X: Any) -> Any:
    return as_matrix(X) if sparse.issparse(X) else X
