"""Putting columns on one scale. Every decision comes from values, never from storage."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from arpal.clustering import Points
from arpal.geometry import Floats
from arpal.matrices import Matrix

# Columns whose ranges lie within this factor of the median range count as sharing a unit.
_UNIT_TOLERANCE = 3.0
_MAX_ODD_SHARE = 0.2
# Keeps a wild cell in a new row from overflowing single precision once it is squared.
_LIMIT = 1e4
_KNOTS = 48
_RUN_CELLS = 1 << 16


def dense(X: Matrix) -> NDArray[Any]:
    return X if isinstance(X, np.ndarray) else X.toarray()


def squared_lengths(X: Matrix) -> Points:
    return np.square(X).sum(axis=1) if isinstance(X, np.ndarray) else X.power(2).sum(axis=1)


def is_unit_length(sample: Matrix) -> bool:
    """Empty rows aside."""
    lengths = squared_lengths(sample.astype(np.float64))
    return bool(np.all((lengths == 0) | (np.abs(lengths - 1) < 0.02)))


def unit_variance_factor(variance: float) -> float:
    return float(variance**-0.5) if variance > 0 else 1.0


@dataclass(frozen=True)
class DenseScaling:
    """Centres and scales columns so that their variances sum to 1."""

    mean: Floats
    scale: Floats
    name: str

    @classmethod
    def fit(cls, sample: Matrix, reach: Floats) -> DenseScaling:
        """No cell of the pool lies farther than `reach` from its column's mean."""
        values = dense(sample).astype(np.float64, order="C")
        low, high = values.min(axis=0), values.max(axis=0)
        ranges, mean = high - low, values.mean(axis=0)
        varies = ranges > 0
        # A column that varies only outside the sample may be what marks a rare class.
        is_rare = ~varies & (reach > 1e-9 * np.abs(mean))
        ranges[~varies] = 1
        values -= mean
        values /= ranges
        deviations = ranges * np.sqrt(np.einsum("ij,ij->j", values, values) / len(values))
        usual = np.median(ranges[varies]) if varies.any() else 1
        evened = ranges.clip(usual / _UNIT_TOLERANCE, usual * _UNIT_TOLERANCE)
        if np.count_nonzero((evened != ranges) & varies) <= _MAX_ODD_SHARE * varies.sum():
            name, scale = "shared unit", evened / ranges / usual
        else:
            # A rare flag has a tiny deviation, and would dwarf the rest wherever it is set.
            is_flag = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0)
            name, scale = "standardised", 1 / np.where(is_flag, ranges / 2, deviations)
        scale *= varies
        scale *= unit_variance_factor(np.square(scale * deviations).sum())
        scale[is_rare] = 1 / reach[is_rare].astype(np.float32).clip(1e-30, 1e30)
        return cls(mean, scale, name)

    def __call__(self, X: Matrix) -> Points:
        result = np.empty(X.shape, np.float32)
        # Double precision until the offset is gone, in runs that stay in cache.
        size = max(1, _RUN_CELLS // X.shape[1])
        for first in range(0, len(result), size):
            values = dense(X[first : first + size]) - self.mean
            values *= self.scale
            values.clip(-_LIMIT, _LIMIT, out=result[first : first + size], casting="same_kind")
        return result


@dataclass(frozen=True)
class SparseScaling:
    """Reins in columns of outsized values, and gives rows unit length. Zeros stay zeros."""

    scale: Floats
    name: str = "unit-length rows"

    @classmethod
    def fit(cls, sample: Matrix) -> SparseScaling:
        rows = sparse.csr_array(sample, dtype=np.float64)
        largest = np.zeros(rows.shape[1])
        if not is_unit_length(rows):
            np.maximum.at(largest, rows.indices, np.abs(rows.data))
        limit = _UNIT_TOLERANCE * np.median(largest[largest > 0]) if largest.any() else 1.0
        return cls(1 / np.maximum(largest, limit))

    def __call__(self, X: Matrix) -> sparse.csr_array:
        # SciPy has no half precision.
        rows = sparse.csr_array(X.astype(np.float32) if X.dtype == np.float16 else X)
        values, owners = rows.data * self.scale[rows.indices], rows.tocoo(copy=False).row
        lengths = np.sqrt(np.bincount(owners, values * values, rows.shape[0]))
        values /= np.where(lengths > 0, lengths, 1)[owners]
        return sparse.csr_array((values.astype(np.float32), rows.indices, rows.indptr), rows.shape)


@dataclass(frozen=True)
class Ranks:
    """Maps each column to its rank in the pool, which tames heavy tails and wild cells."""

    knots: Floats  # columns x knots
    levels: Floats

    @classmethod
    def fit(cls, sample: Matrix) -> Ranks:
        columns = np.sort(dense(sample).T.astype(np.float64, order="C"), axis=1)
        knots, levels, variances = [], [], []
        for column in columns:
            distinct, counts = np.unique(column, return_counts=True)
            ranks = (np.cumsum(counts) - counts / 2) / len(column) - 0.5
            variance = (counts * ranks**2).sum() / len(column)
            # As for flags, a column that is nearly always the same is not blown up.
            spread = max(np.sqrt(variance), 0.12)
            # Knots among the distinct values keep the jump from a common value to the next.
            steps = np.linspace(0, 1, _KNOTS)
            by_share = np.searchsorted(ranks, steps - 0.5).clip(max=len(distinct) - 1)
            kept = np.sort(np.append(by_share, (steps * (len(distinct) - 1)).astype(int)))
            knots.append(distinct[kept])
            levels.append(ranks[kept] / spread)
            variances.append(variance / spread**2)
        return cls(np.array(knots), np.array(levels) * unit_variance_factor(sum(variances)))

    def __call__(self, X: Matrix) -> Points:
        columns = map(np.interp, dense(X).T, self.knots, self.levels)
        return np.array(list(columns), dtype=np.float32).T
