"""A number per class from any classifier, and the per-row scores that rankings sort by."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import entr, softmax

from arpal.auto.machine import top_two_gap
from arpal.geometry import Floats
from arpal.scan import Score


def has_probabilities(classifier: Any) -> bool:
    return hasattr(classifier, "predict_proba")


def class_scores(classifier: Any, X: Any) -> Floats:
    """A column for each of `classes_`: probabilities if it has them, else decision values."""
    if has_probabilities(classifier):
        scores = np.asarray(classifier.predict_proba(X), dtype=np.float64)
    else:
        scores = np.asarray(classifier.decision_function(X), dtype=np.float64)
        scores = np.outer(scores, [-0.5, 0.5]) if scores.ndim == 1 else scores
    if scores.shape[1] != len(classifier.classes_) or np.isnan(scores).any():
        raise ValueError(
            f"{type(classifier).__name__} must give one score per class, none of them NaN; it gave "
            f"{scores.shape[1]} columns for {len(classifier.classes_)} classes, with "
            f"{np.isnan(scores).sum()} NaN."
        )
    return scores


def row_scores(scores: Floats, are_probabilities: bool, score: Score, classes: list[int]) -> Floats:
    """`score` from the class scores, whose columns have the codes `classes`."""
    if score.kind == "margin":
        return top_two_gap(scores)
    if score.is_hunt:
        return scores[:, classes.index(score.target)] * (-1 if score.kind == "relevance" else 1)
    shares = scores if are_probabilities else softmax(scores, axis=1)
    return shares.max(axis=1) if score.kind == "confidence" else -entr(shares).sum(axis=1)
