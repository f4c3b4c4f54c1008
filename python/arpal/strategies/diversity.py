"""Batches of uncertain rows that differ from each other."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from arpal.checks import Ids, check_flag, check_number
from arpal.geometry import Floats
from arpal.strategies.base import Shortlisted, greedy
from arpal.strategies.round import Round

_WIDTH_ROWS = 500


@dataclass
class _TradeOff(Shortlisted):
    #: The margin's share of the cost; diversity has the rest.
    weight: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        self.weight = check_number("weight", self.weight, at_least=0, at_most=1)


@dataclass
class AngleDiversity(_TradeOff):
    """Trades the margin against the largest |cosine| to the batch so far (Brinker 2003).

    With `include_labelled`, cosines to the labelled rows count too.
    """

    name = "angle_diversity"
    include_labelled: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.include_labelled = check_flag("include_labelled", self.include_labelled)

    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        geometry = round.geometry.unshifted()
        column, scales = geometry.columns(ids, n), geometry.inverse_lengths(ids)
        margins, closest = round.scores(ids), np.zeros(len(ids))
        if self.include_labelled:
            theirs = geometry.inverse_lengths(round.labelled.ids)
            for part, block in geometry.blocks(ids, round.labelled.ids):
                closest[part] = np.abs(block * theirs).max(axis=1) * scales[part]

        def add(row: int) -> None:
            np.maximum(closest, np.abs(column(row)) * scales * scales[row], out=closest)

        return greedy(n, lambda: self.weight * margins + (1 - self.weight) * closest, add)


@dataclass
class InnerProductDiversity(Shortlisted):
    """The lowest margin, then always the row least like the batch (after Ferecatu et al. 2004)."""

    name = "inner_product_diversity"
    size: int = 1

    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        column = round.geometry.unshifted().columns(ids, n)
        margins, closest = round.scores(ids), np.full(len(ids), -np.inf)

        def add(row: int) -> None:
            np.maximum(closest, column(row), out=closest)

        return greedy(n, lambda: margins if np.isinf(closest[0]) else closest, add)


@dataclass
class EntropyDiversity(_TradeOff):
    """Trades the margin against the batch's Parzen entropy (after Dagli et al. 2006)."""

    name = "entropy_diversity"

    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        margins, batch = round.scores(ids), BatchEntropy(round, ids, n)
        return greedy(
            n, lambda: self.weight * margins - (1 - self.weight) * batch.with_each(), batch.add
        )


class BatchEntropy:
    """-ln of the mean Gaussian affinity over all ordered pairs of a growing batch of `ids`."""

    def __init__(self, round: Round, ids: Ids, n: int) -> None:
        spread = ids[:: -(-len(ids) // _WIDTH_ROWS)]
        distances = round.geometry.squared_distances(spread, spread)
        self._variance = np.median(distances[distances > 0]) if distances.any() else 1.0
        self._distances: Callable[[int], Floats] = round.geometry.distance_columns(ids, n)
        self._to_batch = np.zeros(len(ids))
        self._total = 0.0
        self._size = 0

    def with_each(self) -> Floats:
        """The entropy if each row were the next."""
        return -np.log((self._total + 2 * self._to_batch + 1) / (self._size + 1) ** 2)

    def add(self, row: int) -> None:
        self._total += 2 * self._to_batch[row] + 1
        self._to_batch += np.exp(-self._distances(row) / (2 * self._variance))
        self._size += 1


@dataclass
class KMeansPP(Shortlisted):
    """k-means++ seeding on the rows' loss gradients in kernel space (after BADGE, Ash et al. 2020).

    Long gradients belong to uncertain rows, and distant ones would teach different things.
    """

    name = "kmeans_pp"
    size: int = 2000

    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        residuals = round.probabilities(ids)
        residuals[np.arange(len(ids)), residuals.argmax(axis=1)] -= 1
        geometry = round.geometry.unshifted()
        column, diagonal = geometry.columns(ids, n), geometry.diagonal(ids)
        lengths = np.square(residuals).sum(axis=1) * diagonal
        picks, distances = [int(lengths.argmax())], np.full(len(ids), np.inf)
        while len(picks) < n:
            last = picks[-1]
            products = (residuals * residuals[last]).sum(axis=1) * column(last)
            distances = np.minimum(distances, lengths + lengths[last] - 2 * products).clip(min=0)
            distances[last] = 0
            if not distances.any():
                break
            picks.append(int(round.rng.choice(len(ids), p=distances / distances.sum())))
        return np.array(picks)
