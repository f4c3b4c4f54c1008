"""Going through a large matrix a run of rows at a time."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from arpal.matrices import Matrix, as_matrix, is_dask

T = TypeVar("T")

_ROWWISE_CELLS = 1 << 26

#: Given the id of a block's first row, and its rows.
BlockFunction = Callable[[int, Matrix], T]


def map_blocks(
    function: BlockFunction[T], matrix: Any, block_rows: int, doing: str | None = None
) -> list[T]:
    """The result for each block, in order. A Dask array's blocks are visited on its workers.

    If it takes more than two seconds, a terminal is shown a progress bar that says `doing`.
    """
    if is_dask(matrix):
        from arpal.dask_pool import map_partitions

        return map_partitions(function, matrix, block_rows)
    starts = range(0, max(1, matrix.shape[0]), block_rows)
    if len(starts) == 1:
        return [function(0, matrix)]
    return [
        apply_at(function, first, matrix[first : first + block_rows])
        for first in _with_bar(starts, doing)
    ]


def rowwise(function: Callable[[Matrix], NDArray[Any]], matrix: Any, doing: str) -> NDArray[Any]:
    """`function(matrix)`, where each row has a result of its own."""
    if sparse.issparse(matrix):  # It is in memory already, and slicing would copy it.
        return function(matrix)
    block_rows = max(256, _ROWWISE_CELLS // matrix.shape[1])
    parts = map_blocks(lambda _, block: function(block), matrix, block_rows, doing)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def apply_at(function: BlockFunction[T], first: int, block: Any) -> T:
    """An error that names a row of the block names its row in the whole matrix instead."""
    try:
        return function(first, as_matrix(block))
    except ValueError as error:
        message = re.sub(r"(?<=at row )\d+", lambda row: str(first + int(row[0])), str(error))
        if message == str(error):
            raise
        raise ValueError(message) from None


def _with_bar(items: Sequence[int], doing: str | None) -> Iterable[int]:
    if doing is None:
        return items
    from tqdm import tqdm

    shape = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    return tqdm(items, doing, delay=2, leave=False, disable=None, bar_format=shape)
