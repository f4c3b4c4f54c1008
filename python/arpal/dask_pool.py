"""A pool whose rows stay on Dask's workers.

Tasks hold no state, so Dask can run any of them again when a worker is lost.
"""

from __future__ import annotations

import warnings
from typing import Any

import dask
import numpy as np

from arpal.blocks import BlockFunction, T, apply_at
from arpal.checks import Ids
from arpal.matrices import Matrix, as_matrix
from arpal.pool import Pool, row_bytes
from arpal.profiling import profile_in_blocks
from arpal.resources import Resources


class DaskPool(Pool):
    is_remote = True

    def __init__(self, array: Any, resources: Resources) -> None:
        self.matrix = _whole_rows(array).persist()
        self._parts, self._starts = _partitions(self.matrix)
        self._adopt(*profile_in_blocks(self.matrix, 1), resources)
        self.row_bytes = row_bytes(self.take(np.zeros(1, np.int64)))

    def take(self, ids: Ids) -> Matrix:
        if not len(ids):
            return np.empty((0, self.matrix.shape[1]), np.float32)
        owners = np.searchsorted(self._starts, ids, side="right") - 1
        pieces = _computed(
            dask.delayed(_take)(self._parts[owner], ids[owners == owner] - self._starts[owner])
            for owner in np.unique(owners)
        )
        return np.vstack(pieces)[np.argsort(np.argsort(owners, kind="stable"))]


def map_partitions(function: BlockFunction[T], array: Any, block_rows: int) -> list[T]:
    # A node of its own, so that the model in it travels once to each worker.
    shared = dask.delayed(_Opaque(function), traverse=False)
    results = _computed(
        dask.delayed(_scan)(shared, int(first), part, block_rows)
        for part, first in zip(*_partitions(_whole_rows(array)), strict=True)
    )
    return [result for of_partition in results for result in of_partition]


class _Opaque:
    """Keeps Dask from looking for tasks inside a function."""

    def __init__(self, function: BlockFunction[Any]) -> None:
        self.function = function


def _whole_rows(array: Any) -> Any:
    if array.ndim != 2:
        raise ValueError(f"X must have shape (n_samples, n_features), got {array.shape}.")
    if np.isnan(array.shape).any():
        raise ValueError("X has chunks of unknown size; call X.compute_chunk_sizes() first.")
    if not isinstance(array._meta, np.ndarray):
        raise TypeError(f"X must have NumPy chunks, got {type(array._meta).__name__}.")
    return array.rechunk({1: -1})


def _partitions(array: Any) -> tuple[list[Any], Ids]:
    sizes = np.array(array.chunks[0])
    parts = array.to_delayed(optimize_graph=False)[:, 0]
    return list(parts[sizes > 0]), (np.cumsum(sizes) - sizes)[sizes > 0]


def _computed(tasks: Any) -> tuple[Any, ...]:
    with warnings.catch_warnings():
        # Dask suggests scattering a large model, but a scattered one is lost with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        return dask.compute(*tasks, optimize_graph=False)


def _take(partition: Any, positions: Ids) -> Matrix:
    return as_matrix(partition[positions])


def _scan(shared: _Opaque, first: int, partition: Any, block_rows: int) -> list[Any]:
    return [
        apply_at(shared.function, first + start, partition[start : start + block_rows])
        for start in range(0, len(partition), block_rows)
    ]
