"""Uncertainty under a model that has also seen the shape of the unlabelled rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from arpal.checks import Ids, check_integer, check_number
from arpal.geometry import Floats, Geometry, squared_distances
from arpal.strategies.base import Scored, check_size
from arpal.strategies.round import Round
from arpal.strategies.side_svms import Machines, SideSvms, unlabelled_sample
from arpal.strategies.training import class_costs, training

_COST_LEVELS = (0.001, 0.01, 0.1)
_MAX_SWAP_ROUNDS = 5


@dataclass
class Transductive(Scored):
    """The lowest margin under a transductive SVM (after Wang, Chan and Zhang 2003).

    Each class claims its share of `sample` pseudo-labelled rows, which pushes the boundary into
    gaps. Shares are those among the labels, unless `target_share` gives the target class's.
    """

    name = "transductive"
    needs_svm = True
    size: int = 2000
    sample: int = 500
    target_share: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sample = check_size("sample", self.sample)
        if self.target_share is not None:
            self.target_share = check_number("target_share", self.target_share, above=0, at_most=1)

    def utility(self, round: Round, ids: Ids) -> Floats:
        values = np.sort(self.values(round, ids), axis=1)
        # A pseudo-labelled row may lie on the margin of two machines; noise must not order those.
        return np.round((values[:, -2] - values[:, -1]) / 2, 4)

    def values(self, round: Round, ids: Ids) -> Floats:
        """Rows x classes: the value of each class's machine against the rest."""
        labelled, unlabelled = training(round), unlabelled_sample(round, self.sample)
        svms = SideSvms(round, round.geometry, labelled, unlabelled)
        shares = self._shares(round)
        classes = np.arange(1 if len(shares) == 2 else len(shares))
        ranks = np.argsort(-round.class_scores(unlabelled).T, kind="stable").argsort()
        signs = np.where(ranks < np.rint(shares * len(unlabelled))[:, None], 1.0, -1.0)[classes]
        known = np.where(labelled.classes == classes[:, None], labelled.costs, -labelled.costs)
        machines = _anneal(svms, known, signs, class_costs(round).mean())
        values = svms.apply(machines.values, ids).astype(np.float64)
        return (np.vstack([values, -values]) if len(shares) == 2 else values).T

    def _shares(self, round: Round) -> Floats:
        codes = round.trainer.model.classes
        shares = np.bincount(round.labelled.codes)[codes] / len(round.labelled.codes)
        if (
            self.target_share is not None
            and (target := round.require_target(self.name)) is not None
        ):
            position = codes.index(target)
            shares *= (1 - self.target_share) / (1 - shares[position])
            shares[position] = self.target_share
        return shares


def _anneal(svms: SideSvms, known: Floats, signs: Floats, cost: float) -> Machines:
    """Joachims' label switching, with the pseudo-labels' cost rising. `signs` is changed."""
    coef = None
    for level in _COST_LEVELS:
        for n_swap_rounds in range(_MAX_SWAP_ROUNDS + 1):
            bounds = sparse.csr_array(np.hstack([known, level * cost * signs]))
            machines, coef = svms.solve(bounds, coef)
            slacks = 1 - signs * machines.values(svms.to_unlabelled)
            if n_swap_rounds == _MAX_SWAP_ROUNDS or not sum(map(_swap, signs, slacks)):
                break
    return machines


def _swap(signs: Floats, slacks: Floats) -> int:
    """Exchange the labels of opposite pairs whose slacks are positive and add up to over 2."""
    order = np.argsort(-slacks, kind="stable")[: np.count_nonzero(slacks > 0)]
    positives, negatives = order[signs[order] > 0], order[signs[order] < 0]
    count = min(len(positives), len(negatives))
    count = int(np.count_nonzero(slacks[positives[:count]] + slacks[negatives[:count]] > 2))
    signs[positives[:count]], signs[negatives[:count]] = -1, 1
    return count


@dataclass
class Harmonic(Scored):
    """The closest call once the SVM is averaged with labels spread over a nearest-neighbour graph
    (after Hoi and Lyu 2005, Zhu et al. 2003). The graph also holds `sample` rows of the pool."""

    name = "harmonic"
    sample: int = 1000
    n_neighbours: int = 10

    def __post_init__(self) -> None:
        super().__post_init__()
        self.sample = check_size("sample", self.sample)
        self.n_neighbours = check_integer("n_neighbours", self.n_neighbours, 1, 100)

    def utility(self, round: Round, ids: Ids) -> Floats:
        labelled = training(round)
        others = np.setdiff1d(unlabelled_sample(round, self.sample), ids)
        nodes = np.concatenate([labelled.ids, ids, others])
        weights = neighbour_graph(round.geometry, nodes, self.n_neighbours)
        spread = harmonic_solution(weights, labelled.classes)[: len(ids)]
        blend = np.sort((spread + round.probabilities(ids)) / 2, axis=1)
        return blend[:, -2] - blend[:, -1]


def neighbour_graph(geometry: Geometry, ids: Ids, n_neighbours: int) -> sparse.csr_array:
    """Symmetric Gaussian weights between each row and its nearest ones."""
    count, diagonal = min(n_neighbours, len(ids) - 1), geometry.diagonal(ids)
    neighbours, lengths = np.empty((len(ids), count), np.int64), np.empty((len(ids), count))
    for part, block in geometry.blocks(ids, ids):
        distances = squared_distances(block, diagonal[part], diagonal)
        np.fill_diagonal(distances[:, part], np.inf)
        neighbours[part] = np.argpartition(distances, count - 1, axis=1)[:, :count]
        lengths[part] = np.take_along_axis(distances, neighbours[part], axis=1)
    weights = np.exp(-lengths / (lengths.mean() or 1.0))
    graph = sparse.csr_array(
        (weights.ravel(), neighbours.ravel(), count * np.arange(len(ids) + 1)), (len(ids),) * 2
    )
    return graph.maximum(graph.T)


def harmonic_solution(weights: sparse.csr_array, classes: Ids) -> Floats:
    """Class shares of the unlabelled nodes, which follow those that have `classes`."""
    from scipy.sparse.linalg import splu

    known, n_classes = len(classes), classes.max() + 1
    system = sparse.diags_array(weights[known:].sum(axis=1) + 1e-8) - weights[known:, known:]
    factors = splu(system.tocsc(), "MMD_AT_PLUS_A", 0, options={"SymmetricMode": True})
    shares = factors.solve(weights[known:, :known] @ (classes[:, None] == np.arange(n_classes)))
    # What no label reaches is split evenly.
    return shares + (1 - shares.sum(axis=1, keepdims=True)) / n_classes
