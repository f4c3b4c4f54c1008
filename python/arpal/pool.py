"""A pool's rows as a model sees them: as given, or through a transform."""

from __future__ import annotations

from collections.abc import Callable, Iterator

import numpy as np
from scipy import sparse

from arpal import _core
from arpal.checks import Ids
from arpal.matrices import Matrix, rows_of
from arpal.resources import Resources

Transform = Callable[[Matrix], Matrix]

_PROFILE_ROWS = 4096
# Hashes, copies, flags and one round's scores.
_BYTES_PER_ROW = 24


class Features:
    """One row of features per pool row. `matrix` holds them all, or is None if they do not fit."""

    matrix: Matrix | None
    profile: _core.Profile
    resources: Resources
    n_rows: int
    #: What one row takes in single precision, on average.
    row_bytes: int
    _rows: _core.Rows

    def transform(self, X: Matrix) -> Matrix:
        """The features of new raw rows."""
        return X

    def take(self, ids: Ids) -> Matrix:
        """A copy of some rows' features."""
        assert self.matrix is not None
        return self.matrix[ids]

    def rows(self, ids: Ids) -> _core.Rows:
        return rows_of(self.take(ids)) if self.matrix is None else self._rows.select(ids)

    def blocks(self) -> Iterator[tuple[int, _core.Rows]]:
        """All rows, as runs with the id of their first row."""
        yield 0, self._rows

    def slice(self, first: int, end: int) -> Matrix:
        assert self.matrix is not None
        return self.matrix[first:end]

    def spread_ids(self, size: int) -> Ids:
        """Up to `size` rows, ascending, that stand for the pool however it is sorted."""
        size = min(size, self.n_rows)
        return np.sort(np.random.default_rng(0).choice(self.n_rows, size, replace=False))


class Pool(Features):
    """The rows as given, checked and hashed in one pass."""

    matrix: Matrix

    def __init__(self, matrix: Matrix, resources: Resources) -> None:
        if matrix.shape[0] == 0:
            raise ValueError("X has no rows.")
        self.matrix = matrix
        self.resources = resources
        self.n_rows = matrix.shape[0]
        self.row_bytes = _row_bytes(matrix)
        self._rows = rows_of(matrix)
        self.profile, self.hashes = _core.profile(self._rows, True, resources.n_threads)
        resources.claim(self, _BYTES_PER_ROW * self.n_rows + 64 * matrix.shape[1])


class MappedFeatures(Features):
    """`transform` of a pool: stored if it fits in memory, and otherwise computed block by block.

    For picks not to depend on memory, a row's result must not depend on the rows beside it.
    `matrix` is the result for the whole pool, if the caller has it already. Features of which
    only a few rows are ever read need not be `stored`.
    """

    def __init__(
        self,
        pool: Features,
        transform: Transform,
        matrix: Matrix | None = None,
        stored: bool = True,
    ) -> None:
        self._pool = pool
        self._transform = transform
        self.resources = pool.resources
        self.n_rows = pool.n_rows
        sample_ids = pool.spread_ids(_PROFILE_ROWS)
        sample = transform(pool.take(sample_ids)) if matrix is None else matrix[sample_ids]
        self.profile, _ = _core.profile(rows_of(sample), False, self.resources.n_threads)
        self.row_bytes = _row_bytes(sample)
        if matrix is None and len(sample_ids) == self.n_rows:
            matrix = sample
        self.matrix = None
        fits = self.n_rows * self.row_bytes <= self.resources.spare_bytes // 2
        if matrix is not None or (stored and fits):
            self.resources.claim(self, self.n_rows * self.row_bytes)
            self.matrix = self._whole(sample) if matrix is None else matrix
            self._rows = rows_of(self.matrix)

    def transform(self, X: Matrix) -> Matrix:
        return self._transform(self._pool.transform(X))

    def take(self, ids: Ids) -> Matrix:
        return self._transform(self._pool.take(ids)) if self.matrix is None else self.matrix[ids]

    def slice(self, first: int, end: int) -> Matrix:
        if self.matrix is None:
            return self._transform(self._pool.slice(first, end))
        return self.matrix[first:end]

    def blocks(self) -> Iterator[tuple[int, _core.Rows]]:
        if self.matrix is None:
            return ((first, rows_of(block)) for first, block in self._computed_blocks())
        return super().blocks()

    def _computed_blocks(self) -> Iterator[tuple[int, Matrix]]:
        block_bytes = min(self.resources.memory_bytes // 20, 128 << 20)
        size = max(256, block_bytes // max(self.row_bytes, self._pool.row_bytes))
        for first in range(0, self.n_rows, size):
            yield first, self.slice(first, first + size)

    def _whole(self, sample: Matrix) -> Matrix:
        if not isinstance(sample, np.ndarray):
            return sparse.vstack([block for _, block in self._computed_blocks()], format="csr")
        whole = np.empty((self.n_rows, sample.shape[1]), sample.dtype)
        for first, block in self._computed_blocks():
            whole[first : first + len(block)] = block
        return whole


def _row_bytes(matrix: Matrix) -> int:
    if isinstance(matrix, np.ndarray):
        return 4 * matrix.shape[1]
    return 8 + 8 * matrix.nnz // matrix.shape[0]
