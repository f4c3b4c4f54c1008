"""A pool's rows as a model sees them: as given, or through a transform."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from arpal import _core
from arpal.blocks import BlockFunction, T, map_blocks
from arpal.checks import Ids
from arpal.matrices import Matrix, is_dask, rows_of
from arpal.profiling import profile_in_blocks
from arpal.resources import Resources, usable_memory
from arpal.row_memo import RowMemo

Transform = Callable[[Matrix], Matrix]

_PROFILE_ROWS = 4096
_MEMO_ROWS = 250_000
_MAX_BLOCK_BYTES = 128 << 20
# Hashes, copies, flags and one round's scores.
_BYTES_PER_ROW = 24


class Features:
    """One row of features per pool row. `matrix` holds them all, or is None."""

    matrix: Matrix | None
    profile: _core.Profile
    resources: Resources
    n_rows: int
    #: What one row takes in single precision, on average.
    row_bytes: int
    #: The rows are on other machines, and should be brought here only a few at a time.
    is_remote = False
    _rows: _core.Rows

    @property
    def source(self) -> Features:
        """The pool that these features are made from."""
        return self

    @property
    def whole(self) -> _core.Rows | None:
        """All rows, if the core can read them here."""
        return None if self.matrix is None or self.is_remote else self._rows

    def hold(self) -> None:
        """Every row is about to be read, and will be again: make `whole` if it fits."""

    def transform(self, X: Matrix) -> Matrix:
        """The features of new raw rows."""
        return X

    def take(self, ids: Ids) -> Matrix:
        """A copy of some rows' features."""
        assert self.matrix is not None
        return self.matrix[ids]

    def rows(self, ids: Ids) -> _core.Rows:
        return rows_of(self.take(ids)) if self.whole is None else self._rows.select(ids)

    def map_blocks(self, function: BlockFunction[T], doing: str, width: int = 0) -> list[T]:
        """`function(first id, features)` for each run of rows, wherever the rows are.

        `width` is how many bytes it needs per row.
        """
        return map_blocks(function, self.matrix, self.block_rows(width), doing)

    def block_rows(self, width: int = 0) -> int:
        """How many rows to have in hand at a time."""
        block_bytes = min(self.resources.memory_bytes // 30, _MAX_BLOCK_BYTES)
        return max(256, block_bytes // max(self.row_bytes, width))

    def spread_ids(self, size: int) -> Ids:
        """Up to `size` rows, ascending, that stand for the pool however it is sorted."""
        size = min(size, self.n_rows)
        return np.sort(np.random.default_rng(0).choice(self.n_rows, size, replace=False))


class Pool(Features):
    """The rows as given, checked and hashed in one pass."""

    matrix: Matrix

    def __init__(self, matrix: Matrix, resources: Resources) -> None:
        self.matrix = matrix
        self._rows = rows_of(matrix)
        self._adopt(*profile_in_blocks(matrix, resources.n_threads), resources)
        self.row_bytes = row_bytes(matrix)

    @staticmethod
    def of(matrix: Any, resources: Resources) -> Pool:
        """For a Dask array too."""
        if matrix.ndim == 2 and (needed := _BYTES_PER_ROW * matrix.shape[0]) > usable_memory():
            raise ValueError(
                f"X has {matrix.shape[0]:,} rows, and keeping track of them takes "
                f"{needed / 1e9:,.0f} GB, more than this process may use. Split the pool."
            )
        if not is_dask(matrix):
            return Pool(matrix, resources)
        from arpal.dask_pool import DaskPool

        return DaskPool(matrix, resources)

    def _adopt(
        self, profile: _core.Profile, hashes: NDArray[np.uint64], resources: Resources
    ) -> None:
        self.profile, self.hashes, self.resources = profile, hashes, resources
        self.n_rows = len(hashes)
        resources.claim(self, _BYTES_PER_ROW * self.n_rows + 64 * self.matrix.shape[1])


class MappedFeatures(Features):
    """`transform` of a pool. Rows are computed when first read, and kept as memory allows.

    For picks not to depend on memory, a row's result must not depend on the rows beside it.
    `matrix` is the result for the whole pool, if the caller has it already. Features that are
    cheap to compute, and of which only a few rows are ever read, need not be `stored`.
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
        sample = self._computed(sample_ids) if matrix is None else matrix[sample_ids]
        self.profile, _ = _core.profile(rows_of(sample), False, self.resources.n_threads)
        self.row_bytes = row_bytes(sample)
        self.matrix, self._memo, self._will_fit = None, None, False
        if matrix is not None or sample.shape[0] == self.n_rows:
            self._keep(sample if matrix is None else matrix)
        elif stored:
            room = self.resources.spare_bytes // (self.row_bytes + 8)
            self._will_fit = self.n_rows <= room // 2 and not pool.is_remote
            capacity = self.n_rows if self._will_fit else min(room // 16, _MEMO_ROWS)
            if capacity and isinstance(sample, np.ndarray):
                self.resources.claim(self, capacity * (self.row_bytes + 8))
                self._memo = RowMemo(capacity, sample)
        self.is_remote = pool.is_remote and self.matrix is None

    @property
    def source(self) -> Features:
        return self._pool.source

    def hold(self) -> None:
        if self.matrix is not None:
            return
        self._pool.hold()
        if not self._will_fit:
            return
        doing = "Computing features"
        if self._memo is None:
            self._keep(sparse.vstack(self.map_blocks(lambda _, rows: rows, doing), format="csr"))
        else:
            whole = self._memo.rows
            self.map_blocks(lambda at, rows: np.copyto(whole[at : at + len(rows)], rows), doing)
            self._keep(whole)

    def transform(self, X: Matrix) -> Matrix:
        return self._transform(self._pool.transform(X))

    def take(self, ids: Ids) -> Matrix:
        if self.matrix is not None:
            return self.matrix[ids]
        return self._computed(ids) if self._memo is None else self._memo.take(ids, self._computed)

    def map_blocks(self, function: BlockFunction[T], doing: str, width: int = 0) -> list[T]:
        if self.matrix is not None:
            return super().map_blocks(function, doing, width)
        after = partial(after_transform, self._transform, function)
        return self._pool.map_blocks(after, doing, max(width, self.row_bytes))

    def _keep(self, matrix: Matrix) -> None:
        self.resources.claim(self, self.n_rows * self.row_bytes)
        self._rows = rows_of(matrix)
        self.matrix, self._memo = matrix, None

    def _computed(self, ids: Ids) -> Matrix:
        """The pool's rows can be far wider than these, so only a block of them is held at once."""
        runs = np.array_split(ids, len(ids) // self._pool.block_rows() + 1)
        parts = [self._transform(self._pool.take(run)) for run in runs]
        if len(parts) == 1:
            return parts[0]
        return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)


def after_transform(
    transform: Transform, function: BlockFunction[T], first: int, block: Matrix
) -> T:
    return function(first, transform(block))


def row_bytes(matrix: Matrix) -> int:
    if isinstance(matrix, np.ndarray):
        return 4 * matrix.shape[1]
    return 8 + 8 * matrix.nnz // matrix.shape[0]
