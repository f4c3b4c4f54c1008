"""AutoSVC's two ways from raw rows to class scores."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from arpal import calibration
from arpal.auto import machine
from arpal.auto.embedding import Embedding, joined
from arpal.auto.machine import Kernel, Parts
from arpal.blas import one_blas_thread
from arpal.clustering import Points
from arpal.geometry import Floats
from arpal.matrices import Matrix

if TYPE_CHECKING:
    from arpal.svc import SVC

_BLOCK_CELLS = 1 << 18
_FLATTERED_LABELS = 25


@dataclass(frozen=True)
class LeastSquaresHead:
    embedding: Embedding
    kernel: Kernel
    rows: Parts
    coef: Floats  # rows x classes
    sharpness: float

    @classmethod
    def fit(
        cls, embedding: Embedding, kernel: Kernel, rows: Parts, columns: NDArray[np.intp]
    ) -> LeastSquaresHead:
        with one_blas_thread():
            coef, left_out = machine.fit(kernel.system(rows), machine.class_targets(columns))
        # The only row of a class cannot be predicted from the others.
        fair = np.bincount(columns)[columns] > 1
        sharpness = calibration.fit_sharpness(left_out[fair], columns[fair], usual=8.0)
        # The kernel was tuned on those very scores, which flatters them while labels are few.
        sharpness *= len(columns) / (len(columns) + _FLATTERED_LABELS)
        return cls(embedding, kernel, rows, coef, sharpness)

    def scores(self, X: Matrix, compact: Points | None = None) -> Floats:
        parts, size = self.embedding.parts(X, compact), max(1024, _BLOCK_CELLS // len(self.coef))
        blocks = ([part[at : at + size] for part in parts] for at in range(0, X.shape[0], size))
        with one_blas_thread():
            return np.vstack([self.kernel(block, self.rows) @ self.coef for block in blocks])


@dataclass(frozen=True)
class PairwiseHead:
    """The learner's own one-vs-one SVM, for more labels than a dense solve can take."""

    embedding: Embedding
    svc: SVC
    sharpness: float

    def scores(self, X: Matrix, compact: Points | None = None) -> Floats:
        return self.svc.class_scores(joined(self.embedding.parts(X, compact))).astype(np.float64)
