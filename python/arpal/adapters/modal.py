"""A query strategy for modAL's learners."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from arpal.adapters.scoring import margins_of
from arpal.checks import Ids, check_integer
from arpal.primitives import top_q


def margin_sampling(
    classifier: Any, X: Any, n_instances: int = 1, random_tie_break: bool = False
) -> tuple[Ids, NDArray[np.floating[Any]]]:
    """The positions in `X` of the rows of lowest margin, best first, and their margins.

    It takes the place of modAL's function of this name. `classifier` is a modAL learner or an
    estimator. Before the first fit all margins are 0, as in modAL.
    """
    n_instances = check_integer("n_instances", n_instances, 1)
    is_learner = hasattr(classifier, "query_strategy") and hasattr(classifier, "estimator")
    model = classifier.estimator if is_learner else classifier
    if is_learner and classifier.on_transformed:
        raise ValueError("arpal's margin_sampling takes raw rows; leave on_transformed False.")
    try:
        margins = margins_of(model, X)
    except NotFittedError:
        margins = np.zeros(X.shape[0] if hasattr(X, "shape") else len(X))
    order = np.arange(len(margins))
    if random_tie_break:
        np.random.shuffle(order)  # noqa: NPY002 - modAL's users seed the global generator.
    positions = order[top_q(margins[order], n_instances)]
    return positions, margins[positions]
