"""Dense rows that are dear to compute, remembered by id."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arpal.checks import Ids


class RowMemo:
    """Row i lives in place i % capacity, so with a place per row this fills up to the matrix."""

    def __init__(self, capacity: int, like: NDArray[Any]) -> None:
        self.rows = np.empty((capacity, like.shape[1]), like.dtype)
        self._owners = np.full(capacity, -1, np.int64)

    def take(self, ids: Ids, compute: Callable[[Ids], Any]) -> NDArray[Any]:
        places = ids % len(self.rows)
        result, is_new = self.rows[places], self._owners[places] != ids
        if is_new.any():
            result[is_new] = compute(ids[is_new])
            places, first = np.unique(places[is_new], return_index=True)
            chosen = np.flatnonzero(is_new)[first]
            self._owners[places] = -1  # An interruption must not leave a row under another's id.
            self.rows[places] = result[chosen]
            self._owners[places] = ids[chosen]
        return result
