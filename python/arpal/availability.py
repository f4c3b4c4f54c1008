"""Which rows may be asked for. Copies of a row wait until every distinct row has had its turn."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from arpal.checks import Ids
from arpal.scan import Mask

_NO_IDS = np.empty(0, np.int64)


class Availability:
    def __init__(self, hashes: NDArray[np.uint64]) -> None:
        ordered = np.sort(hashes)
        repeated = np.unique(ordered[1:][ordered[1:] == ordered[:-1]])
        # The rows that have copies, ascending, and for each the first row equal to it.
        self._copies = np.flatnonzero(np.isin(hashes, repeated)) if len(repeated) else _NO_IDS
        _, first, group = np.unique(hashes[self._copies], return_index=True, return_inverse=True)
        self._originals = self._copies[first][group]
        self._mask = np.ones(len(hashes), dtype=bool)
        self._mask[self._copies] = self._copies == self._originals
        self._closed = self._reopened = _NO_IDS

    def eligible(self, unavailable: Ids, wanted: Ids = _NO_IDS) -> Mask:
        """A mask of the available rows that equal no unavailable one, nor each other.

        Rows equal to one in `wanted` are finds rather than waste, so one of each is let in.
        The mask is reused by the next call, which keeps calls cheap on a huge pool.
        """
        self._mask[self._reopened] = False
        self._mask[self._closed] = True
        self._closed, self._reopened = self._original_of(unavailable), _NO_IDS
        self._mask[self._closed] = False
        if len(wanted) and len(self._copies):
            is_open = np.isin(self._originals, self._original_of(wanted))
            is_open &= ~np.isin(self._copies, unavailable)
            _, first = np.unique(self._originals[is_open], return_index=True)
            self._reopened = self._copies[is_open][first]
            self._mask[self._reopened] = True
        return self._mask

    def spare_copies(self, unavailable: Ids, batch: Ids) -> tuple[Ids, Ids]:
        """The copies left after `batch`: one of each row that the batch lacks, and then the rest,
        with the distinct rows taking turns."""
        in_batch = np.isin(self._copies, batch)
        is_left = ~in_batch & ~np.isin(self._copies, unavailable)
        order = np.argsort(self._originals[is_left], kind="stable")
        ids, originals = self._copies[is_left][order], self._originals[is_left][order]
        turn = np.arange(len(ids)) - np.searchsorted(originals, originals)
        turn += np.isin(originals, self._originals[in_batch])
        return ids[turn == 0], ids[turn > 0][np.argsort(turn[turn > 0], kind="stable")]

    def _original_of(self, ids: Ids) -> Ids:
        if not len(self._copies):
            return ids
        places = np.searchsorted(self._copies, ids).clip(max=len(self._copies) - 1)
        return np.where(self._copies[places] == ids, self._originals[places], ids)
