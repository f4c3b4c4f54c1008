"""The models that a learner accepts."""

from __future__ import annotations

from typing import Any


def checked_model(model: Any) -> Any:
    """An unfitted copy of `model`, or the default one."""
    from sklearn.base import clone

    from arpal.svc import SVC

    if model is None:
        return SVC(C=10.0, gamma="variance")
    if isinstance(model, type) or not hasattr(model, "plan"):
        raise TypeError(f"model must be None or an instance of arpal.SVC, got {model!r}.")
    return clone(model)
