"""Rules for when to stop labelling. None has a state, so they can be checked at any time."""

from __future__ import annotations

import numbers
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray


class Progress(Protocol):
    """What rules may ask about a run. Each pays only for what it asks."""

    @property
    def n_labelled(self) -> int: ...

    @property
    def n_unlabelled(self) -> int:
        """Rows that are neither labelled nor skipped."""

    def predict(self, X: Any) -> NDArray[Any] | None:
        """None while there are no labels."""

    def smallest_margin(self) -> float | None:
        """The least u(x) of all unlabelled rows; None without an SVM of two classes."""

    def recent_predictions(self, n_models: int, gap: int) -> list[NDArray[Any]]:
        """Predictions on one fixed sample of the pool by up to `n_models` models, oldest first.

        The last is the current model, and each has at least `gap` more labels than the one before.
        """

    def rare_classes(self) -> list[Hashable]: ...

    def relevance(self) -> NDArray[np.bool_] | None:
        """Whether each answer was the target class, in query order; None without a target."""


@dataclass(frozen=True)
class Verdict:
    """True if labelling should stop."""

    stop: bool
    rule: str
    reason: str

    def __bool__(self) -> bool:
        return self.stop


class StoppingRule:
    name: ClassVar[str]

    def check(self, progress: Progress) -> Verdict:
        stop, reason = self._judge(progress)
        return Verdict(bool(stop), self.name, reason)

    def _judge(self, progress: Progress) -> tuple[bool, str]:
        raise NotImplementedError

    def batch_size(self, n_spent: int, wanted: int) -> int:
        """How many rows may be asked for, when `n_spent` are labelled or pending."""
        return wanted


@dataclass(frozen=True, eq=False)
class TargetAccuracy(StoppingRule):
    """Stop when accuracy on held-out rows, which must not be in the pool, reaches `target`."""

    X: Any
    y: Any
    target: float
    name: ClassVar[str] = "target_accuracy"

    def __post_init__(self) -> None:
        _check_share("target", self.target)
        n_rows = self.X.shape[0] if hasattr(self.X, "shape") else len(self.X)
        if n_rows != len(self.y) or not n_rows:
            raise ValueError(f"X has {n_rows} rows and y has {len(self.y)}; give one label a row.")

    def _judge(self, progress: Progress) -> tuple[bool, str]:
        predicted = progress.predict(self.X)
        if predicted is None:
            return False, "there is no model yet"
        accuracy = np.mean([a == b for a, b in zip(predicted.tolist(), self.y, strict=True)])
        reason = f"held-out accuracy is {accuracy:.1%}, and the target is {self.target:.1%}"
        return bool(accuracy >= self.target), reason


@dataclass(frozen=True)
class LabelBudget(StoppingRule):
    """Stop at `budget` labels, the first ones included. The last batch is shortened to fit."""

    budget: int
    name: ClassVar[str] = "label_budget"

    def __post_init__(self) -> None:
        _check_count("budget", self.budget)

    def _judge(self, progress: Progress) -> tuple[bool, str]:
        reason = f"{progress.n_labelled:,} of {self.budget:,} labels are spent"
        return progress.n_labelled >= self.budget, reason

    def batch_size(self, n_spent: int, wanted: int) -> int:
        return max(0, min(wanted, self.budget - n_spent))


@dataclass(frozen=True)
class MarginExhaustion(StoppingRule):
    """Stop when no unlabelled row lies inside the margin (Schohn and Cohn 2000).

    On noisy data that may never happen. It does not fire while a class is rare.
    """

    name: ClassVar[str] = "margin_exhaustion"

    def _judge(self, progress: Progress) -> tuple[bool, str]:
        smallest = progress.smallest_margin()
        if smallest is None:
            return False, "there is no margin without an SVM that knows two classes"
        if smallest < 1 - 1e-3:
            return (
                False,
                f"unlabelled rows remain inside the margin (the nearest at {smallest:.2f})",
            )
        return _unless_rare(progress, "no unlabelled row is left inside the margin")


@dataclass(frozen=True)
class StabilizingPredictions(StoppingRule):
    """Stop when successive models agree (after Bloodgood and Vijay-Shanker 2009).

    That is when Cohen's kappa between them averages `threshold` over the last `window` steps,
    each of at least `gap` labels. It does not fire while a class is rare.
    """

    threshold: float = 0.99
    window: int = 3
    gap: int = 10
    name: ClassVar[str] = "stabilizing_predictions"

    def __post_init__(self) -> None:
        _check_share("threshold", self.threshold)
        _check_count("window", self.window)
        _check_count("gap", self.gap)

    def _judge(self, progress: Progress) -> tuple[bool, str]:
        predictions = progress.recent_predictions(self.window + 1, self.gap)
        if len(predictions) <= self.window:
            return False, f"it takes {self.window + 1} rounds of labels to tell"
        agreement = np.mean([kappa(a, b) for a, b in pairwise(predictions)])
        figures = f"kappa {agreement:.3f}, against a threshold of {self.threshold}"
        if agreement < self.threshold:
            return False, f"predictions are still changing ({figures})"
        return _unless_rare(progress, f"predictions have settled ({figures})")


@dataclass(frozen=True)
class ConsecutiveIrrelevant(StoppingRule):
    """Stop after `n` answers in a row that are not the target class, once one that is was found.

    This is screening practice. It guarantees no recall.
    """

    n: int = 50
    name: ClassVar[str] = "consecutive_irrelevant"

    def __post_init__(self) -> None:
        _check_count("n", self.n)

    def _judge(self, progress: Progress) -> tuple[bool, str]:
        relevance = progress.relevance()
        if relevance is None:
            raise ValueError(
                "consecutive_irrelevant needs to know what is relevant: set target_class."
            )
        if not relevance.any():
            return False, "nothing relevant has been found yet"
        run = int(np.argmax(relevance[::-1]))
        return run >= self.n, f"{run:,} answers since the last find, and the limit is {self.n:,}"


Rules = StoppingRule | str | Iterable[StoppingRule | str]

_WITHOUT_PARAMETERS = {
    rule.name: rule for rule in (MarginExhaustion, StabilizingPredictions, ConsecutiveIrrelevant)
}


def usual_rules(target_class: Hashable | None) -> list[StoppingRule]:
    """A hunt asks for likely finds, so its model's stability and margin say little."""
    if target_class is not None:
        return [ConsecutiveIrrelevant()]
    return [StabilizingPredictions(), MarginExhaustion()]


def as_rules(rules: Rules) -> list[StoppingRule]:
    """Rules that need no parameters may be given by name."""
    resolved = []
    for rule in rules if isinstance(rules, Iterable) and not isinstance(rules, str) else [rules]:
        if isinstance(rule, str) and rule in _WITHOUT_PARAMETERS:
            rule = _WITHOUT_PARAMETERS[rule]()
        if not isinstance(rule, StoppingRule):
            raise ValueError(
                f"{rule!r} is not a stopping rule; use one of {list(_WITHOUT_PARAMETERS)}, or an "
                "object such as arpal.stopping.LabelBudget(500) or TargetAccuracy(X, y, 0.95)."
            )
        resolved.append(rule)
    return resolved


def decide(rules: Iterable[StoppingRule], progress: Progress) -> Verdict:
    """The first verdict to stop; else one that gives every rule's reason to go on."""
    if not progress.n_unlabelled:
        return Verdict(True, "pool_exhausted", "every row is labelled or skipped")
    reasons = []
    for rule in rules:
        if verdict := rule.check(progress):
            return verdict
        reasons.append(verdict.reason)
    return Verdict(False, "", "; ".join(reasons))


def room_for(rules: Iterable[StoppingRule], n_spent: int, wanted: int) -> int:
    """The size of the next batch, once every rule has had its say."""
    return min((rule.batch_size(n_spent, wanted) for rule in rules), default=wanted)


def kappa(a: NDArray[Any], b: NDArray[Any]) -> float:
    """Cohen's kappa of two arrays of class codes; 0 if both are one same constant."""
    n_codes = int(max(a.max(), b.max())) + 1
    chance = np.bincount(a, minlength=n_codes) @ np.bincount(b, minlength=n_codes) / len(a) ** 2
    return float((np.mean(a == b) - chance) / (1 - chance)) if chance < 1 else 0.0


def rare_codes(predicted: NDArray[Any], codes: Iterable[int]) -> list[int]:
    """The classes predicted for under 5% of a sample, and under a quarter of an even share.

    The labels cannot tell: active learning picks a rare class far more often than it occurs.
    """
    codes = list(codes)
    return [code for code in codes if np.mean(predicted == code) < min(0.05, 0.25 / len(codes))]


def _unless_rare(progress: Progress, reason: str) -> tuple[bool, str]:
    """A model can be settled and sure while most rows of a rare class lie where it never looked."""
    if rare := progress.rare_classes():
        return False, f"{reason}, but {rare[0]!r} is rare, so its recall is unknown"
    return True, reason


def _check_count(name: str, value: Any) -> None:
    if not isinstance(value, numbers.Integral) or value < 1:
        raise ValueError(f"{name} must be a whole number of at least 1; got {value!r}.")


def _check_share(name: str, value: Any) -> None:
    if not isinstance(value, numbers.Real) or not 0 < float(value) <= 1:
        raise ValueError(f"{name} must be above 0 and at most 1; got {value!r}.")
