"""How good a model is, judged on rows that were drawn at random and never trained on."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arpal.ledger import Ledger


@dataclass(frozen=True)
class Proportion:
    """`hits` of `trials`, with a confidence interval for the true share."""

    hits: int
    trials: int
    low: float
    high: float

    @classmethod
    def of(cls, hits: int, trials: int, confidence: float) -> Proportion:
        """Clopper and Pearson's interval, which never covers less often than it claims.

        Narrower ones fall short just where audits live: few rows, and shares close to 1.
        """
        from scipy.special import betaincinv

        tail = (1 - confidence) / 2
        low = betaincinv(hits, trials - hits + 1, tail) if hits else 0.0
        high = betaincinv(hits + 1, trials - hits, 1 - tail) if hits < trials else 1.0
        return cls(int(hits), int(trials), float(low), float(high))

    @property
    def estimate(self) -> float | None:
        return self.hits / self.trials if self.trials else None

    def __str__(self) -> str:
        if not self.trials:
            return "unknown"
        return f"{self.estimate:.1%} ({self.low:.1%} to {self.high:.1%})"


@dataclass(frozen=True)
class AuditReport:
    """The model's quality on rows like those that were unlabelled when the audit was drawn."""

    accuracy: Proportion
    recall: dict[Hashable, Proportion]
    precision: dict[Hashable, Proportion]
    confidence: float
    n_unanswered: int = 0  # audit rows that are pending or skipped
    n_taught_since: int = 0  # training labels since the first audit row was drawn
    n_added_since: int = 0  # rows added to the pool since then

    @property
    def headline(self) -> str:
        return (
            f"Accuracy on unlabelled rows: {self.accuracy}, from {self.accuracy.trials:,} audit "
            f"rows, at {self.confidence:.0%} confidence."
        )

    @property
    def caveats(self) -> list[str]:
        """What keeps the audit rows from being a fair sample of the rows unlabelled now."""
        caveats = (
            (
                self.n_unanswered,
                "Unlabelled audit rows: {:,}. If they are the hard ones, the truth is lower.",
            ),
            (
                self.n_taught_since,
                "Labels since the draw: {:,}. They took out hard rows, so the truth may be higher.",
            ),
            (
                self.n_added_since,
                "Rows added since the draw: {:,}. These figures do not speak for them.",
            ),
        )
        return [text.format(n) for n, text in caveats if n]

    def __str__(self) -> str:
        per_class = [
            f"  {label}: recall {recall}, precision {self.precision[label]}"
            for label, recall in self.recall.items()
        ]
        return "\n".join([self.headline, *per_class, *self.caveats])


def audit_report(
    truth: NDArray[np.integer],
    predicted: NDArray[np.integer],
    classes: dict[int, Hashable],
    confidence: float = 0.95,
) -> AuditReport:
    """Compare class codes on the audit rows. `classes` gives the label of each code to report."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, such as 0.95; got {confidence!r}.")
    right = truth == predicted

    def per_class(codes: NDArray[np.integer]) -> dict[Hashable, Proportion]:
        return {
            label: Proportion.of(right[codes == code].sum(), (codes == code).sum(), confidence)
            for code, label in classes.items()
        }

    accuracy = Proportion.of(right.sum(), len(right), confidence)
    return AuditReport(accuracy, per_class(truth), per_class(predicted), confidence)


def hand_out_audit(ledger: Ledger, n: int, seed: int) -> NDArray[np.int64]:
    # The third number keeps this stream apart from the rounds' own.
    ids = draw_audit(ledger.n_rows, ledger.unavailable(), n, [seed, len(ledger.events), 1])
    ledger.hand_out(ids, audit=True)
    return ids


def draw_audit(
    n_rows: int, unavailable: NDArray[np.int64], n: int, seed: Sequence[int]
) -> NDArray[np.int64]:
    """Up to `n` available rows, each equally likely, without listing the pool."""
    n_available = n_rows - len(unavailable)
    ranks = np.random.default_rng(seed).choice(n_available, min(n, n_available), replace=False)
    available_before = np.sort(unavailable) - np.arange(len(unavailable))
    return ranks + np.searchsorted(available_before, ranks, side="right")
