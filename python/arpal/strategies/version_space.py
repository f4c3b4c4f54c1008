"""Strategies that try both likely labels of a row and compare the SVMs that would result.

With many classes, a row is a binary problem between its top two.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from arpal.checks import Ids
from arpal.geometry import Floats
from arpal.strategies.base import Scored, Shortlisted
from arpal.strategies.round import Round
from arpal.strategies.trials import top_two, try_labels

_FORCING_FACTOR = 1000


def refit_margins(round: Round, ids: Ids) -> tuple[Floats, Floats]:
    """Per row and likely label: the margin after adding it, and the label's probability."""
    classes, probabilities = top_two(round, ids)
    return try_labels(round, ids, classes, classes[:, ::-1]).margins, probabilities


@dataclass
class MaxMinMargin(Scored):
    """The rows whose worse label leaves the widest margin (after Tong and Koller 2001)."""

    name = "max_min_margin"
    needs_svm = True
    size: int = 50

    def utility(self, round: Round, ids: Ids) -> Floats:
        return refit_margins(round, ids)[0].min(axis=1)


@dataclass
class RatioMargin(Scored):
    """The rows whose two labels leave the most similar margins (after Tong and Koller 2001)."""

    name = "ratio_margin"
    needs_svm = True
    size: int = 50

    def utility(self, round: Round, ids: Ids) -> Floats:
        margins, _ = refit_margins(round, ids)
        return margins.min(axis=1) / margins.max(axis=1)


@dataclass
class MeanVersionSpace(Scored):
    """The rows expected to leave the smallest share of the version space (after He et al. 2004)."""

    name = "mean_version_space"
    needs_svm = True
    size: int = 50

    def utility(self, round: Round, ids: Ids) -> Floats:
        margins, probabilities = refit_margins(round, ids)
        return -(probabilities * margins).sum(axis=1) / margins.sum(axis=1)


@dataclass
class DisagreementRegion(Shortlisted):
    """Random rows that could take their runner-up class at no cost in training errors
    (after Cohn, Atlas and Ladner 1994)."""

    name = "disagreement_region"
    needs_svm = True
    size: int = 200

    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        order, accepted = round.rng.permutation(len(ids)), np.empty(0, np.int64)
        while len(order) and len(accepted) < n:
            visited, order = np.split(order, [max(8, n - len(accepted))])
            best, runner_up = top_two(round, ids[visited])[0].T
            forced = try_labels(round, ids[visited], runner_up, best, cost_factor=_FORCING_FACTOR)
            accepted = np.append(
                accepted, visited[(forced.own_values > 0) & (forced.added_errors <= 0)]
            )
        return accepted[:n]
