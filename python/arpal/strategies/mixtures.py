"""Strategies made of other strategies."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from arpal import strategies
from arpal.checks import Ids, check_number
from arpal.geometry import Floats
from arpal.plan import State
from arpal.pool import Pool
from arpal.strategies.base import Shortlisted, Strategy
from arpal.strategies.round import Round, entropy, softmax

_SHARPNESS = 100
_ADVICE_THRESHOLD = 0.05
_REWARD_ROWS = 2000


@dataclass
class Hybrid(Strategy):
    """Shares each batch among strategies by fixed weights (after Xu et al. 2003).

    `members` is a list of (strategy, weight), or a dict from name to weight. By default `margin`
    shares evenly with `most_relevant`, or with `k_center` while no class is hunted.
    """

    name = "hybrid"
    members: Mapping[str, float] | Sequence[tuple[str | Strategy, float]] | None = None

    def __post_init__(self) -> None:
        pairs: Any = self.members
        if pairs is None:
            pairs = [("margin", 1), ("most_relevant", 1), ("k_center", 0)]
        else:
            self.members = pairs = _checked_members(pairs)
        self._strategies = [strategies.get(member) for member, _ in pairs]
        self.needs_svm = any(member.needs_svm for member in self._strategies)
        self._weights = np.array([weight for _, weight in pairs], dtype=np.float64)
        self._credits = np.zeros(len(pairs))

    def check(self, pool: Pool) -> None:
        for strategy in self._strategies:
            strategy.check(pool)

    def select(self, round: Round, n: int) -> Ids:
        weights = self._weights
        if self.members is None and round.target is None:
            weights = weights[[0, 2, 1]]
        turns, credits = _turns(self._credits, weights / weights.sum(), n)
        # Others may take any of a member's rows first, so each lists a whole batch.
        offers = {
            member: iter(np.asarray(self._strategies[member].select(round, n)).tolist())
            for member in sorted(set(turns))
        }
        batch: dict[int, None] = {}
        for member in turns:
            if (row := next((row for row in offers[member] if row not in batch), None)) is not None:
                batch[row] = None
        self._credits = credits
        return np.array(list(batch), dtype=np.int64)

    def state(self) -> State:
        members = {str(i): member.state() for i, member in enumerate(self._strategies)}
        return {"credits": self._credits, "members": members}

    def restore(self, state: State) -> None:
        self._credits = state["credits"]
        for i, member in enumerate(self._strategies):
            member.restore(state["members"][str(i)])


def _checked_members(members: Any) -> tuple[tuple[str | Strategy, float], ...]:
    pairs = list(members.items()) if isinstance(members, Mapping) else members
    is_list = isinstance(pairs, tuple | list) and pairs
    if not is_list or not all(isinstance(it, tuple | list) and len(it) == 2 for it in pairs):
        raise ValueError(f"members must be pairs of a strategy and its weight, got {members!r}.")
    return tuple((member, check_number("a weight", weight, above=0)) for member, weight in pairs)


def _turns(credits: Floats, shares: Floats, n: int) -> tuple[list[int], Floats]:
    """Who supplies each of the next `n` rows, and the credits after that."""
    turns, credits = [], credits.copy()
    for _ in range(n):
        credits += shares
        turns.append(int(np.where(shares > 0, credits, -np.inf).argmax()))
        credits[turns[-1]] -= 1
    return turns, credits


@dataclass
class Comb(Shortlisted):
    """An EXP4 bandit that learns which expert to trust (after Baram et al. 2004).

    `experts` are `margin`, `k_center` or any `Scored` strategy. A batch is rewarded when the
    predicted classes become more balanced, which can mislead where a class is rare.
    """

    name = "comb"
    size: int = 200
    experts: Sequence[str | Strategy] = ("margin", "k_center")
    #: The share of each draw's probability that is uniform.
    exploration: float = 0.2

    def __post_init__(self) -> None:
        super().__post_init__()
        self.exploration = check_number("exploration", self.exploration, above=0, at_most=1)
        if not isinstance(self.experts, list | tuple) or not self.experts:
            raise ValueError(f"experts must be a list of strategies, got {self.experts!r}.")
        self.experts = tuple(self.experts)
        self._experts: list[Any] = [strategies.get(expert) for expert in self.experts]
        self.needs_svm = any(expert.needs_svm for expert in self._experts)
        for expert in self._experts:
            if not hasattr(expert, "utility"):
                raise ValueError(f"{expert.name!r} gives rows no utility, so it is no expert.")
        self._state: State = {"log_weights": np.zeros(len(self._experts)), "drawn": {}}

    def candidates(self, round: Round, size: int) -> Ids:
        return np.append(round.shortlist(size), round.random(size))

    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        balance = _balance(round)
        log_weights, drawn = self._state["log_weights"], self._state["drawn"]
        if drawn and (answered := np.isin(drawn["ids"], round.labelled.ids)).any():
            earned = drawn["influence"][:, answered].mean(axis=1)
            log_weights = (
                log_weights + self.exploration * reward(drawn["balance"], balance) * earned
            )
        kept, advice = _advice(np.array([it.utility(round, ids) for it in self._experts], float), n)
        chances = (1 - self.exploration) * (softmax(log_weights) @ advice)
        chances += self.exploration / len(kept)
        picks = round.rng.choice(len(kept), n, replace=False, p=chances)
        influence = advice[:, picks] / (len(kept) * chances[picks])
        drawn = {"ids": ids[kept[picks]], "influence": influence, "balance": balance}
        self._state = {"log_weights": log_weights, "drawn": drawn}
        return kept[picks]

    def state(self) -> State:
        return self._state

    def restore(self, state: State) -> None:
        self._state = state


def reward(balance_before: float, balance_after: float) -> float:
    """From 0 to 1, and a half for no change."""
    return 0.5 + (math.exp(balance_after) - math.exp(balance_before)) / (2 * math.e - 2)


def _balance(round: Round) -> float:
    """The entropy of the predicted class shares, from 0 to 1."""
    scores = round.class_scores(round.sample(_REWARD_ROWS))
    shares = np.bincount(scores.argmax(axis=1)) / len(scores)
    return float(entropy(shares) / np.log(scores.shape[1]))


def _advice(utilities: Floats, n: int) -> tuple[Ids, Floats]:
    """At least `n` rows that some expert favours, and each expert's distribution over them."""
    spans = np.ptp(utilities, axis=1, keepdims=True)
    advice = softmax(_SHARPNESS * utilities / np.where(spans > 0, spans, 1))
    best, threshold = advice.max(axis=0), _ADVICE_THRESHOLD
    while np.count_nonzero(best >= threshold) < n:
        threshold /= 2
    kept = np.flatnonzero(best >= threshold)
    return kept, advice[:, kept] / advice[:, kept].sum(axis=1, keepdims=True)
