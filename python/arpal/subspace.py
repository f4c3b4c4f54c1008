"""The leading principal axes of a sample of a pool, dense or sparse."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from arpal import _core
from arpal.matrices import Matrix, rows_of, times

_POWER_STEPS = 4
_EXTRA_DIRECTIONS = 10


@dataclass(frozen=True)
class Subspace:
    """Called on rows, it gives their coordinates. Sparse rows are centred without densifying."""

    mean: NDArray[np.float64]
    axes: Matrix  # components x n_features
    shares: NDArray[np.float64]  # of the total variance, per axis
    n_threads: int

    def __call__(self, X: Matrix) -> NDArray[np.float32]:
        return _core.Projection(self.mean, rows_of(self.axes)).apply(rows_of(X), self.n_threads)

    def state(self) -> dict[str, Any]:
        axes: Any = self.axes
        if sparse.issparse(axes):
            axes = {name: getattr(axes, name) for name in ("data", "indices", "indptr")}
        return {"mean": self.mean, "axes": axes, "shares": self.shares}

    @classmethod
    def from_state(cls, state: dict[str, Any], n_threads: int) -> Subspace:
        mean, axes, shares = state["mean"], state["axes"], state["shares"]
        if isinstance(axes, dict):
            parts = axes["data"], axes["indices"], axes["indptr"]
            axes = sparse.csr_array(parts, shape=(len(shares), len(mean)))
        return cls(mean, axes, shares, n_threads)


def principal_subspace(
    sample: Matrix, max_components: int, n_threads: int, share: float = 1.0
) -> Subspace:
    """The fewest axes that hold more than `share` of the variance, up to `max_components`.

    Exact for narrow rows; by randomised subspace iteration (Halko et al. 2011) for wide ones.
    """
    profile, _ = _core.profile(rows_of(sample), False, n_threads)
    total = profile.variance.sum() * sample.shape[0] / max(1, sample.shape[0] - 1)
    axes: Matrix
    if sample.shape[1] <= 1024:
        pca = _core.IncrementalPca()
        pca.partial_fit(rows_of(sample), n_threads)
        axes, variance = pca.components(max_components, share, n_threads)
    else:
        axes, variance = _iterated_axes(sample, profile, max_components, n_threads)
        count = np.searchsorted(np.cumsum(variance), share * total, side="right") + 1
        axes, variance = axes[:count], variance[:count]
    return Subspace(profile.mean, axes, variance / (total or 1.0), n_threads)


def _iterated_axes(
    sample: Matrix, profile: _core.Profile, max_components: int, n_threads: int
) -> tuple[Matrix, NDArray[np.float64]]:
    # Hashed features leave most columns empty, and the axes are zero there.
    used = np.flatnonzero(profile.variance > 0) if profile.variance.any() else np.arange(1)
    mean = profile.mean[used]
    if isinstance(sample, np.ndarray):
        rows, mean = (sample[:, used] - mean).astype(np.float32), np.zeros_like(mean)
    else:
        rows = sample[:, used].astype(np.float32)
    mean = mean.astype(np.float32)
    transposed = rows.T if isinstance(rows, np.ndarray) else rows.T.tocsr()

    def across(left: NDArray[np.float32]) -> NDArray[np.float32]:
        return times(transposed, left, n_threads) - np.outer(mean, left.sum(axis=0))

    width = min(max_components + _EXTRA_DIRECTIONS, *rows.shape)
    left = np.random.default_rng(0).standard_normal((rows.shape[0], width), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        right = across(left)
        left, _ = _left_singular(times(rows, right, n_threads) - mean @ right)
    vectors, values = _left_singular(across(left))
    compact = vectors.T[:max_components]
    variance = values[:max_components].astype(np.float64) ** 2 / max(1, rows.shape[0] - 1)
    axes = sparse.csr_array(
        (compact.ravel(), np.tile(used, len(compact)), len(used) * np.arange(len(compact) + 1)),
        shape=(len(compact), sample.shape[1]),
    )
    return axes.toarray() if 2 * len(used) > sample.shape[1] else axes, variance


def _left_singular(tall: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
    """Singular vectors and values, largest first. Vectors of mere rounding error are zero.

    Going by the Gram matrix squares the condition, which double precision can afford here.
    """
    double = tall.astype(np.float64)
    squares, rotation = linalg.eigh(double.T @ double, check_finite=False)
    values = np.sqrt(squares[::-1].clip(min=0))
    rotation = rotation[:, ::-1] / np.where(values > 1e-5 * values[0], values, np.inf)
    return tall @ rotation.astype(np.float32), values
