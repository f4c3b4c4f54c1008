from __future__ import annotations

from array import array

import numpy as np
from numpy.typing import NDArray


class RowSet:
    """Row ids with constant-time changes, kept contiguous so that copying them out is a memcpy."""

    def __init__(self) -> None:
        self.slot: dict[int, int] = {}
        self._ids = array("q")

    def add(self, row: int) -> None:
        if row not in self.slot:
            self.slot[row] = len(self._ids)
            self._ids.append(row)

    def remove(self, row: int) -> None:
        """The last row fills the gap, so removing the newest row keeps the order."""
        slot, last = self.slot.pop(row), self._ids.pop()
        if last != row:
            self._ids[slot] = last
            self.slot[last] = slot

    def to_array(self) -> NDArray[np.int64]:
        return np.array(self._ids, dtype=np.int64)
