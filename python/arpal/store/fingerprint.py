"""Recognise a pool by its values, and say how another one differs."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

_BLOCK_CELLS = 1 << 16


def row_hashes(X: Any) -> NDArray[np.uint32]:
    """One hash per row of an array or CSR matrix. Equal values give equal hashes in any dtype.

    Stored projects depend on this function never changing.
    """
    n_rows, n_columns = X.shape
    sums = np.zeros(n_rows, np.uint64)
    is_sparse = hasattr(X, "indptr")
    step = max(1, _BLOCK_CELLS // max(1, X.nnz // max(n_rows, 1) if is_sparse else n_columns))
    weights = _weights(np.arange(0 if is_sparse else n_columns))
    for start in range(0, n_rows, step):
        if is_sparse:
            ends = X.indptr[start : start + step + 1]
            cells = slice(ends[0], ends[-1])
            terms = _bits(X.data[cells]) * _weights(X.indices[cells])
            running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms)])
            sums[start : start + step] = np.diff(running[ends - ends[0]])
        else:
            sums[start : start + step] = _bits(X[start : start + step]) @ weights
    return (sums >> np.uint64(32)).astype(np.uint32)


def _bits(values: Any) -> NDArray[np.uint64]:
    """Zero for zero, so that dense and sparse rows agree; adding 0.0 clears the sign of -0.0."""
    bits = np.add(np.asarray(values), 0.0, dtype=np.float64, order="C").view(np.uint64)
    bits ^= bits >> np.uint64(32)
    return bits


def _weights(columns: NDArray[Any]) -> NDArray[np.uint64]:
    mixed = (columns.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    return (mixed ^ (mixed >> np.uint64(32))) | np.uint64(1)


def fingerprint(X: Any) -> dict[str, Any]:
    return {"n_columns": X.shape[1], "rows": row_hashes(X)}


def difference(stored: dict[str, Any], X: Any) -> str | None:
    """How `X` differs from the pool that had this fingerprint, in words; None if it does not."""
    if X.shape[1] != stored["n_columns"]:
        return f"it has {X.shape[1]:,} columns instead of {stored['n_columns']:,}"
    then, now = stored["rows"], row_hashes(X)
    if len(now) != len(then):
        sizes = f"it has {len(now):,} rows instead of {len(then):,}"
        if np.array_equal(now[: len(then)], then):
            return f"{sizes}; open the project with the first {len(then):,}, and extend it"
        return sizes
    changed = np.flatnonzero(now != then)
    if not len(changed):
        return None
    if np.array_equal(np.sort(now), np.sort(then)):
        return f"its rows have been reordered, from row {changed[0]} on"
    return f"{len(changed):,} of its rows have changed, the first being row {changed[0]}"
