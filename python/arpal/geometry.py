"""Kernel values, angles and distances between rows of a pool, named by id."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.pool import Features

Floats = NDArray[np.float64]

_BLOCK_CELLS = 1 << 20
_DIAGONAL_BLOCK = 96


class Geometry:
    """The kernel space of some features. Each value depends on its two rows alone."""

    def __init__(self, features: Features, space: _core.Space) -> None:
        self.features = features
        self.space = space

    def unshifted(self) -> Geometry:
        """A solver shifts the origin of a linear kernel, which keeps distances but not angles."""
        space = self.space
        if space.kernel.type != _core.KernelType.linear:
            return self
        return Geometry(
            self.features, _core.Space(space.kernel, space.n_features, space.sparse, [])
        )

    def kernel(self, a: Ids, b: Ids) -> NDArray[np.float32]:
        """k(x, z) for x in `a` and z in `b`."""
        return self._between(self.features.rows(a), self.features.rows(b))

    def diagonal(self, ids: Ids) -> Floats:
        """k(x, x)."""
        values = np.ones(len(ids))
        if self.space.kernel.type not in (_core.KernelType.rbf, _core.KernelType.tanimoto):
            for first in range(0, len(ids), _DIAGONAL_BLOCK):
                rows = self.features.rows(ids[first : first + _DIAGONAL_BLOCK])
                values[first : first + len(rows)] = self._between(rows, rows).diagonal()
        return values

    def inverse_lengths(self, ids: Ids) -> Floats:
        """What turns kernel values into cosines; 0 for a zero vector."""
        diagonal = self.diagonal(ids)
        return np.where(diagonal > 0, diagonal, np.inf) ** -0.5

    def squared_distances(self, a: Ids, b: Ids) -> Floats:
        return squared_distances(self.kernel(a, b), self.diagonal(a), self.diagonal(b))

    def nearest(self, ids: Ids, centres: Ids, diagonal: Floats | None = None) -> Floats:
        """Each row's squared distance to the closest of `centres`, and infinity if there is none.

        `diagonal` is that of `ids`, if the caller has it.
        """
        if not len(centres):
            return np.full(len(ids), np.inf)
        own = self.diagonal(ids) if diagonal is None else diagonal
        theirs = self.diagonal(centres)
        is_flat = np.ptp(theirs) == 0
        closest = np.empty(len(ids))
        for part, block in self.blocks(ids, centres):
            if is_flat:
                closest[part] = theirs[0] - 2.0 * block.max(axis=1).astype(np.float64)
            else:
                closest[part] = (theirs - 2 * block).min(axis=1)
        return np.maximum(own + closest, 0)

    def blocks(self, a: Ids, b: Ids) -> Iterator[tuple[slice, NDArray[np.float32]]]:
        """`kernel(a, b)` in runs of rows, so that it is never held whole."""
        size = int(np.clip(_BLOCK_CELLS // max(1, len(b)), 256, 8192))
        others = self.features.rows(b)
        for first in range(0, len(a), size):
            part = slice(first, first + size)
            yield part, self._between(self.features.rows(a[part]), others)

    def columns(self, ids: Ids, n_wanted: int) -> Callable[[int], NDArray[np.float32]]:
        """A reader of columns of `kernel(ids, ids)`, of which about `n_wanted` will be read."""
        rows = self.features.rows(ids)
        # A lone column costs as much as some fifty in a block.
        if 50 * n_wanted >= len(ids) and len(ids) <= 4096:
            return self._between(rows, rows).__getitem__
        return lambda position: self._between(rows, rows.slice(position, 1))[:, 0]

    def distance_columns(self, ids: Ids, n_wanted: int) -> Callable[[int], Floats]:
        """As `columns`, for squared distances."""
        column, diagonal = self.columns(ids, n_wanted), self.diagonal(ids)
        return lambda at: squared_distances(column(at), diagonal, diagonal[at])

    def _between(self, a: _core.Rows, b: _core.Rows) -> NDArray[np.float32]:
        if not (len(a) and len(b)):
            return np.empty((len(a), len(b)), np.float32)
        return _core.kernel_matrix(self.space, a, b, self.features.resources.n_threads)


def squared_distances(kernel: NDArray[np.floating], own: Floats, theirs: Floats) -> Floats:
    """From a block of kernel values and the diagonals of its rows and of its columns."""
    distances = np.add.outer(own, theirs)
    distances -= 2 * kernel
    return np.maximum(distances, 0, out=distances)
