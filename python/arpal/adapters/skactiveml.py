"""A query strategy for scikit-activeml's loops. Importing it needs that package."""

from __future__ import annotations

from typing import Any

import numpy as np
from skactiveml.base import SingleAnnotatorPoolQueryStrategy
from skactiveml.classifier import SklearnClassifier
from skactiveml.utils import is_labeled, simple_batch
from sklearn.base import clone

from arpal.adapters.scoring import margins_of

# The model checks the cells that it reads.
_POOL_CHECKS = {"ensure_all_finite": False, "allow_nd": True}


class MarginSampling(SingleAnnotatorPoolQueryStrategy):
    """Takes the place of `UncertaintySampling(method="margin_sampling")`.

    Parameters
    ----------
    missing_label : scalar, str or None
        What `y` holds for a row without a label; NaN by default.
    random_state : int or RandomState, optional
        For ties, and for the picks before two classes are known.
    """

    def query(
        self,
        X: Any,
        y: Any,
        clf: Any,
        fit_clf: bool = True,
        sample_weight: Any = None,
        candidates: Any = None,
        batch_size: int = 1,
        return_utilities: bool = False,
    ) -> Any:
        """As in scikit-activeml, with the negated margin as the utility.

        `clf` is a scikit-learn classifier, bare or in a `SklearnClassifier`, or one of
        scikit-activeml's own.
        """
        X, y, candidates, batch_size, return_utilities = self._validate_data(
            X, y, candidates, batch_size, return_utilities, check_X_dict=_POOL_CHECKS
        )
        known = is_labeled(y, self.missing_label_)
        model = _fitted(clf, X, y, known, sample_weight) if fit_clf else _unwrapped(clf)

        def utility(rows: Any) -> Any:
            return np.zeros(rows.shape[0]) if model is None else -margins_of(model, rows)

        ids = np.flatnonzero(~known) if candidates is None else candidates
        if ids.ndim > 1:
            utilities = utility(candidates).astype(np.float64)
        else:
            utilities = np.full(len(y), np.nan)
            # Scoring a few rows too many is cheaper than copying the rest.
            if len(ids):
                utilities[ids] = utility(X)[ids] if len(ids) > 0.9 * len(y) else utility(X[ids])
        return simple_batch(utilities, self.random_state_, batch_size, return_utilities)


def _fitted(clf: Any, X: Any, y: Any, known: Any, sample_weight: Any) -> Any:
    """None until two classes are known."""
    labels = np.array(y[known].tolist())
    if len(np.unique(labels)) < 2:
        return None
    if isinstance(clf, SklearnClassifier) and not clf.include_unlabeled_samples:
        clf = clf.estimator
    if not hasattr(clf, "missing_label"):
        X, y = X[known], labels
        sample_weight = None if sample_weight is None else np.asarray(sample_weight)[known]
    weights = {} if sample_weight is None else {"sample_weight": sample_weight}
    return clone(clf).fit(X, y, **weights)


def _unwrapped(clf: Any) -> Any:
    """None if the wrapper could not fit its estimator."""
    if not isinstance(clf, SklearnClassifier):
        return clf
    if "estimator_" not in vars(clf):
        return clf.estimator
    return clf.estimator_ if clf.is_fitted_ else None
