"""k-means on the core's neighbour search, so that it does not depend on the thread count."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from arpal import _core
from arpal.blas import one_blas_thread
from arpal.checks import Ids
from arpal.pool import Features
from arpal.subspace import principal_subspace

Points = NDArray[np.float32]

_MAX_COLUMNS = 400
_STEPS = 10
_SEEDING_ROUNDS = 50
_SEEDING_TRIALS = 4


def points_of(features: Features, ids: Ids) -> Points:
    """Some rows as few dense columns, near the origin."""
    rows = features.take(ids)
    if rows.shape[1] > _MAX_COLUMNS:
        with one_blas_thread():
            return principal_subspace(rows, 50, features.resources.n_threads)(rows)
    values = (rows if isinstance(rows, np.ndarray) else rows.toarray()) - features.profile.mean
    return (values / (np.abs(values).max() or 1.0)).astype(np.float32)


def nearest(points: Points, references: Points, k: int, n_threads: int) -> tuple[Ids, Points]:
    """Each point's `k` nearest references, nearest first, and the squared distances."""
    return _core.nearest_neighbours(
        _core.Rows.dense(points), _core.Rows.dense(references), k, n_threads
    )


def k_means(points: Points, k: int, rng: np.random.Generator, n_threads: int) -> Points:
    """Up to `k` centres; fewer if there are not that many distinct points."""
    centres = _spread_seeds(points, k, rng, n_threads)
    for _ in range(_STEPS):
        cells = nearest(points, centres, 1, n_threads)[0][:, 0]
        members = sparse.csc_array((np.ones(len(cells), np.float32), cells, range(len(cells) + 1)))
        sizes = members.sum(axis=1)
        centres = (members @ points)[sizes > 0] / sizes[sizes > 0, None]
    return centres


def _spread_seeds(points: Points, k: int, rng: np.random.Generator, n_threads: int) -> Points:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007), several seeds at a time if k is large."""
    points = points[rng.permutation(len(points))[: max(2000, 4 * k)]]
    seeds = [points[:1]]
    distances = nearest(points, seeds[0], 1, n_threads)[1][:, 0].astype(np.float64)
    step = -(-k // _SEEDING_ROUNDS)
    for count in range(1, k, step):
        if not distances.any():
            break
        shape = _SEEDING_TRIALS if step == 1 else 1, min(step, k - count)
        trials = points[rng.choice(len(points), shape, p=distances / distances.sum())]
        after = np.minimum(distances, [nearest(points, t, 1, n_threads)[1][:, 0] for t in trials])
        best = after.sum(axis=1).argmin()
        seeds.append(trials[best])
        distances = after[best]
    return np.vstack(seeds)
