"""From labels as typed to changes in a ledger, refusing what would quietly do harm."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from arpal.cli.console import count
from arpal.ledger import Ledger
from arpal.tables.labels import MAX_CLASSES, likely_meant, match_spellings
from arpal.tables.table import listed


@dataclass
class Answers:
    """What a column of labels says, beside what the ledger has."""

    fresh: dict[int, Hashable] = field(default_factory=dict)
    contrary: dict[int, Hashable] = field(default_factory=dict)
    skips: list[int] = field(default_factory=list)
    n_known: int = 0
    new_classes: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def record(self, ledger: Ledger, by: str | None) -> None:
        ledger.skip(self.skips, by)
        labels = self.fresh | self.contrary
        ledger.teach(list(labels), list(labels.values()), by)

    def facts(self) -> dict[str, Any]:
        return {
            "taught": len(self.fresh),
            "corrected": len(self.contrary),
            "skipped": len(self.skips),
            "already_known": self.n_known,
            "new_classes": self.new_classes,
        }

    def summary(self) -> str:
        parts = [count(len(self.fresh), "new label")]
        parts += [f"{len(self.contrary):,} corrected"] * bool(self.contrary)
        parts += [f"{len(self.skips):,} skipped"] * bool(self.skips)
        parts += [f"{self.n_known:,} known already"] * bool(self.n_known)
        new = f" New classes: {listed(self.new_classes)}." if self.new_classes else ""
        return f"{', '.join(parts)}.{new}"


def class_names(ledger: Ledger) -> dict[Hashable, Hashable]:
    """Each name that means a class, with that class."""
    return ledger.former_names() | {label: label for label in ledger.class_counts()}


def interpret(
    ledger: Ledger,
    rows: Sequence[int],
    cells: Sequence[str | None],
    place: Callable[[int], str],
    *,
    new_classes: bool,
) -> Answers:
    """`place` says where the cell at a position is. `new_classes` turns off the check on them."""
    spellings = match_spellings(cells, class_names(ledger))
    if len(ledger.classes) + len(spellings.new) > MAX_CLASSES:
        raise ValueError(f"a project can have at most {MAX_CLASSES:,} classes.")
    labels = [spellings.meaning.get(cell or "") for cell in cells]
    if not new_classes:
        _check_new_classes(ledger, spellings.new, labels, place)

    answers = Answers(new_classes=spellings.new, notes=spellings.notes)
    stored, skipped = ledger.labels, set(ledger.skipped.tolist())
    first_at: dict[int, int] = {}
    for position, (row, label) in enumerate(zip(rows, labels, strict=True)):
        if label is None:
            continue
        if row in first_at and labels[first_at[row]] != label:
            raise ValueError(
                f"{place(position)} says {label!r}, but {place(first_at[row])} says "
                f"{labels[first_at[row]]!r} of the same row."
            )
        if first_at.setdefault(row, position) == position:
            if row not in stored:
                answers.fresh[row] = label
            elif stored[row] != label:
                answers.contrary[row] = label
            else:
                answers.n_known += 1
    if spellings.skips:
        marked = (row for row, cell in zip(rows, cells, strict=True) if cell in spellings.skips)
        answers.skips = sorted(set(marked) - skipped - stored.keys() - first_at.keys())
    return answers


def _check_new_classes(
    ledger: Ledger, new: list[str], labels: list[Hashable | None], place: Callable[[int], str]
) -> None:
    known, counts = list(ledger.class_counts()), Counter(labels)
    for position, label in enumerate(new):
        # Among the labels of one file, only a much rarer spelling is suspect.
        commoner = [other for other in new[:position] if counts[other] >= 3 * counts[label]]
        meant = likely_meant(label, known + commoner)
        if meant is not None:
            problem = f"looks like a slip for {meant!r}"
        elif len(ledger.declared) > 1:
            problem = f"is not one of the classes ({listed(known)})"
        else:
            continue
        raise ValueError(
            f"{place(labels.index(label))}: the label {label!r} {problem}. Nothing was changed. "
            "Correct it, or accept it with --new-classes."
        )
