"""Views under weights: the features that AutoSVC's kernels see."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from arpal.auto.machine import Parts
from arpal.auto.views import Views
from arpal.clustering import Points
from arpal.geometry import Floats
from arpal.matrices import Matrix


@dataclass(frozen=True, eq=False)
class Embedding:
    """Weights multiply squared distances. A view of weight 0 is left out."""

    views: Views
    compact_weights: Floats
    wide_weight: float

    def __call__(self, X: Matrix) -> Matrix:
        return joined(self.parts(X))

    def parts(self, X: Matrix, compact: Points | None = None) -> Parts:
        """Of raw rows, whose `compact` views the caller may have already."""
        parts: list[Matrix] = []
        if self.compact_weights.any():
            parts.append(self.weighted(self.views.compact(X) if compact is None else compact))
        if self.wide_weight:
            parts.append(self.views.scaling(X) * np.float32(np.sqrt(self.wide_weight)))
        return parts

    def weighted(self, compact: Points) -> Points:
        return compact * np.sqrt(self.compact_weights, dtype=np.float32)


def joined(parts: Parts) -> Matrix:
    if len(parts) == 1:
        return parts[0]
    if sparse.issparse(parts[-1]):
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.hstack(parts)
