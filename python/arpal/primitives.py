"""The core's building blocks, for loops of one's own. `arpal.reference` has them in NumPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import svm
from sklearn.utils.validation import check_is_fitted

from arpal import _core
from arpal.auto.estimator import AutoSVC
from arpal.auto.machine import top_two_gap
from arpal.checks import Ids, check_choice, check_integer
from arpal.kernels import KERNELS
from arpal.native import native_model
from arpal.resources import thread_count
from arpal.scan import MARGIN
from arpal.sklearn_input import validated_rows
from arpal.svc import SVC


def margins(model: Any, X: Any, *, n_threads: int | None = None) -> NDArray[np.float32]:
    """u(x) = |max_c min_j f_cj| for each row: how narrowly the best class beats its closest rival.

    `model` is a fitted SVC, arpal's or scikit-learn's. With two classes u is |f|. For an
    AutoSVC it is the gap between the two highest class scores.
    """
    threads = thread_count(n_threads)
    if isinstance(model, AutoSVC):
        return top_two_gap(model.class_scores(X)).astype(np.float32)
    native = _native(model, "model", threads)
    return _core.Scanner(validated_rows(model, X)).scores(native, MARGIN.native(), 0, threads)


def top_q(scores: ArrayLike, q: int) -> Ids:
    """Indices of the `q` smallest scores, ascending, ties by index; all of them if there are fewer.

    O(len(scores) + q log q). Scores are compared as float32 or float64. NaN is an error.
    """
    values = np.asarray(scores)
    if values.ndim != 1:
        raise ValueError(f"scores must be one-dimensional, got shape {values.shape}.")
    if values.dtype.kind not in "biuf":
        raise TypeError(f"scores must be real numbers, got {values.dtype}.")
    dtype = np.float32 if values.dtype == np.float32 else np.float64
    q = min(check_integer("q", q, 0), len(values))
    return _core.top_q(np.require(values, dtype, ["C", "A"]), q)


def model_similarity(
    a: Any, b: Any, space: str = "kernel", *, n_threads: int | None = None
) -> float:
    """The cosine between two fitted SVCs: Eq. 1 and 2 of Huang, Pao and Lee.

    Each pair of classes contributes c_a' K(SV_a, SV_b) c_b, with coefficients signed by label; a
    pair that only one model has counts towards its norm alone. "kernel" needs equal kernels, and
    "input" sums the raw support vectors instead. Biases play no part.
    """
    threads = thread_count(n_threads)
    kernel = "linear" if check_choice("space", space, ("kernel", "input")) == "input" else None
    first = _native(a, "a", threads, kernel)
    _checked(b, "b")
    if a.n_features_in_ != b.n_features_in_:
        raise ValueError(f"a has {a.n_features_in_} features, but b has {b.n_features_in_}.")
    code_of = {label: code for code, label in enumerate(a.classes_.tolist())}
    codes = [code_of.setdefault(label, len(code_of)) for label in b.classes_.tolist()]
    if kernel is None and isinstance(b, SVC) and codes == b._native.classes:
        second = b._native
    else:
        second = native_model(b, threads, kernel, codes)
    norms = (None if kernel else getattr(model, "_squared_norm", None) for model in (a, b))
    return _core.model_similarity(first, second, threads, *norms)


def _checked(model: Any, name: str) -> None:
    if not isinstance(model, SVC | svm.SVC):
        raise TypeError(f"{name} must be a fitted SVC, arpal's or scikit-learn's; got {model!r}.")
    check_is_fitted(model)
    check_choice(f"the kernel of {name}", model.kernel, KERNELS)


def _native(model: Any, name: str, n_threads: int, kernel: str | None = None) -> _core.Model:
    _checked(model, name)
    if kernel is None and isinstance(model, SVC):
        return model._native
    return native_model(model, n_threads, kernel)
