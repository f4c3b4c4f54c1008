"""Checks on arguments. Each returns the value in its plain type or raises, naming the argument."""

from __future__ import annotations

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]


def check_integer(name: str, value: Any, minimum: int, maximum: int | None = None) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, got {value!r}.")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, got {value}.")
    if maximum is not None and int(value) > maximum:
        raise ValueError(f"{name} must be at most {maximum}, got {value}.")
    return int(value)


def check_number(
    name: str,
    value: Any,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    at_most: float = math.inf,
) -> float:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, got {value!r}.")
    number = float(value)
    for holds, rule in (
        (math.isfinite(number), "finite"),
        (number > above, f"above {above:g}"),
        (number >= at_least, f"at least {at_least:g}"),
        (number <= at_most, f"at most {at_most:g}"),
    ):
        if not holds:
            raise ValueError(f"{name} must be {rule}, got {value}.")
    return number


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, got {value!r}.")
    return bool(value)


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_ids(ids: Any, n_rows: int, name: str = "ids") -> Ids:
    """Row numbers of a pool of `n_rows`, as a one-dimensional array."""
    array = np.atleast_1d(np.asarray(ids))
    if array.ndim != 1:
        raise ValueError(f"{name} must be a flat list of row numbers, got shape {array.shape}.")
    if array.size and array.dtype.kind not in "iu":
        remedy = "; turn a mask into ids with np.flatnonzero" if array.dtype == bool else ""
        raise TypeError(f"{name} must be integer row numbers, got {array.dtype} values{remedy}.")
    if array.size and (array.min() < 0 or array.max() >= n_rows):
        position = int(np.argmax((array < 0) | (array >= n_rows)))
        raise ValueError(
            f"{name} has {array[position]} at position {position}, "
            f"but the rows of X are numbered 0 to {n_rows - 1}."
        )
    return array.astype(np.int64)
