"""Recognise a pool by its values, and say how another one differs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from arpal.pool import Pool


def fingerprint(pool: Pool, n_rows: int | None = None) -> dict[str, Any]:
    """Of the first `n_rows`. Stored projects depend on the core's row hashes never changing."""
    rows = (pool.hashes[:n_rows] >> np.uint64(32)).astype(np.uint32)
    return {"n_columns": pool.matrix.shape[1], "rows": rows}


def difference(stored: dict[str, Any], found: dict[str, Any]) -> str | None:
    """How one pool differs from the stored one, in words; None if it does not."""
    if found["n_columns"] != stored["n_columns"]:
        return f"it has {found['n_columns']:,} columns instead of {stored['n_columns']:,}"
    then, now = stored["rows"], found["rows"]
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
