"""Kernels by scikit-learn's names."""

from __future__ import annotations

from typing import Any

from arpal import _core
from arpal.checks import check_choice, check_integer, check_number

KERNELS = ("linear", "rbf", "poly", "sigmoid", "tanimoto")
GAMMA_RULES = ("scale", "auto", "variance")


def make_kernel(name: Any, gamma: Any, coef0: Any = 0.0, degree: Any = 3) -> _core.Kernel:
    """Parameters that the kernel does not use are checked and then dropped."""
    name = check_choice("kernel", name, KERNELS)
    gamma = check_number("gamma", gamma, at_least=0)
    coef0 = check_number("coef0", coef0)
    degree = check_integer("degree", degree, 0, 1000)
    return _core.Kernel(
        getattr(_core.KernelType, name),
        gamma if name in ("rbf", "poly", "sigmoid") else 1.0,
        coef0 if name in ("poly", "sigmoid") else 0.0,
        degree if name == "poly" else 1,
    )


def resolve_gamma(gamma: Any, profile: _core.Profile) -> float:
    """A number, or that of a rule for the profiled rows.

    "scale" and "auto" are scikit-learn's. "variance" is 1 / (sum of the column variances), which
    unlike "scale" does not mistake a column far from zero for a wide one.
    """
    if not isinstance(gamma, str):
        return check_number("gamma", gamma, at_least=0)
    rule, n_features = check_choice("gamma", gamma, GAMMA_RULES), len(profile.mean)
    if rule == "auto":
        return 1.0 / n_features
    spread = profile.variance.sum() + (n_features * profile.mean.var() if rule == "scale" else 0)
    return float(1.0 / spread) if spread > 1e-300 else 1.0
