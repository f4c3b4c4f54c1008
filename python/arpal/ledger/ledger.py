"""The state of each row, as the events so far have left it."""

from __future__ import annotations

import time
from array import array
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arpal.ledger.classes import Classes
from arpal.ledger.events import Answer, Event
from arpal.ledger.labels import checked_labels, label_array
from arpal.ledger.row_set import RowSet

_NO_CLASS = -1


@dataclass
class _Step:
    """A teach or a skip, with what it replaced."""

    event: Event
    old_codes: list[int]
    were_pending: list[int]
    were_skipped: list[int]
    n_classes_before: int
    n_training_before: int


class Ledger:
    """Labels, skips, pending rows and audit rows of a pool of `n_rows` rows.

    Callers pass ids that they have checked to be integers within the pool. A call that raises
    changes nothing.
    """

    def __init__(self, n_rows: int, events: Iterable[Event] = ()) -> None:
        self.n_rows = n_rows
        self.events: list[Event] = []
        self._classes = Classes()
        self._code_of_row: dict[int, int] = {}
        self._training = RowSet()
        self._training_codes = array("i")
        self._unavailable = RowSet()
        # Dicts serve as ordered sets.
        self._pending: dict[int, None] = {}
        self._skipped: dict[int, None] = {}
        self._asked: dict[int, None] = {}
        self._audit: dict[int, tuple[int, Any]] = {}  # see sizes_at_draw
        self._steps: list[_Step] = []
        for event in events:
            self.apply(event)

    # Changes

    def teach(self, ids: ArrayLike, labels: Iterable[Any], by: str | None = None) -> None:
        """Label rows, or correct their labels. A row may be repeated if its labels agree."""
        rows, values = _as_list(ids), checked_labels(labels)
        if len(values) != len(rows):
            raise ValueError(f"got {len(rows)} ids but {len(values)} labels; give one per id.")
        given = dict(zip(rows, values, strict=True))
        if len(given) < len(rows):
            for position, (row, label) in enumerate(zip(rows, values, strict=True)):
                if given[row] != label:
                    raise ValueError(
                        f"ids holds row {row} twice, labelled {label!r} at position {position} "
                        f"and {given[row]!r} later; give each row one label."
                    )
        if given:
            self._record("teach", list(given), list(given.values()), by)

    def skip(self, ids: ArrayLike, by: str | None = None) -> None:
        """Never ask about these rows again. A labelled row keeps its label."""
        if rows := _as_list(ids):
            fresh = [row for row in dict.fromkeys(rows) if row not in self._code_of_row]
            self._record("skip", fresh, by=by)

    def hand_out(self, ids: ArrayLike, *, audit: bool = False) -> None:
        """Make available rows pending. Audit rows stay out of `training()` once labelled."""
        rows = _as_list(ids)
        if not self._unavailable.slot.keys().isdisjoint(rows):
            taken = next(row for row in rows if row in self._unavailable.slot)
            raise ValueError(f"row {taken} is already labelled, skipped or pending.")
        if rows:
            self._record("audit" if audit else "hand_out", rows, [self.n_rows] if audit else [])

    def release(self, ids: ArrayLike) -> None:
        """Make pending rows available again. Other rows are left as they are."""
        if rows := [row for row in dict.fromkeys(_as_list(ids)) if row in self._pending]:
            self._record("release", rows)

    def undo(self, by: str | None = None) -> Event:
        """Take back the last teach or skip, and return it. Rows that were pending are so again."""
        if not self._steps:
            raise ValueError("there is nothing to undo: no teach or skip is left to take back.")
        undone = self._steps[-1].event
        self._record("undo", [], by=by)
        return undone

    def declare(self, labels: Iterable[Any], by: str | None = None) -> None:
        """Name classes before any row has them."""
        if values := checked_labels(labels):
            self._record("declare", [], values, by)

    def rename(self, old: Hashable, new: Hashable, by: str | None = None) -> None:
        """Rename a class; if `new` is a class already, merge `old` into it.

        The old name goes on meaning the new class, so that old files cannot bring it back.
        """
        old, new = checked_labels([old, new])
        if self._classes.present_code(old) is None:
            raise ValueError(f"there is no class {old!r}; there are {list(self.class_counts())}.")
        if old != new:
            self._record("rename", [], [old, new], by)

    def apply(self, event: Event) -> None:
        """Carry out an event that a ledger in this same state has recorded."""
        try:
            self._HANDLERS[event.kind](self, event)
            self.events.append(event)
        except BaseException:  # Ctrl-C must not leave half an event behind
            self._replay(self.events)
            raise

    def rewind(self, n_events: int) -> None:
        """Forget all but the first `n_events` events, as when they could not be stored."""
        if n_events < len(self.events):
            self._replay(self.events[:n_events])

    def _replay(self, events: list[Event]) -> None:
        self.__dict__ = vars(Ledger(self.n_rows, events))

    # Views

    @property
    def classes(self) -> list[Hashable]:
        """The label of each code. A class may have no rows."""
        return self._classes.names

    def training(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """The rows to learn from, in the order first labelled, and their class codes."""
        return self._training.to_array(), np.array(self._training_codes, dtype=np.int32)

    def earlier_training_sizes(self) -> Iterator[int]:
        """How many training rows there were before each teach or skip, newest first."""
        return (step.n_training_before for step in reversed(self._steps))

    def audited(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """The audit rows that have been labelled, and their class codes."""
        return self._with_codes(self._audit)

    def sizes_at_draw(self, audit_row: int) -> tuple[int, int]:
        """How many training rows and pool rows there were when this row was drawn."""
        return self._audit[audit_row]

    def answers_in_query_order(self) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """The training rows that were asked for, in the order asked, and their class codes."""
        return self._with_codes(self._asked)

    @property
    def labels(self) -> dict[int, Hashable]:
        """Each labelled row's label, audit rows included."""
        return {row: self.classes[code] for row, code in self._code_of_row.items()}

    @property
    def n_labelled(self) -> int:
        return len(self._code_of_row)

    @property
    def pending(self) -> NDArray[np.int64]:
        """The rows handed out and not yet answered, in the order handed out."""
        return _as_array(self._pending)

    @property
    def skipped(self) -> NDArray[np.int64]:
        return _as_array(self._skipped)

    @property
    def audit_ids(self) -> NDArray[np.int64]:
        """The rows drawn for the audit, answered or not."""
        return _as_array(self._audit)

    @property
    def declared(self) -> list[Hashable]:
        return [self.classes[code] for code in sorted(self._classes.declared)]

    @property
    def last_step(self) -> Event | None:
        """What `undo` would take back."""
        return self._steps[-1].event if self._steps else None

    def unavailable(self) -> NDArray[np.int64]:
        """The labelled, skipped, pending and audit rows, each once, in no particular order."""
        return self._unavailable.to_array()

    def code(self, label: Hashable) -> int | None:
        """The code of the class that has or had this name, if any."""
        return self._classes.code_of.get(label)

    def decode(self, codes: ArrayLike) -> NDArray[Any]:
        """Labels as given, in their natural dtype if they share one, else as objects."""
        return label_array(self.classes)[np.asarray(codes, dtype=np.intp)]

    def class_counts(self) -> dict[Hashable, int]:
        """The number of labelled rows in each class that has any or was declared."""
        codes = np.fromiter(self._code_of_row.values(), np.intp, len(self._code_of_row))
        counts = np.bincount(codes, minlength=len(self.classes)).tolist()
        return {
            self.classes[code]: count
            for code, count in enumerate(counts)
            if count or code in self._classes.declared
        }

    def former_names(self) -> dict[Hashable, Hashable]:
        """The present name for each name that was renamed or merged away."""
        return self._classes.former_names()

    def history(self) -> list[Answer]:
        """Every label ever given, oldest first, corrected and undone ones included."""
        past = Ledger(self.n_rows)
        given: list[tuple[_Step, list[Hashable], list[Hashable]]] = []
        for event in self.events:
            past.apply(event)
            if event.kind == "teach":
                step = past._steps[-1]
                new = [past.classes[past._code_of_row[row]] for row in event.ids]
                old = [None if code == _NO_CLASS else past.classes[code] for code in step.old_codes]
                given.append((step, new, old))
            elif event.kind == "rename":
                before, after = event.labels
                for _, new, old in given:
                    for names in (new, old):
                        names[:] = [after if name == before else name for name in names]
        standing = {id(step) for step in past._steps}
        return [
            Answer(row, label, previous, step.event.time, step.event.by, id(step) not in standing)
            for step, new, old in given
            for row, label, previous in zip(step.event.ids, new, old, strict=True)
        ]

    # Carrying out events

    def _record(
        self,
        kind: str,
        ids: list[int],
        labels: list[Hashable] | None = None,
        by: str | None = None,
    ) -> None:
        if by is not None and not isinstance(by, str):
            raise TypeError(f"by must be a name or None, not {by!r}.")
        self.apply(Event(kind, time.time(), by, ids, labels or []))

    def _on_teach(self, event: Event) -> None:
        self._begin_step(event)
        for row, label in zip(event.ids, event.labels, strict=True):
            self._set_code(row, self._classes.code_or_new(label))

    def _on_skip(self, event: Event) -> None:
        self._begin_step(event)
        self._skipped.update(dict.fromkeys(event.ids))

    def _begin_step(self, event: Event) -> None:
        step = _Step(
            event,
            old_codes=[self._code_of_row.get(row, _NO_CLASS) for row in event.ids],
            were_pending=[row for row in event.ids if row in self._pending],
            were_skipped=[row for row in event.ids if row in self._skipped],
            n_classes_before=len(self.classes),
            n_training_before=len(self._training_codes),
        )
        self._steps.append(step)
        for row in step.were_pending:
            del self._pending[row]
        for row in step.were_skipped:
            del self._skipped[row]
        for row in event.ids:
            self._unavailable.add(row)

    def _on_undo(self, _: Event) -> None:
        step = self._steps.pop()
        self._pending.update(dict.fromkeys(step.were_pending))
        for row, code in zip(reversed(step.event.ids), reversed(step.old_codes), strict=True):
            self._skipped.pop(row, None)
            if code != _NO_CLASS:
                self._set_code(row, self._classes.after_merges(code))
            elif self._code_of_row.pop(row, None) is not None and row not in self._audit:
                # Steps are undone newest first, so this is the last training row.
                self._training.remove(row)
                self._training_codes.pop()
        self._skipped.update(dict.fromkeys(step.were_skipped))
        for row in step.event.ids:
            if not (row in self._code_of_row or row in self._pending or row in self._skipped):
                self._unavailable.remove(row)
        # A mistyped class goes with the step that brought it.
        self._classes.drop_newest(keep=step.n_classes_before)

    def _on_hand_out(self, event: Event) -> None:
        rows = dict.fromkeys(event.ids)
        self._pending.update(rows)
        if event.kind == "audit":
            self._audit.update(dict.fromkeys(rows, (len(self._training_codes), event.labels[0])))
        else:
            self._asked.update(rows)
        for row in rows:
            self._unavailable.add(row)

    def _on_release(self, event: Event) -> None:
        for row in event.ids:
            del self._pending[row]
            self._audit.pop(row, None)
            self._asked.pop(row, None)
            self._unavailable.remove(row)

    def _on_declare(self, event: Event) -> None:
        for label in event.labels:
            self._classes.declare(label)

    def _on_rename(self, event: Event) -> None:
        old, new = event.labels
        source = self._classes.code_of[old]
        self._classes.rename(old, new)
        if (target := self._classes.after_merges(source)) != source:
            for row, code in self._code_of_row.items():
                if code == source:
                    self._set_code(row, target)

    _HANDLERS: ClassVar[dict[str, Any]] = {
        "teach": _on_teach,
        "skip": _on_skip,
        "undo": _on_undo,
        "hand_out": _on_hand_out,
        "audit": _on_hand_out,
        "release": _on_release,
        "declare": _on_declare,
        "rename": _on_rename,
    }

    def _set_code(self, row: int, code: int) -> None:
        self._code_of_row[row] = code
        if row in self._training.slot:
            self._training_codes[self._training.slot[row]] = code
        elif row not in self._audit:
            self._training.add(row)
            self._training_codes.append(code)

    def _with_codes(self, rows: Iterable[int]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        labelled = [row for row in rows if row in self._code_of_row]
        codes = [self._code_of_row[row] for row in labelled]
        return np.array(labelled, dtype=np.int64), np.array(codes, dtype=np.int32)


def _as_list(ids: ArrayLike) -> list[int]:
    return np.asarray(ids, dtype=np.int64).tolist()


def _as_array(rows: dict[int, Any]) -> NDArray[np.int64]:
    return np.fromiter(rows, np.int64, len(rows))
