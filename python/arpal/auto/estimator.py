"""The default model, as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from arpal import _core, calibration
from arpal.auto.heads import LeastSquaresHead, PairwiseHead
from arpal.auto.plan import AutoPlan
from arpal.auto.tuning import Tuning
from arpal.checks import check_integer
from arpal.geometry import Floats
from arpal.matrices import rows_of
from arpal.plan import Labelled, State
from arpal.pool import Pool
from arpal.resources import Resources
from arpal.sklearn_input import validated, validated_matrix
from arpal.trainer import Trainer

_BLOCK_CELLS = 1 << 22


class AutoSVC(ClassifierMixin, BaseEstimator):
    """An SVM that learns its features from unlabelled rows and tunes its kernel on the labels.

    In a learner the features come from the whole pool; `fit` learns them from `X`. Either way the
    work on them is bounded: at most 50,000 rows are kept as landmarks. See docs/autosvc.md.

    Parameters
    ----------
    random_state : int
        For `fit`. A learner uses its own.
    n_threads : int, optional
        For `fit`; by default every core. It changes no result. A learner uses its own.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    choices_ : dict
        What it chose: "scaling", each view's share of the weight in "views", "column_weights"
        (mean 1; None for more than 128 columns), "machine", "gamma", "C" and "linear".
    """

    def __init__(self, *, random_state: int = 0, n_threads: int | None = None) -> None:
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn features from the rows of `X`, and tune and fit on all of them."""
        seed = check_integer("random_state", self.random_state, 0)
        matrix, y = validated(clone(self), X, y)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        labelled = Labelled(np.arange(len(codes)), codes.astype(np.int32), classes.tolist(), None)
        plan = self.plan(Pool(matrix, Resources(None, self.n_threads)), seed)
        trainer = Trainer(plan.revise(labelled))
        trainer.update(labelled, trainer.setup)
        model = trainer.model.reordered(list(range(len(classes))))
        self.__dict__.update(vars(plan.estimator(model, classes, labelled)))
        validate_data(self, X, skip_check_array=True)
        return self

    def decision_function(self, X: Any) -> Floats:
        """A score per class; for two classes one value per row, positive for `classes_[1]`."""
        scores = self.class_scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> NDArray[Any]:
        """The class of the largest score."""
        best = self.class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Floats:
        """Per class, calibrated on how each labelled row is predicted from the others."""
        return calibration.probabilities(self.class_scores(X), self._head.sharpness)

    def class_scores(self, X: Any) -> Floats:
        """A column for each of `classes_`, even if there are two."""
        check_is_fitted(self)
        matrix = validated_matrix(self, X)
        scores = np.zeros((matrix.shape[0], len(self.classes_)))
        if len(scores):
            # It names the row of a cell that is not finite.
            _core.profile(rows_of(matrix), False, self._head.embedding.views.n_threads)
        size = int(np.clip(_BLOCK_CELLS * len(scores) // max(1, matrix.size), 1024, 16_384))
        for first in range(0, len(scores), size):
            scores[first : first + size] = self._head.scores(matrix[first : first + size])
        return scores

    def plan(self, pool: Pool, seed: int, learned: State | None = None) -> AutoPlan:
        """This model inside a learner."""
        return AutoPlan(self, pool, seed, learned)

    def fitted_copy(
        self, head: LeastSquaresHead | PairwiseHead, tuning: Tuning, classes: NDArray[Any]
    ) -> Self:
        twin = clone(self)
        twin._head = head
        twin.classes_ = classes
        twin.n_features_in_ = len(head.embedding.views.scaling.scale)
        twin.choices_ = _choices(head, tuning)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _choices(head: LeastSquaresHead | PairwiseHead, tuning: Tuning) -> dict[str, Any]:
    embedding, views = head.embedding, head.embedding.views
    blocks = np.split(embedding.compact_weights, np.cumsum([*views.widths.values()])[:-1])
    weights = {name: float(block.mean()) for name, block in zip(views.widths, blocks, strict=True)}
    columns = None
    if views.is_wide:
        weights["columns"] = embedding.wide_weight
    else:
        columns = (blocks[0] + blocks[1]) / (weights["columns"] + weights["ranks"])
    total = sum(weights.values())
    if isinstance(head, PairwiseHead):
        name, gamma, C, linear = "one-vs-one", total * float(head.svc.gamma), head.svc.C, 0.0
    else:
        name, gamma, C, linear = "least squares", total, 1 / tuning.ridge, tuning.linear
    return {
        "scaling": views.scaling.name,
        "views": {view: weight / total for view, weight in weights.items()},
        "column_weights": columns,
        "machine": name,
        "gamma": gamma,
        "C": C,
        "linear": linear,
    }
