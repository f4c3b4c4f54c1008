"""The models that a learner accepts."""

from __future__ import annotations

from typing import Any


def checked_model(model: Any) -> Any:
    """An unfitted copy of `model`, or the default one."""
    from sklearn.base import clone

    from arpal.auto.estimator import AutoSVC

    if model is None:
        return AutoSVC()
    if isinstance(model, type) or not hasattr(model, "plan"):
        raise TypeError(
            f"model must be None, or an arpal.AutoSVC, SVC or PCASubspace, got {model!r}."
        )
    return clone(model)
