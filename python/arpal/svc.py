"""A support vector classifier with scikit-learn's interface."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from arpal import _core, calibration, libsvm_file
from arpal.checks import check_choice, check_flag, check_integer, check_number
from arpal.feedback import Feedback
from arpal.kernels import make_kernel, resolve_gamma
from arpal.matrices import Matrix, rows_of
from arpal.native import fitted_attributes, native_model, pair_sums
from arpal.plan import Labelled, Setup, State
from arpal.pool import Features, Pool
from arpal.resources import Resources, thread_count
from arpal.sklearn_input import validated, validated_rows
from arpal.trainer import warn_not_converged

_MAX_C = 1e20


class SVC(ClassifierMixin, BaseEstimator):
    """One-vs-one C-support vector classification, on the features as given.

    Parameters and fitted attributes have scikit-learn's names, meanings and signs. Kernel values
    are single precision. These differ or are new:

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "sigmoid", "tanimoto", "precomputed"} or callable
        The last two leave the core nothing to compute, so scikit-learn fits and applies them.
    gamma : float or {"scale", "auto", "variance"}
        "variance" is 1 / (sum of the column variances). Inside a learner a rule is computed once,
        from the pool.
    probability : bool
        Offer `predict_proba`: a softmax of the class scores, calibrated by cross-validation.
    shrinking, verbose, random_state
        Accepted, and without effect: a fit is silent and repeatable.
    cache_size : float, optional
        Megabytes for kernel values in `fit`; by default a quarter of what the process may use.
    solver : {"auto", "libsvm", "incremental"}
        For `fit`. "auto" is LIBSVM up to 100 rows and arpal's own solver, which is faster,
        beyond that or with `sample_weight` or `max_iter`. A learner always uses arpal's own.
    n_threads : int, optional
        By default every core. It changes no result.
    """

    support_vectors_: Matrix
    n_support_: NDArray[np.int32]
    dual_coef_: NDArray[np.float64]
    _delegate: Any
    _sharpness: float | None
    _squared_norm: float | None
    #: Positions in `classes_`, if tied votes go to them in another order, as a LIBSVM file's may.
    _vote_order: list[int] | None

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[..., Any] = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float | None = None,
        class_weight: Mapping[Any, float] | str | None = None,
        verbose: bool | int = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        solver: str = "auto",
        n_threads: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.solver = solver
        self.n_threads = n_threads

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit from scratch. A row's cost is C times its class weight times its sample weight."""
        self._check_parameters()
        if self._has_own_kernel:
            return self._fit_in_scikit_learn(X, y, sample_weight)
        matrix, y = validated(clone(self), X, y)
        check_classification_targets(y)
        classes, codes = np.unique(y, return_inverse=True)
        row_weights = _checked_sample_weight(sample_weight, len(codes))
        class_weights = self._class_weights(classes.tolist(), np.bincount(codes))
        costs = min(self.C, _MAX_C) * class_weights[codes] * row_weights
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
        kernel = make_kernel(self.kernel, gamma, self.coef0, self.degree)
        model, converged, n_iterations, squared_norm = _core.fit(
            _core.Space.around(kernel, profile),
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
        sharpness = None
        if self._has_probabilities():
            setup = Setup(
                Pool(matrix, resources), kernel, costs[kept], self.tol, max(0, self.max_iter)
            )
            labelled = Labelled(kept, codes[kept].astype(np.int32), classes.tolist(), None)
            sharpness = calibration.svm_sharpness(setup, labelled)
        validate_data(self, X, skip_check_array=True)
        support = kept[model.support_ids()]
        self.adopt(model, classes[present], support, matrix[support], gamma)
        self.class_weight_ = class_weights[present]
        self.fit_status_ = int(not converged)
        self.n_iter_ = np.array(n_iterations)
        self.shape_fit_ = matrix.shape
        self._sharpness, self._squared_norm = sharpness, squared_norm
        return self

    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """One value per row for two classes, positive for `classes_[1]`; else one per class
        ("ovr") or per pair of classes ("ovo")."""
        check_is_fitted(self)
        if self._delegate is not None:
            return self._delegate.decision_function(X)
        if len(self.classes_) == 2:
            return -self._evaluate(X, _core.Output.pair_values)[:, 0].astype(np.float64)
        by_pair = self.decision_function_shape == "ovo"
        output = _core.Output.pair_values if by_pair else _core.Output.soft_votes
        return self._evaluate(X, output).astype(np.float64)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the most votes."""
        check_is_fitted(self)
        if self._delegate is not None:
            return self._delegate.predict(X)
        if self.break_ties and len(self.classes_) > 2:
            return self.classes_[self._evaluate(X, _core.Output.soft_votes).argmax(axis=1)]
        voter = self._voter()
        winners = self._evaluate(X, _core.Output.winner, voter)[:, 0].astype(np.intp)
        return self.classes_[voter.classes][winners]

    def _has_probabilities(self) -> bool:
        return self.probability != "deprecated" and bool(self.probability)

    @available_if(_has_probabilities)
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A column for each of `classes_`. It needs `probability=True`."""
        check_is_fitted(self)
        if self._delegate is not None:
            return self._delegate.predict_proba(X)
        if self._sharpness is None:
            raise NotFittedError("this SVC was not fitted with probability=True.")
        return calibration.probabilities(self.class_scores(X), self._sharpness)

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: Any) -> NDArray[np.float64]:
        return np.log(np.maximum(self.predict_proba(X), np.finfo(np.float64).tiny))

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

    def save_libsvm(self, path: str | os.PathLike[str]) -> None:
        """Write a model file for LIBSVM's `svm-predict`. The classes must be integers."""
        check_is_fitted(self)
        libsvm_file.check_kernel(self.kernel)
        voter = self._voter()
        kernel = {name: getattr(self, name) for name in ("kernel", "degree", "coef0")}
        libsvm_file.write(
            Path(path),
            {**kernel, "gamma": self._gamma},
            self.classes_[voter.classes],
            fitted_attributes(voter, self.support_vectors_[voter.support_ids()]),
        )

    @classmethod
    def load_libsvm(
        cls,
        path: str | os.PathLike[str],
        n_features: int | None = None,
        *,
        zero_based: bool = False,
    ) -> Self:
        """The fitted model in a file of LIBSVM's `svm-train`.

        A file does not say how wide the rows are; by default they end with its last feature.
        `zero_based` is for a model of data whose features were numbered from 0.
        """
        parameters, labels, fitted = libsvm_file.read(Path(path), n_features, zero_based)
        as_written = cls(**parameters)
        as_written.__dict__.update(fitted, classes_=labels, _gamma=as_written.gamma)
        classes, codes = np.unique(labels, return_inverse=True)
        model = native_model(as_written, thread_count(None), codes=codes.tolist())
        model = model.reordered(list(range(len(classes))))
        support, svc = model.support_ids(), cls(**parameters)
        svc.adopt(model, classes, support, as_written.support_vectors_[support], float(svc.gamma))
        svc._vote_order = codes.tolist()
        return svc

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
        self._delegate = self._sharpness = self._squared_norm = self._vote_order = None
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
        if "support_vectors_" in state and self._delegate is None:
            self._native = native_model(self, thread_count(self.n_threads))

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags

    @property
    def _has_own_kernel(self) -> bool:
        return callable(self.kernel) or self.kernel == "precomputed"

    def _fit_in_scikit_learn(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None) -> Self:
        from sklearn import svm

        names = "C kernel tol class_weight max_iter decision_function_shape break_ties random_state"
        delegate = svm.SVC(**{name: getattr(self, name) for name in names.split()})
        if self._has_probabilities():
            delegate.set_params(probability=True)
        delegate.fit(X, y, sample_weight)
        fitted = {name: value for name, value in vars(delegate).items() if name.endswith("_")}
        self.__dict__.pop("_native", None)
        self.__dict__.update(fitted, n_support_=delegate.n_support_, _delegate=delegate)
        return self

    def _voter(self) -> _core.Model:
        return self._native.reordered(self._vote_order) if self._vote_order else self._native

    def _evaluate(
        self, X: Any, output: _core.Output, model: _core.Model | None = None
    ) -> NDArray[np.float32]:
        if self._delegate is not None:
            raise ValueError("class scores need one of arpal's own kernels.")
        scanner = _core.Scanner(validated_rows(self, X))
        return scanner.evaluate(model or self._native, output, 0, thread_count(self.n_threads))

    def _check_parameters(self) -> None:
        if math.inf != self.C:  # A hard margin.
            check_number("C", self.C, above=0, at_most=_MAX_C)
        if self.probability != "deprecated":  # scikit-learn's own default
            check_flag("probability", self.probability)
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
        costs = min(svc.C, _MAX_C) * self._class_weights(labelled)[labelled.codes]
        return Setup(self.feedback.features, self._kernel, costs, svc.tol, max(0, svc.max_iter))

    def estimator(self, model: _core.Model, classes: NDArray[Any], labelled: Labelled) -> Any:
        svc = clone(self._svc).set_params(gamma=self._gamma)
        svc.n_threads = svc.n_threads or self._pool.resources.n_threads
        support, features = model.support_ids(), self.feedback.features
        svc.adopt(model, classes, support, features.take(support), self._gamma)
        svc.class_weight_ = self._class_weights(labelled)[model.classes]
        if svc._has_probabilities():
            svc._sharpness = calibration.svm_sharpness(self.revise(labelled), labelled)
        if scaling := self.feedback.scaling:
            from arpal.transformed import ReweightedSVC

            reweighted = ReweightedSVC(clone(svc), scaling.weights)
            return reweighted.adopt(scaling, svc, svc.n_features_in_)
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
