"""A learner's arguments as JSON. Only arpal's own classes are ever built from a file."""

from __future__ import annotations

import inspect
from collections.abc import Mapping
from typing import Any, cast

import numpy as np

import arpal
from arpal.store.events import decode_label, encode_label

# They change how long a result takes, never what it is.
_RESOURCES = ("n_threads", "cache_size", "cache")


class ForeignClassError(ValueError):
    """The settings name a class that arpal does not have."""


class DeferredAutoSVC:
    """Stands in for a stored AutoSVC until it has to predict.

    Picking rows needs only its plan, while the estimator imports scikit-learn, which would take
    longer than all the rest of a command.
    """

    def __init__(self, described: dict[str, Any]) -> None:
        self.described = described

    def plan(self, *arguments: Any) -> Any:
        from arpal.auto.plan import AutoPlan

        return AutoPlan(cast(Any, self), *arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(rebuild(self.described), name)


def describe(value: Any) -> Any:
    """An object is its class's name and its constructor's arguments, found as attributes."""
    if isinstance(value, DeferredAutoSVC):
        return value.described
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, bytes):
        return encode_label(value)
    if isinstance(value, Mapping):
        return {"items": [[describe(key), describe(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple | range):
        items = [describe(item) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    kind = type(value)
    is_own = kind.__module__.startswith("arpal.")
    if not (is_own or isinstance(value, arpal.strategies.Strategy) or hasattr(value, "get_params")):
        return {"foreign": getattr(value, "__qualname__", kind.__qualname__), "arguments": {}}
    names = [n for n in inspect.signature(kind).parameters if n not in _RESOURCES]
    arguments = {name: describe(getattr(value, name)) for name in names if hasattr(value, name)}
    return {"class" if is_own else "foreign": kind.__name__, "arguments": arguments}


def rebuild(described: Any) -> Any:
    if isinstance(described, list):
        return [rebuild(item) for item in described]
    if not isinstance(described, dict) or "bytes" in described:
        return decode_label(described)
    if "items" in described:
        return {rebuild(key): rebuild(item) for key, item in described["items"]}
    if "tuple" in described:
        return tuple(rebuild(described["tuple"]))
    kind = _own_class(described.get("class", ""))
    if kind is None:
        raise ForeignClassError(described.get("class") or described.get("foreign"))
    return kind(**{name: rebuild(item) for name, item in described["arguments"].items()})


def normalised(described: Any) -> Any:
    """With today's defaults for any argument that the writing release did not have."""
    try:
        return describe(rebuild(described))
    except ForeignClassError:
        return described


def in_words(described: Any) -> str:
    try:
        return repr(rebuild(described))
    except ForeignClassError:
        if not isinstance(described, dict) or "arguments" not in described:
            return "..."
        arguments = (f"{name}={in_words(item)}" for name, item in described["arguments"].items())
        return f"{described.get('class') or described['foreign']}({', '.join(arguments)})"


def _own_class(name: str) -> type | None:
    if name in ("SVC", "AutoSVC", "PCASubspace", "Ranking"):
        return getattr(arpal, name)
    family = [arpal.strategies.Strategy]
    for kind in family:
        if kind.__name__ == name and kind.__module__.startswith("arpal."):
            return kind
        family += kind.__subclasses__()
    return None
