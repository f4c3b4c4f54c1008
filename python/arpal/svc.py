"""A support vector classifier with scikit-learn's interface."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from arpal import _core
from arpal.checks import check_choice, check_integer, check_number
from arpal.feedback import Feedback, ScaledFeatures
from arpal.kernels import make_kernel, resolve_gamma
from arpal.matrices import Matrix, rows_of
from arpal.native import fitted_attributes, native_model, pair_sums
from arpal.plan import Labelled, Setup, State
from arpal.pool import Features
from arpal.resources import Resources, thread_count
from arpal.sklearn_input import validated, validated_rows
from arpal.trainer import warn_not_converged


class SVC(ClassifierMixin, BaseEstimator):
    """One-vs-one C-support vector classification, on the features as given.

    Parameters and fitted attributes have scikit-learn's names, meanings and signs. Kernel values
    are single precision. These differ or are new:

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "sigmoid", "tanimoto"}
    gamma : float or {"scale", "auto", "variance"}
        "variance" is 1 / (sum of the column variances). Inside a learner a rule is computed once,
        from the pool.
    cache_size : float, optional
        Megabytes for kernel values in `fit`; by default a quarter of what the process may use.
    solver : {"auto", "libsvm", "incremental"}
        For `fit`. "auto" is LIBSVM up to 500 rows and arpal's own solver, which is faster,
        beyond that or with `sample_weight` or `max_iter`. A learner always uses arpal's own.
    n_threads : int, optional
        By default every core. It changes no result.
    """

    support_vectors_: Matrix
    n_support_: NDArray[np.int32]
    dual_coef_: NDArray[np.float64]

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        solver: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.solver = solver
        self.n_threads = n_threads

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit from scratch. A row's cost is C times its class weight times its sample weight."""
        self._check_parameters()
        matrix, y = validated(clone(self), X, y)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        row_weights = _checked_sample_weight(sample_weight, len(codes))
        class_weights = self._class_weights(classes.tolist(), np.bincount(codes))
        costs = self.C * class_weights[codes] * row_weights
        kept = np.flatnonzero(costs)
        if len(present := np.unique(codes[kept])) < 2:
            raise ValueError(
                f"y needs at least two classes with non-zero weight; got {len(present)} class(es)."
            )

        cache_bytes = None if self.cache_size is None else max(1, int(self.cache_size * 2**20))
        resources = Resources(cache_bytes, self.n_threads)
        rows = rows_of(matrix)
        profile, _ = _core.profile(rows, False, resources.n_threads)
        gamma = resolve_gamma(self.gamma, profile)
        model, converged = _core.fit(
            _core.Space.around(make_kernel(self.kernel, gamma, self.coef0, self.degree), profile),
            rows.select(kept),
            codes[kept],
            costs[kept],
            getattr(_core.Solver, self.solver),
            _core.SolverOptions(
                self.tol, max(0, self.max_iter), resources.memory_bytes, resources.n_threads
            ),
        )
        if not converged:
            warn_not_converged()
        validate_data(self, X, skip_check_array=True)
        support = kept[model.support_ids()]
        self.adopt(model, classes[present], support, matrix[support], gamma)
        self.class_weight_ = class_weights[present]
        self.fit_status_ = int(not converged)
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """One value per row for two classes, positive for `classes_[1]`; else one per class
        ("ovr") or per pair of classes ("ovo")."""
        check_is_fitted(self)
        if len(self.classes_) == 2:
            return -self._evaluate(X, _core.Output.pair_values)[:, 0].astype(np.float64)
        by_pair = self.decision_function_shape == "ovo"
        output = _core.Output.pair_values if by_pair else _core.Output.soft_votes
        return self._evaluate(X, output).astype(np.float64)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most votes."""
        check_is_fitted(self)
        if self.break_ties and len(self.classes_) > 2:
            return self.classes_[self._evaluate(X, _core.Output.soft_votes).argmax(axis=1)]
        return self.classes_[self._evaluate(X, _core.Output.winner)[:, 0].astype(np.intp)]

    def class_scores(self, X: Any) -> NDArray[np.float32]:
        """Per class, the value of its closest contest with another class."""
        check_is_fitted(self)
        return self._evaluate(X, _core.Output.class_scores)

    @property
    def coef_(self) -> NDArray[np.float64]:
        """The weight vector of each pair of classes, for a linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available with a linear kernel.")
        return pair_sums(self.dual_coef_, self.n_support_, self.support_vectors_)

    def plan(self, pool: Features, seed: int, learned: State | None = None) -> FixedPlan:
        """This model inside a learner."""
        self._check_parameters()
        return FixedPlan(self, pool)

    def adopt(
        self,
        model: _core.Model,
        classes: NDArray[Any],
        support: NDArray[np.int64],
        support_vectors: Matrix,
        gamma: float,
    ) -> Self:
        """Become the fitted form of one of the core's models."""
        self.__dict__.update(fitted_attributes(model, support_vectors))
        self.classes_ = classes
        self.support_ = support
        self.n_features_in_ = support_vectors.shape[1]
        self._gamma = gamma
        self._native = native_model(self, thread_count(self.n_threads))
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "support_vectors_" in state:
            self._native = native_model(self, thread_count(self.n_threads))

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _evaluate(self, X: Any, output: _core.Output) -> NDArray[np.float32]:
        scanner = _core.Scanner(validated_rows(self, X))
        return scanner.evaluate(self._native, output, 0, thread_count(self.n_threads))

    def _check_parameters(self) -> None:
        check_number("C", self.C, above=0, at_most=1e20)
        check_number("tol", self.tol, above=0)
        check_integer("max_iter", self.max_iter, -1, 2**62)
        check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        check_choice("solver", self.solver, ("auto", "libsvm", "incremental"))
        thread_count(self.n_threads)
        if self.cache_size is not None:
            check_number("cache_size", self.cache_size, above=0)
        if isinstance(self.class_weight, Mapping):
            for label, weight in self.class_weight.items():
                check_number(f"class_weight[{label!r}]", weight, at_least=0, at_most=1e10)
        elif self.class_weight is not None:
            check_choice("class_weight", self.class_weight, ("balanced",))

    def _class_weights(self, classes: Sequence[Any], counts: NDArray[Any]) -> NDArray[np.float64]:
        if self.class_weight == "balanced":
            return counts.sum() / (max(1, np.count_nonzero(counts)) * np.maximum(counts, 1))
        weights = self.class_weight if isinstance(self.class_weight, Mapping) else {}
        return np.array([weights.get(label, 1.0) for label in classes], dtype=np.float64)


class FixedPlan:
    """An SVC inside a learner: the pool's own features, and one kernel for good."""

    def __init__(self, svc: SVC, pool: Features) -> None:
        if isinstance(svc.class_weight, Mapping) and 0 in svc.class_weight.values():
            raise ValueError("class_weight must be positive inside a learner; skip rows instead.")
        self._svc = svc
        self._pool = pool
        self.feedback = Feedback(pool)
        self.neutral: Features = pool
        self.n_cold_labels = 0
        self._gamma = resolve_gamma(svc.gamma, pool.profile)
        self._kernel = make_kernel(svc.kernel, self._gamma, svc.coef0, svc.degree)

    def revise(self, labelled: Labelled) -> Setup:
        svc = self._svc
        costs = svc.C * self._class_weights(labelled)[labelled.codes]
        return Setup(self.feedback.features, self._kernel, costs, svc.tol, max(0, svc.max_iter))

    def estimator(self, model: _core.Model, classes: NDArray[Any], labelled: Labelled) -> Any:
        svc = clone(self._svc).set_params(gamma=self._gamma)
        svc.n_threads = svc.n_threads or self._pool.resources.n_threads
        support, features = model.support_ids(), self.feedback.features
        svc.adopt(model, classes, support, features.take(support), self._gamma)
        svc.class_weight_ = self._class_weights(labelled)[model.classes]
        if isinstance(features, ScaledFeatures):
            from arpal.transformed import ReweightedSVC

            reweighted = ReweightedSVC(clone(svc), features.scaling.weights)
            return reweighted.adopt(features.scaling, svc, svc.n_features_in_)
        return svc

    def judge(self) -> None:
        return None

    def learned(self) -> State:
        return {}

    def state(self) -> State:
        return self.feedback.state()

    def restore(self, state: State) -> None:
        self.feedback.answer(**state)

    def _class_weights(self, labelled: Labelled) -> NDArray[np.float64]:
        counts = np.bincount(labelled.codes, minlength=len(labelled.classes))
        return self._svc._class_weights(labelled.classes, counts)


def _checked_sample_weight(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.float64]:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    if weights.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight must have shape ({n_rows},), got {weights.shape}.")
    weights = np.broadcast_to(weights, n_rows)
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise ValueError(
            f"sample_weight has {weights[bad[0]]} at row {bad[0]}; weights are finite and not "
            "negative."
        )
    return weights
