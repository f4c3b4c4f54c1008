"""Labels between the forms that users give and get, and plain Python values."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray


def checked_labels(labels: Any) -> list[Hashable]:
    """The labels as plain Python values, or an error that names the first bad one."""
    given = labels
    if hasattr(labels, "tolist") and not _holds_times(labels):
        labels = labels.tolist()
    if isinstance(labels, str | bytes | Mapping | Set) or not isinstance(labels, Iterable):
        raise TypeError(f"labels must be a list or array of labels, not {given!r:.60}.")
    values = list(labels)
    for position, label in enumerate(values):
        if getattr(label, "ndim", None) == 0 and not _holds_times(label):
            label = values[position] = label.item()
        try:
            hash(label)
        except TypeError:
            raise TypeError(
                f"labels has {label!r:.60} at position {position}, which is not hashable; "
                "give each row one label, such as a string or an integer."
            ) from None
        if _is_missing(label):
            raise ValueError(
                f"labels has {label!r} at position {position}; "
                "leave that row out, or skip it if it cannot be judged."
            )
    return values


def label_array(labels: list[Hashable]) -> NDArray[Any]:
    if {type(label) for label in labels} in ({bool}, {int}, {float}, {str}):
        natural = np.array(labels)
        # NumPy rounds some huge integers and drops a string's trailing NULs.
        if natural.tolist() == labels and type(natural.tolist()[0]) is type(labels[0]):
            return natural
    return np.fromiter(labels, object, len(labels))


def _holds_times(values: Any) -> bool:
    """NumPy would turn these into bare integers."""
    return isinstance(values, np.ndarray | np.generic) and values.dtype.kind in "mM"


def _is_missing(label: Any) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas.NA has no truth value
        return True
