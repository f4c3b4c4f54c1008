"""Feature feedback (after Raghavan et al. 2006): columns that a person confirms count tenfold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from arpal import _core
from arpal.blocks import BlockFunction, T
from arpal.checks import Ids
from arpal.matrices import Matrix, rows_of
from arpal.plan import Labelled, State
from arpal.pool import Features, MappedFeatures, after_transform

_BOOST = 10.0
_MAX_SPARSE_SHARE = 0.1


@dataclass(frozen=True)
class Scaling:
    """Multiplies each column by its weight."""

    weights: NDArray[np.float64]

    def __call__(self, X: Matrix) -> Matrix:
        if isinstance(X, np.ndarray):
            return X * self.weights
        return sparse.csr_array((X.data * self.weights[X.indices], X.indices, X.indptr), X.shape)


class ScaledFeatures(Features):
    """A pool whose columns are weighted as the core reads them, so that it is never copied."""

    def __init__(self, pool: Features, scaling: Scaling) -> None:
        assert pool.matrix is not None
        self._pool = pool
        self.matrix, self.resources, self.scaling = pool.matrix, pool.resources, scaling
        self.n_rows, self.row_bytes = pool.n_rows, pool.row_bytes
        self._rows = rows_of(pool.matrix).scaled(scaling.weights)
        self.profile, _ = _core.profile(self._rows, False, self.resources.n_threads)

    @property
    def source(self) -> Features:
        return self._pool

    def transform(self, X: Matrix) -> Matrix:
        return self.scaling(X)

    def take(self, ids: Ids) -> Matrix:
        return self.scaling(super().take(ids))

    def map_blocks(self, function: BlockFunction[T], doing: str, width: int = 0) -> list[T]:
        after = partial(after_transform, self.scaling, function)
        return super().map_blocks(after, doing, max(width, 2 * self.row_bytes))


class Feedback:
    """The answers so far, and the `features` that they make of a pool."""

    def __init__(self, pool: Features) -> None:
        self._pool = pool
        self._answers: dict[int, bool] = {}
        self.features = pool
        #: What makes `features` of raw rows, once a column is confirmed.
        self.scaling: Scaling | None = None

    def offer(self, labelled: Labelled, n: int) -> Ids:
        """The unanswered columns that tell most about the labels, best first."""
        if len(np.unique(labelled.codes)) < 2:
            return np.empty(0, np.int64)
        rows = self._pool.take(labelled.ids)
        columns, gains = information_gains(rows, labelled.codes)
        is_open = ~np.isin(columns, list(self._answers))
        return columns[is_open][_core.top_q(-gains[is_open], min(n, int(is_open.sum())))]

    def answer(self, columns: Ids, relevant: NDArray[np.bool_]) -> None:
        """Answering again corrects."""
        answers = self._answers | dict(zip(columns.tolist(), relevant.tolist(), strict=True))
        if (confirmed := _confirmed(answers)) != _confirmed(self._answers):
            weights = np.ones(len(self._pool.profile.mean))
            weights[confirmed] = _BOOST
            scaled = MappedFeatures if self._pool.is_remote else ScaledFeatures
            scaling = Scaling(weights) if confirmed else None
            self.features = scaled(self._pool, scaling) if scaling else self._pool
            self.scaling = scaling
        self._answers = answers

    def state(self) -> State:
        """The arguments of `answer` that bring it back."""
        return {
            "columns": np.array(list(self._answers), dtype=np.int64),
            "relevant": np.array(list(self._answers.values()), dtype=bool),
        }


def checked_answers(
    columns: ArrayLike, relevant: ArrayLike, n_columns: int
) -> tuple[Ids, NDArray[np.bool_]]:
    numbers, flags = np.atleast_1d(columns), np.asarray(relevant)
    is_numbered = numbers.ndim == 1 and (numbers.dtype.kind in "iu" or not numbers.size)
    if not is_numbered or ((numbers < 0) | (numbers >= n_columns)).any():
        raise ValueError(f"columns must be numbers from 0 to {n_columns - 1}, got {columns!r:.60}.")
    if flags.shape not in ((), numbers.shape) or not np.isin(flags, [False, True]).all():
        raise ValueError(f"relevant must be True or False for each column, got {relevant!r:.60}.")
    return numbers.astype(np.int64), np.broadcast_to(flags.astype(bool), numbers.shape)


def moved(answers: State, old_names: list[str], names: list[str]) -> State:
    """A `Feedback.state()` for the same features in other columns."""
    by_name = dict(
        zip(np.array(old_names, object)[answers["columns"]], answers["relevant"], strict=True)
    )
    columns = [column for column, name in enumerate(names) if name in by_name]
    return {
        "columns": np.array(columns, dtype=np.int64),
        "relevant": np.array([by_name[names[column]] for column in columns], dtype=bool),
    }


def _confirmed(answers: dict[int, bool]) -> list[int]:
    return sorted(column for column, is_relevant in answers.items() if is_relevant)


def information_gains(rows: Matrix, codes: NDArray[np.int32]) -> tuple[Ids, NDArray[np.float64]]:
    """The columns that split the rows, and the entropy of the classes that each split removes.

    Mostly empty data splits on non-zero against zero, and other data at the median.
    """
    from scipy.special import xlogy

    above = sparse.csr_array(rows != 0)
    if above.nnz > _MAX_SPARSE_SHARE * rows.shape[0] * rows.shape[1]:
        values = rows if isinstance(rows, np.ndarray) else rows.toarray()
        median = np.median(values, axis=0)
        # Where the median is also the maximum, the rows that equal it are the upper part.
        above = sparse.csr_array(
            np.where(median < values.max(0), values > median, values >= median)
        )
    n = len(codes)
    columns = np.flatnonzero(above.sum(axis=0) % n)
    members = sparse.csc_array((np.ones(n), codes, np.arange(n + 1)))
    totals, counts = members.sum(axis=1)[:, None], (members @ above[:, columns]).toarray()

    def total_entropy(counts: NDArray[np.float64]) -> NDArray[np.float64]:
        return xlogy(counts.sum(axis=0), counts.sum(axis=0)) - xlogy(counts, counts).sum(axis=0)

    left = total_entropy(counts) + total_entropy(totals - counts)
    return columns, (total_entropy(totals) - left) / n
