"""Strategies that look ahead in closed form, on a ridge regression in place of the SVM."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arpal.checks import Ids, check_number
from arpal.geometry import Floats
from arpal.strategies.base import Shortlisted, check_size, greedy
from arpal.strategies.ridge import Influence, Posterior, Ridge
from arpal.strategies.round import Round

Criterion = tuple[Callable[[], Floats], Callable[[int], object]]


@dataclass
class _Surrogate(Shortlisted):
    ridge: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.ridge = check_number("ridge", self.ridge, at_least=1e-6)

    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        return greedy(n, *self.criterion(round, ids, n))

    @abstractmethod
    def criterion(self, round: Round, ids: Ids, n: int) -> Criterion:
        """The candidates' costs, lowest best, and the update after a pick."""


@dataclass
class _Sampled(_Surrogate):
    sample: int = 1000

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sample = check_size("sample", self.sample)


@dataclass
class MinVariance(_Sampled):
    """The rows that remove most variance from `sample` rows (after Cohn et al. 1996)."""

    name = "min_variance"

    def criterion(self, round: Round, ids: Ids, n: int) -> Criterion:
        influence = Influence(Ridge(round, self.ridge), ids, n, round.sample(self.sample))
        return lambda: -influence.squared_covariances() / influence.variances, influence.add


@dataclass
class MinBias(_Sampled):
    """The rows that leave the least estimated squared bias on `sample` rows (after Cohn 1997)."""

    name = "min_bias"

    def criterion(self, round: Round, ids: Ids, n: int) -> Criterion:
        model = Ridge(round, self.ridge)
        influence, weights = (
            Influence(model, ids, n, round.sample(self.sample)),
            model.bias_weights(),
        )
        own, theirs = influence.coordinates @ weights, influence.sample_coordinates @ weights

        def costs() -> Floats:
            # The sum over z and classes of (bias(z) - V(z, x) bias(x) / v(x))^2, multiplied out.
            steps = own / influence.variances[:, None]
            return (
                np.square(theirs).sum()
                - 2 * (steps * (influence.covariances @ theirs)).sum(axis=1)
                + np.square(steps).sum(axis=1) * influence.squared_covariances()
            )

        def add(row: int) -> None:
            theirs[:] -= np.outer(influence.covariances[row], own[row] / influence.variances[row])
            own[:] -= np.outer(influence.add(row), own[row])

        return costs, add


@dataclass
class Quire(_Surrogate):
    """Informative and representative rows (Huang, Jin and Zhou 2010).

    The published min-max over a pool-sized inverse reduces exactly to the labelled rows' one. With
    many classes, a row is a binary problem between its top two: the maximum over one-against-rest
    problems is nearly always one class's, and would pick only rows that are surely of it.
    """

    name = "quire"
    size: int = 500

    def candidates(self, round: Round, size: int) -> Ids:
        return np.append(round.shortlist(size), round.random(self.size))

    def criterion(self, round: Round, ids: Ids, n: int) -> Criterion:
        model = Ridge(round, self.ridge)
        posterior = Posterior(model, ids, n)
        runner_up, best = np.sort(posterior.coordinates @ model.weights, axis=1)[:, -2:].T
        # The worse label raises y' A y by this, over v(x).
        misses = np.square(1 + (best - runner_up) / 2)
        return lambda: misses / posterior.variances, posterior.add
