"""What AutoSVC learns from the pool alone: several views of a row, each of total variance 1.

Narrow rows are seen as scaled columns, as ranks and smoothed. Wide rows are seen reduced, smoothed
and, since reducing can lose what matters, as their scaled columns.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.auto import columns
from arpal.auto.columns import DenseScaling, Ranks, SparseScaling
from arpal.auto.landmarks import MAX_LANDMARKS, Index, neighbour_means, smoothed
from arpal.checks import Ids
from arpal.clustering import Points
from arpal.geometry import Floats
from arpal.matrices import Matrix, rows_of, times
from arpal.plan import State
from arpal.pool import Pool
from arpal.subspace import principal_subspace

_MAX_NARROW_COLUMNS = 128
_MAX_SPARSE_SHARE = 0.1
_DENSE_COMPONENTS = 50
_SPARSE_COMPONENTS = 100
# The leading axes would drown the rest, so each is divided by this power of its deviation.
_WHITENING = 0.3
_MAX_USED_COLUMNS = 50_000
_SAMPLE_BYTES = 24 << 20
_BLOCK_BYTES = 16 << 20


@dataclass(frozen=True)
class Reduction:
    """Leading principal components of scaled rows; for sparse ones, of the columns `used`."""

    mean: Floats
    axes: Points
    used: Ids | None
    is_unit: bool

    @classmethod
    def fit(cls, scaled: Matrix, is_unit: bool, n_threads: int) -> Reduction:
        used, size = None, _DENSE_COMPONENTS
        if not isinstance(scaled, np.ndarray):
            # A column that hardly any row has cannot shape the leading components.
            counts = np.bincount(scaled.indices[scaled.data != 0], minlength=scaled.shape[1])
            used = np.flatnonzero(counts >= min(counts.max(), 1 + scaled.shape[0] // 2500))
            used = np.sort(used[_core.top_q(-counts[used].astype(np.float64), _MAX_USED_COLUMNS)])
            scaled, size, is_unit = scaled[:, used], _SPARSE_COMPONENTS, True
        space = principal_subspace(scaled, size, n_threads)
        # An axis that holds only rounding error must not be magnified.
        gains = (space.shares + 1e-4) ** (-_WHITENING / 2)
        gains *= columns.unit_variance_factor(float(space.shares @ gains**2))
        axes = columns.dense(space.axes) * gains[:, None]
        return cls(space.mean, axes.astype(np.float32), used, is_unit)

    def __call__(self, scaled: Matrix, n_threads: int) -> Points:
        if self.used is None:
            points = _core.Projection(self.mean, rows_of(self.axes)).apply(
                rows_of(scaled), n_threads
            )
        else:
            by_column, offset = self._sparse_map
            points = times(scaled[:, self.used], by_column, n_threads) - offset
        if self.is_unit:
            points /= np.sqrt(columns.squared_lengths(points)).clip(min=1e-6)[:, None]
        return points

    @cached_property
    def _sparse_map(self) -> tuple[Points, Points]:
        offset = np.einsum("ij,j->i", self.axes, self.mean)
        return np.ascontiguousarray(self.axes.T), offset.astype(np.float32)


@dataclass(frozen=True)
class Views:
    scaling: DenseScaling | SparseScaling
    ranks: Ranks | None
    reduction: Reduction | None
    index: Index
    smoothed: Points  # per landmark
    n_threads: int

    @property
    def is_wide(self) -> bool:
        """Then the scaled columns are not part of `compact`, and are read from the pool."""
        return self.ranks is None

    @property
    def widths(self) -> dict[str, int]:
        """The views that `compact` puts side by side."""
        n_columns, n_reduced = len(self.scaling.scale), self.smoothed.shape[1]
        if self.is_wide:
            return {"reduced": n_reduced, "smoothed": n_reduced}
        return {"columns": n_columns, "ranks": n_columns, "smoothed": n_reduced}

    @property
    def n_bytes(self) -> int:
        axes = 2 * self.reduction.axes.nbytes if self.reduction else 0
        return 2 * self.smoothed.nbytes + 80 * len(self.smoothed) + axes

    def compact(self, X: Matrix) -> Points:
        points = _reduced(X, self.scaling, self.reduction, self.n_threads)
        return self._beside(X, points, self.index.neighbours(points, self.n_threads))

    def compact_pool(self, pool: Pool, graph: Graph) -> Points:
        """`compact` of the whole pool, without searching again for the landmarks' neighbours."""
        result = np.empty((pool.n_rows, sum(self.widths.values())), np.float32)
        for part in _blocks(pool, len(graph.ids)):
            ids = graph.ids[part]
            X = None if self.is_wide else pool.take(ids)
            result[ids] = self._beside(X, self.index.points[part], graph.neighbours[part])
        others = np.delete(np.arange(pool.n_rows), graph.ids)
        for part in _blocks(pool, len(others)):
            result[others[part]] = self.compact(pool.take(others[part]))
        return result

    def state(self) -> State:
        parts = {name: getattr(self, name) for name in ("scaling", "ranks", "reduction", "index")}
        saved = {name: part and _fields(part) for name, part in parts.items()}
        return {**saved, "smoothed": self.smoothed}

    @classmethod
    def restored(cls, state: State, n_threads: int) -> Views:
        scaling = DenseScaling if "mean" in state["scaling"] else SparseScaling
        return cls(
            scaling(**state["scaling"]),
            state["ranks"] and Ranks(**state["ranks"]),
            state["reduction"] and Reduction(**state["reduction"]),
            Index(**state["index"]),
            state["smoothed"],
            n_threads,
        )

    def _beside(self, X: Any, points: Points, neighbours: NDArray[np.uint16]) -> Points:
        own = [points] if self.ranks is None else [self.scaling(X), self.ranks(X)]
        return np.hstack([*own, neighbour_means(self.smoothed, neighbours, self.n_threads)])


@dataclass(frozen=True)
class Graph:
    """The landmarks' rows in the pool, and their nearest landmarks."""

    ids: Ids
    neighbours: NDArray[np.uint16]


def learn_views(pool: Pool, seed: int) -> tuple[Views, Graph]:
    """Reads a bounded number of rows, however large the pool."""
    rng, n_threads = np.random.default_rng([seed, 2]), pool.resources.n_threads
    # Copies of a row would be each other's only neighbours, and cancel the smoothing.
    drawn = rng.choice(pool.n_rows, min(pool.n_rows, 4 * MAX_LANDMARKS), replace=False)
    shuffled = drawn[np.sort(np.unique(pool.hashes[drawn], return_index=True)[1])][:MAX_LANDMARKS]
    ids = np.sort(shuffled)

    n_columns = pool.matrix.shape[1]
    is_wide = n_columns > _MAX_NARROW_COLUMNS
    probe = pool.take(shuffled[:200])
    n_filled = (probe != 0).sum()
    scaling: DenseScaling | SparseScaling
    if is_wide and n_filled < _MAX_SPARSE_SHARE * probe.shape[0] * n_columns:
        sample = pool.take(np.sort(shuffled[:20_000]))
        scaling = SparseScaling.fit(sample)
    else:
        size = np.clip(_SAMPLE_BYTES // (4 * n_columns), 1000, 20_000)
        sample = columns.dense(pool.take(np.sort(shuffled[:size])))
        scaling = DenseScaling.fit(sample, np.sqrt(pool.profile.variance * pool.n_rows))
    ranks = None if is_wide else Ranks.fit(sample)
    reduction = None
    if n_columns > _DENSE_COMPONENTS:
        is_unit = is_wide and columns.is_unit_length(sample[:200])
        reduction = Reduction.fit(scaling(sample), is_unit, n_threads)

    blocks = (pool.take(ids[part]) for part in _blocks(pool, len(ids)))
    points = np.vstack([_reduced(X, scaling, reduction, n_threads) for X in blocks])
    index = Index.fit(points, rng, n_threads)
    neighbours = index.neighbours(points, n_threads)
    views = Views(
        scaling, ranks, reduction, index, smoothed(points, neighbours, n_threads), n_threads
    )
    return views, Graph(ids, neighbours)


def _reduced(
    X: Matrix, scaling: DenseScaling | SparseScaling, reduction: Reduction | None, n_threads: int
) -> Points:
    return scaling(X) if reduction is None else reduction(scaling(X), n_threads)


def _blocks(pool: Pool, n_rows: int) -> list[slice]:
    block_bytes = min(_BLOCK_BYTES, pool.resources.memory_bytes // 40)
    size = max(1000, block_bytes // max(pool.row_bytes, 500))
    return [slice(first, first + size) for first in range(0, n_rows, size)]


def _fields(part: Any) -> State:
    return {field.name: getattr(part, field.name) for field in fields(part)}
