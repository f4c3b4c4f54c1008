"""Co-testing: one SVM per group of columns, and a query wherever they contradict each other."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from arpal import _core
from arpal.checks import Ids
from arpal.geometry import Geometry
from arpal.matrices import Matrix, as_matrix
from arpal.pool import Features, MappedFeatures
from arpal.strategies.base import Shortlisted, check_size
from arpal.strategies.round import Round
from arpal.strategies.side_svms import Block, Classifier, SideSvms, unlabelled_sample
from arpal.strategies.training import training

_CO_EM_ROUNDS = 3


@dataclass
class CoSVM(Shortlisted):
    """Rows whose class differs between views, by summed margin (Muslea et al. 2000).

    `views` lists the column numbers of `X` in each view, and each should be enough to classify.
    By default they are the two halves of the model's features.
    """

    name = "co_svm"
    needs_svm = True
    size: int = 2000
    views: Sequence[Sequence[int]] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.views is not None:
            self.views = _checked_views(self.views)

    def check(self, pool: Features) -> None:
        n_columns = len(pool.profile.mean)
        if self.views is None and n_columns < 2:
            raise ValueError(f"{self.name} needs two views, but X has one column.")
        if self.views is not None and (last := max(map(max, self.views))) >= n_columns:
            raise ValueError(f"views has column {last}, but X has {n_columns} columns.")

    def candidates(self, round: Round, size: int) -> Ids:
        return np.append(round.shortlist(size), round.random(size))

    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        scores = np.array(self.class_scores(round, ids))
        predicted, margins = scores.argmax(axis=2), np.abs(scores.max(axis=2)).sum(axis=0)
        contested = np.flatnonzero((predicted != predicted[0]).any(axis=0))
        return contested[_core.top_q(margins[contested], n)]

    def class_scores(self, round: Round, ids: Ids) -> list[Block]:
        """Per view, rows x classes."""
        labelled = training(round)
        views = (SideSvms(round, geometry, labelled) for geometry in self.geometries(round))
        return [view.class_scores(view.fit(), ids) for view in views]

    def geometries(self, round: Round) -> list[Geometry]:
        def make() -> list[Geometry]:
            if self.views is not None:
                return [_view(round, round.pool, np.array(view)) for view in self.views]
            columns = np.arange(round.trainer.space.n_features)
            halves = np.array_split(columns, 2) if len(columns) > 1 else [columns, columns]
            return [_view(round, round.trainer.features, half) for half in halves]

        return round.kept(("views", self.views), make)


@dataclass
class CoEMT(CoSVM):
    """`CoSVM` after two views have pseudo-labelled `sample` rows for each other three times
    (after Muslea et al. 2002)."""

    name = "co_emt"
    sample: int = 500

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sample = check_size("sample", self.sample)
        if self.views is not None and len(self.views) != 2:
            raise ValueError(f"co_emt needs exactly two views, got {len(self.views)}.")

    def class_scores(self, round: Round, ids: Ids) -> list[Block]:
        labelled, unlabelled = training(round), unlabelled_sample(round, self.sample)
        first, second = (SideSvms(round, it, labelled, unlabelled) for it in self.geometries(round))
        of_first: Classifier = first.fit()
        for _ in range(_CO_EM_ROUNDS):
            of_second = second.fit(pseudo=first.pseudo_labels(of_first))
            of_first = first.fit(pseudo=second.pseudo_labels(of_second))
        return [first.class_scores(of_first, ids), second.class_scores(of_second, ids)]


def _view(round: Round, source: Features, columns: Ids) -> Geometry:
    is_run = bool((np.diff(columns) == 1).all())

    def select(rows: Matrix) -> Matrix:
        if is_run:
            return rows[:, columns[0] : columns[-1] + 1]
        return as_matrix(rows[:, columns])

    features = MappedFeatures(source, select, stored=False)
    # The kernel keeps its width relative to the spread of the columns that it sees.
    kernel, spread = round.trainer.space.kernel, features.profile.variance.sum()
    factor = round.trainer.features.profile.variance.sum() / spread if spread > 1e-300 else 1.0
    if kernel.type != _core.KernelType.rbf:
        factor = 1.0
    kernel = _core.Kernel(kernel.type, factor * kernel.gamma, kernel.coef0, kernel.degree)
    return Geometry(features, _core.Space.around(kernel, features.profile))


def _checked_views(views: Sequence[Sequence[int]]) -> tuple[tuple[int, ...], ...]:
    arrays = [np.asarray(view) for view in views] if np.iterable(views) else []
    if len(arrays) < 2:
        raise ValueError(f"views must hold at least two groups of columns, got {views!r:.60}.")
    for array in arrays:
        if array.ndim != 1 or not array.size or array.dtype.kind not in "iu" or array.min() < 0:
            raise ValueError(f"views must be lists of column numbers from 0, got {array!r:.60}.")
    return tuple(tuple(np.unique(array).tolist()) for array in arrays)
