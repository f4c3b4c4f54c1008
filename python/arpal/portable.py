"""The core's records as plain arrays, for project files and for other processes."""

from __future__ import annotations

from typing import Any

from arpal import _core
from arpal.matrices import rows_of
from arpal.pool import Features

DUAL_FIELDS = ("classes", "n_support", "coef", "bias")


def fields_of(record: Any, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(record, name) for name in names}


def filled(record: Any, values: dict[str, Any], names: tuple[str, ...]) -> Any:
    for name in names:
        setattr(record, name, values[name])
    return record


class PortableModel:
    """A model that pickles, and scores the same to the last bit afterwards."""

    def __init__(self, model: _core.Model, features: Features) -> None:
        space, kernel = model.space, model.space.kernel
        self._kernel = kernel.type, kernel.gamma, kernel.coef0, kernel.degree
        self._layout = space.n_features, space.sparse, space.origin
        self._support_vectors = features.take(model.support_ids())
        self._dual = fields_of(model.dual(), DUAL_FIELDS)

    def native(self) -> _core.Model:
        return _core.Model(
            _core.Space(_core.Kernel(*self._kernel), *self._layout),
            rows_of(self._support_vectors),
            filled(_core.Dual(), self._dual, DUAL_FIELDS),
        )
