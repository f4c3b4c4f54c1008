"""The models that a learner accepts."""

from __future__ import annotations

from typing import Any

from arpal.kernels import KERNELS
from arpal.plan import Plan, State
from arpal.pool import Pool


def checked_model(model: Any) -> Any:
    """An unfitted copy of `model`, or the default one. scikit-learn's SVC becomes arpal's."""
    from sklearn.base import clone

    from arpal.auto.estimator import AutoSVC

    if model is None:
        return AutoSVC()
    if isinstance(model, type) or not (hasattr(model, "plan") or _gives_scores(model)):
        raise TypeError(
            "model must be None, an arpal.AutoSVC, SVC or PCASubspace, or a scikit-learn "
            f"classifier with predict_proba or decision_function; got {model!r}."
        )
    return clone(model) if hasattr(model, "plan") else _own_if_possible(clone(model))


def plan_of(model: Any, pool: Pool, seed: int, learned: State | None) -> Plan:
    if hasattr(model, "plan"):
        return model.plan(pool, seed, learned)
    from arpal.classifiers.plan import ClassifierPlan

    return ClassifierPlan(model, pool, seed)


def _gives_scores(model: Any) -> bool:
    from sklearn.base import BaseEstimator, is_classifier

    scores = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    return scores and isinstance(model, BaseEstimator) and is_classifier(model)


def _own_if_possible(model: Any) -> Any:
    from sklearn import svm

    from arpal.svc import SVC

    if type(model) is svm.SVC and model.kernel in KERNELS:
        return SVC(**model.get_params()).set_params(random_state=None)
    if getattr(model, "kernel", None) == "precomputed":
        raise ValueError(
            "a learner's X holds features, so its model's kernel cannot be precomputed."
        )
    # Otherwise a mistyped parameter would show only once two classes are known.
    if hasattr(model, "_parameter_constraints"):
        model._validate_params()
    return model
