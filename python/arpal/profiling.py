"""The one pass that every row of a pool gets."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from arpal import _core
from arpal.blocks import map_blocks
from arpal.matrices import Matrix, rows_of

_BLOCK_ROWS = 1 << 18


@dataclass
class _BlockProfile:
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]
    longest: tuple[float, int]  # squared norm and id
    hashes: NDArray[np.uint64]


def _profile_block(n_threads: int, first: int, block: Matrix) -> _BlockProfile:
    found, hashes = _core.profile(rows_of(block), True, n_threads)
    longest = found.max_squared_norm, first + found.longest_row
    return _BlockProfile(found.mean, found.variance, longest, hashes)


def profile_in_blocks(matrix: Any, n_threads: int) -> tuple[_core.Profile, NDArray[np.uint64]]:
    """Checks every cell, and gives the columns' moments and the rows' hashes."""
    if matrix.shape[0] == 0:
        raise ValueError("X has no rows.")
    if sparse.issparse(matrix):  # Slicing would copy it.
        return _core.profile(rows_of(matrix), True, n_threads)
    function = partial(_profile_block, n_threads)
    parts = map_blocks(function, matrix, _BLOCK_ROWS, "Checking rows")
    shares = [len(part.hashes) / matrix.shape[0] for part in parts]
    # Offsets from the first block leave a constant column exactly constant.
    offsets = np.array([part.mean - parts[0].mean for part in parts])
    offset = np.average(offsets, axis=0, weights=shares)
    spreads = np.array([part.variance for part in parts]) + np.square(offsets - offset)
    profile = _core.Profile(
        parts[0].mean + offset,
        np.average(spreads, axis=0, weights=shares),
        *max(part.longest for part in parts),
    )
    return profile, np.concatenate([part.hashes for part in parts])
