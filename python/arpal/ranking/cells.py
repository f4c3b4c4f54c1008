"""A partition of the pool into about sqrt(N) k-means cells, made in one pass."""

from __future__ import annotations

import math
import weakref
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from arpal.blas import one_blas_thread
from arpal.checks import Ids
from arpal.clustering import k_means, nearest
from arpal.matrices import Matrix
from arpal.pool import Features
from arpal.subspace import Subspace, principal_subspace

_MAX_CELLS = 2048
_SAMPLE_PER_CELL = 20
_SUBSPACE_ROWS = 10_000
_N_COMPONENTS = 32

_MADE: weakref.WeakKeyDictionary[Features, Cells] = weakref.WeakKeyDictionary()


class Cells:
    """A pure function of the rows, so it is made again rather than saved."""

    @staticmethod
    def of(features: Features) -> Cells:
        if features not in _MADE:
            _MADE[features] = Cells(features)
        return _MADE[features]

    def __init__(self, features: Features) -> None:
        n_cells = min(math.isqrt(features.n_rows), _MAX_CELLS)
        n_threads = features.resources.n_threads
        features.resources.claim(self, 10 * features.n_rows)
        reduced = _evened_subspace(features)
        sample = features.spread_ids(_SAMPLE_PER_CELL * n_cells)
        parts = np.array_split(sample, math.ceil(len(sample) / 4096))
        points = np.vstack([reduced(features.take(ids)) for ids in parts])
        means = k_means(points, n_cells, np.random.default_rng(0), n_threads)

        def cells_of(_: int, block: Matrix) -> NDArray[np.uint16]:
            return nearest(reduced(block), means, 1, n_threads)[0][:, 0].astype(np.uint16)

        #: Per cell, the sampled row nearest its mean.
        self.centres: Ids = sample[nearest(means, points, 1, n_threads)[0][:, 0]]
        self.of_row = np.concatenate(features.map_blocks(cells_of, "Indexing rows"))
        self.sizes = np.bincount(self.of_row, minlength=len(means))
        self._starts = np.cumsum(self.sizes) - self.sizes
        self._rows = np.argsort(self.of_row, kind="stable")

    def members(self, cell: int) -> Ids:
        return self._rows[self._starts[cell] : self._starts[cell] + self.sizes[cell]]

    def runs(self, cursors: Ids, counts: Ids) -> Ids:
        """From each cell, `counts` members from its cursor on, wrapping round."""
        cells = np.repeat(np.arange(len(counts)), counts)
        steps = np.arange(len(cells)) - (np.cumsum(counts) - counts)[cells]
        # A prime stride spreads a short run over the whole cell, in case the pool is sorted.
        places = (cursors[cells] + steps) % self.sizes[cells] * 2_147_483_647 % self.sizes[cells]
        return self._rows[self._starts[cells] + places]


def _evened_subspace(features: Features) -> Subspace:
    """Principal axes, with outsized columns scaled down so that they do not decide alone."""
    sample = features.take(features.spread_ids(_SUBSPACE_ROWS))
    n_threads, spreads = features.resources.n_threads, np.sqrt(features.profile.variance)
    with one_blas_thread():
        if not isinstance(sample, np.ndarray) or not spreads.any():
            return principal_subspace(sample, _N_COMPONENTS, n_threads)
        scales = 1 / np.maximum(spreads, 3 * np.median(spreads[spreads > 0]))
        mean = features.profile.mean
        subspace = principal_subspace(
            ((sample - mean) * scales).astype(np.float32), _N_COMPONENTS, n_threads
        )
    return replace(subspace, mean=mean, axes=subspace.axes * scales)
