"""Smoothing rows along the pool's neighbour graph, which pulls each cluster together."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from arpal.auto.columns import unit_variance_factor
from arpal.checks import Ids
from arpal.clustering import Points, k_means, nearest
from arpal.geometry import Floats
from arpal.matrices import times

#: Positions among the landmarks fit sixteen bits, and cell numbers eight.
MAX_LANDMARKS = 50_000
_N_NEIGHBOURS = 10
_CELL_ROWS = 400
_CELLS_PER_LANDMARK = 12
# A link that only one end makes often crosses from one cluster to another.
_ONE_WAY_WEIGHT = 0.2


@dataclass(frozen=True)
class Index:
    """Approximate neighbours: a landmark is filed under its few nearest cells, and a row searches
    only its own cell. The cost of a row does not grow with the pool."""

    points: Points
    centres: Points
    cells: NDArray[np.uint8]  # per landmark

    @classmethod
    def fit(cls, points: Points, rng: np.random.Generator, n_threads: int) -> Index:
        n_cells = len(points) // _CELL_ROWS
        if n_cells < 2 * _CELLS_PER_LANDMARK + 8:
            return cls(points, points[:1], np.zeros((len(points), 1), np.uint8))
        centres = k_means(points[:: _CELL_ROWS // 40], n_cells, rng, n_threads)
        cells, _ = nearest(points, centres, min(_CELLS_PER_LANDMARK, len(centres)), n_threads)
        return cls(points, centres, cells.astype(np.uint8))

    def neighbours(self, rows: Points, n_threads: int) -> NDArray[np.uint16]:
        k = min(_N_NEIGHBOURS + 1, len(self.points))
        found = np.empty((len(rows), k), np.uint16)
        own_cells = nearest(rows, self.centres, 1, n_threads)[0][:, 0].astype(np.uint8)
        for asking, members in zip(self._by_cell(own_cells), self._members, strict=True):
            if len(asking):
                members = members if len(members) >= k else np.arange(len(self.points))
                positions, _ = nearest(rows[asking], self.points[members], k, n_threads)
                found[asking] = members[positions]
        return found

    @cached_property
    def _members(self) -> list[Ids]:
        return [cell // self.cells.shape[1] for cell in self._by_cell(self.cells.ravel())]

    def _by_cell(self, cells: NDArray[np.uint8]) -> list[Ids]:
        ends = np.cumsum(np.bincount(cells, minlength=len(self.centres)))
        return np.split(np.argsort(cells, kind="stable"), ends[:-1])


def smoothed(points: Points, neighbours: NDArray[np.uint16], n_threads: int) -> Points:
    """Each point averaged with its neighbours over and over; centred, of total variance 1."""
    links = _links(neighbours, np.ones(neighbours.shape[1]), len(points))
    links = links.minimum(links.T) + np.float32(_ONE_WAY_WEIGHT) * links.maximum(links.T)
    averaging = sparse.csr_array(sparse.diags_array(1 / links.sum(axis=1)) @ links)
    # A larger pool has more rows to a cluster, so it takes more steps to cross one.
    for _ in range(round(np.sqrt(len(points)) / 9)):
        points = times(averaging, points, n_threads)
    centred = points - points.mean(axis=0, dtype=np.float64)
    # If nothing but rounding error is left, it must not be magnified.
    factor = min(unit_variance_factor(centred.var(axis=0).sum()), 30)
    return (factor * centred).astype(np.float32)


def neighbour_means(values: Points, neighbours: NDArray[np.uint16], n_threads: int) -> Points:
    """The i-th nearest counts 1/i."""
    weights = 1 / np.arange(1, neighbours.shape[1] + 1)
    return times(_links(neighbours, weights / weights.sum(), len(values)), values, n_threads)


def _links(neighbours: NDArray[np.uint16], weights: Floats, n_landmarks: int) -> sparse.csr_array:
    n_rows, k = neighbours.shape
    values = np.tile(weights.astype(np.float32), n_rows)
    parts = values, neighbours.flatten(), k * np.arange(n_rows + 1)
    return sparse.csr_array(parts, shape=(n_rows, n_landmarks))
