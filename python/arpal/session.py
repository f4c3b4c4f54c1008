"""A pool, its ledger and its advisor, in memory or kept in step with a project file."""

from __future__ import annotations

import copy
import sqlite3
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import numpy as np

from arpal.advisor import Advisor, Choices
from arpal.audit import hand_out_audit
from arpal.checks import Ids
from arpal.feedback import moved
from arpal.intake import Intake
from arpal.ledger import Ledger
from arpal.matrices import Matrix, as_pool_matrix, stacked
from arpal.pool import Pool
from arpal.progress import RunProgress
from arpal.resources import Resources
from arpal.scan import Mask
from arpal.store import ProjectError, ProjectFile
from arpal.store.choices import described, stored_choices
from arpal.store.documents import has_document, read_document, require_document, write_document
from arpal.store.events import append_events, count_events, holds_last_event, read_events
from arpal.store.fingerprint import difference, fingerprint
from arpal.store.journal import Journal, write_pool_size
from arpal.store.matrix import read_matrix

#: Raise this when the meaning of `Plan.learned()` or `Advisor.state()` changes. A project with
#: another number is trained afresh from its labels.
MODEL_VERSION = 1

# Opening a project trains through the events since the model was stored, one by one.
_MAX_EVENTS_BEHIND = 32

Limits = tuple[int | None, int | None]  # memory_bytes and n_threads
Extras = Callable[[sqlite3.Connection], object]


class Session:
    def __init__(self, intake: Intake, advisor: Advisor, limits: Limits) -> None:
        self.intake = intake
        self.advisor = advisor
        self.limits = limits
        self.ledger = advisor.ledger
        self.journal: Journal | None = None
        self._lock = threading.RLock()
        self._n_events_modelled = 0  # how far the stored model had got
        self._learned_is_stored = True
        self._progress: RunProgress | None = None

    @classmethod
    def start(
        cls,
        intake: Intake,
        matrix: Matrix,
        choices: Choices,
        limits: Limits,
        ledger: Ledger | None = None,
    ) -> Session:
        pool = Pool.of(matrix, Resources(*limits))
        return cls(intake, Advisor(pool, ledger or Ledger(pool.n_rows), choices), limits)

    @classmethod
    def open(
        cls, file: ProjectFile, X: Any, limits: Limits, given: dict[str, Any] | None = None
    ) -> Session:
        """Go on from a project. `X` and any `given` fields of `Choices` must be its own."""
        journal = Journal(file)
        with file.transaction(write=False) as db:
            choices = stored_choices(db, file, given or {})
            intake = Intake.from_state(require_document(db, "columns"))
            matrix, name = read_matrix(db, file) if X is None else (intake.matrix(X), "X")
            expected, feedback = require_document(db, "fingerprint"), read_document(db, "feedback")
            learned, model = read_document(db, "learned"), read_document(db, "model")
            if not (learned and model and learned["version"] == model["version"] == MODEL_VERSION):
                learned = model = None
            journal.catch_up(db, model["n_events"] if model else None)
        pool, advisor = Pool.of(as_pool_matrix(matrix), Resources(*limits)), None
        if how := difference(expected, fingerprint(pool)):
            raise ValueError(
                f"{name or 'this'} is not the pool that {file.name} was made from: {how}."
            )

        if learned and model:
            try:
                advisor = Advisor(pool, journal.ledger, choices, learned["plan"], model["advisor"])
            except (LookupError, TypeError, ValueError) as error:
                warnings.warn(
                    f"The model in {file.name} cannot be used ({error!r}); it is trained afresh.",
                    stacklevel=3,
                )
        self = cls(intake, advisor or Advisor(pool, journal.ledger, choices), limits)
        self._learned_is_stored = advisor is not None
        self._follow(journal)
        if feedback and len(feedback["columns"]):
            self.advisor.teach_features(**feedback)
        with self.reading():
            return self

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes its own way, so it leaves the project file behind."""
        with self.reading():
            advisor = self.advisor
            return {
                "X": advisor.pool.matrix,
                "limits": self.limits,
                "intake": self.intake,
                "ledger": copy.deepcopy(self.ledger),
                "choices": advisor.choices,
                "learned": advisor.plan.learned(),
                "state": advisor.state(),
            }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        pool = Pool.of(saved["X"], Resources(*saved["limits"]))
        advisor = Advisor(pool, saved["ledger"], saved["choices"], saved["learned"], saved["state"])
        Session.__init__(self, saved["intake"], advisor, saved["limits"])

    @property
    def progress(self) -> RunProgress:
        if self._progress is None or self._progress.advisor is not self.advisor:
            self._progress = RunProgress(self.advisor, self.intake)
        return self._progress

    def keep_in(self, file: ProjectFile, extras: Extras | None = None) -> None:
        """Make a new project, and keep it current from now on."""
        with file.creating() as db:
            self._write(db, extras)
        self._follow(Journal(file, self.ledger))

    def save(self, file: ProjectFile) -> None:
        """Write a project, or bring one up to date. One with other labels is never replaced."""
        with self.reading():
            if file.path.exists():
                with file.transaction(write=True) as db:
                    if self._continues(db):
                        self._write(db)
                        return
                    theirs = Ledger(0, read_events(db)).labels
                    if has_document(db, "matrix") or theirs.items() - self.ledger.labels.items():
                        raise ProjectError(
                            f"{file.name} holds other work than this learner's, and is never "
                            "replaced; save under another name."
                        )
            with file.creating(replace=file.path.exists()) as db:
                self._write(db)

    @contextmanager
    def reading(self) -> Iterator[Ledger]:
        """The ledger, with what other processes have added."""
        with self._lock:
            if self.journal is not None:
                # What is in memory stays readable even if the file is deleted.
                with suppress(FileNotFoundError), self.journal.transaction(write=False):
                    pass
            yield self.ledger

    @contextmanager
    def changing(self) -> Iterator[Ledger]:
        """Store what the block does to the ledger, and retrain.

        Labels that the model or the file refuses are taken back. Without a file, an interruption
        or a lack of memory keeps them, and the model catches up at the next call.
        """
        with self._lock, self._transaction() as db:
            n_events = len(self.ledger.events)
            yield self.ledger
            try:
                self.advisor.sync()
            except (ValueError, TypeError):
                self.ledger.rewind(n_events)
                raise
            if db and len(self.ledger.events) > self._n_events_modelled + _MAX_EVENTS_BEHIND:
                self._write_model(db)

    def query(self, n: int) -> Ids:
        with self._lock, self._transaction() as db:
            ids = self.advisor.select(n)
            self.ledger.hand_out(ids)
            if db and len(ids):
                self._write_model(db)
        return ids

    def select(self, rows: Matrix, rate: float) -> Ids:
        with self._lock, self._transaction() as db:
            if rows.shape[1] != (n_columns := self.advisor.pool.matrix.shape[1]):
                raise ValueError(f"the new rows have {rows.shape[1]} features, not {n_columns}.")
            self.advisor.sync()
            positions = self.advisor.stream.select(self.advisor.trainer, rows, rate)
            if db:
                self._write_model(db)
        return positions

    def teach_features(self, columns: Ids, relevant: Mask) -> None:
        with self._lock, self._transaction() as db:
            if db and (answers := read_document(db, "feedback")):
                self.advisor.teach_features(**answers)  # Another process may have added some.
            self.advisor.teach_features(columns, relevant)
            if db:
                self._write_feedback(db)
                self._write_model(db)

    def audit(self, n: int) -> Ids:
        with self._lock, self._transaction():
            return hand_out_audit(self.ledger, n, self.advisor.choices.seed)

    def extend(self, more: Matrix) -> Ids:
        """Add rows to the pool, and return their ids."""
        old = self.advisor.pool.matrix
        if more.shape[1] != old.shape[1]:
            raise ValueError(f"the new rows have {more.shape[1]} features, not {old.shape[1]}.")
        if more.shape[0]:
            Pool.of(more, Resources(*self.limits))  # names a bad cell by its row among the new ones
            with self._lock, self._transaction() as db:
                if db and has_document(db, "matrix"):
                    raise ValueError(
                        "this project holds its own rows; add to it with `arpal extend`."
                    )
            self.replace_pool(stacked(old, more), self.intake)
        return np.arange(old.shape[0], old.shape[0] + more.shape[0])

    def replace_pool(self, matrix: Matrix, intake: Intake, extras: Extras | None = None) -> None:
        """Go on with a pool that begins with the present rows. Its features are learned anew."""
        with self._lock:
            old, old_intake = self.advisor, self.intake
            advisor = Advisor(Pool.of(matrix, Resources(*self.limits)), self.ledger, old.choices)
            advisor.n_rounds, advisor.rerank_rounds[:] = old.n_rounds, old.rerank_rounds
            advisor.stream = old.stream
            if hasattr(old.plan, "feedback"):
                answers = old.feedback.state()
                if old_intake.features and intake.features:  # New text moves the terms.
                    answers = moved(answers, old_intake.features.names(), intake.features.names())
                advisor.feedback.answer(**answers)
            try:
                with self._transaction() as db:
                    self.advisor, self.intake = advisor, intake
                    self.ledger.n_rows = matrix.shape[0]
                    if db:
                        self._write(db, extras)
            except BaseException:
                self.advisor, self.intake, self.ledger.n_rows = old, old_intake, old.pool.n_rows
                raise
            if self.journal is not None:
                self.journal.forget_pool()
                with self.reading():
                    pass

    def _follow(self, journal: Journal) -> None:
        # Warm starts make a model depend on its path, so it takes the steps that it took before.
        journal.after_event = lambda: self.advisor.sync()
        self.journal, self._n_events_modelled = journal, len(self.ledger.events)

    def _transaction(self) -> Any:
        return nullcontext() if self.journal is None else self.journal.transaction(write=True)

    def _continues(self, db: sqlite3.Connection) -> bool:
        """Whether the project is this session at an earlier time."""
        n_stored = count_events(db)
        if n_stored > len(self.ledger.events) or not holds_last_event(
            db, self.ledger.events[:n_stored]
        ):
            return False
        stored = require_document(db, "fingerprint")
        n_rows = None if has_document(db, "matrix") else len(stored["rows"])
        return difference(stored, fingerprint(self.advisor.pool, n_rows)) is None

    def _write(self, db: sqlite3.Connection, extras: Extras | None = None) -> None:
        choices = self.advisor.choices
        write_document(db, "settings", described(choices))
        write_document(db, "columns", self.intake.state())
        write_document(db, "fingerprint", fingerprint(self.advisor.pool))
        write_pool_size(db, self.ledger.n_rows)
        self._write_feedback(db)
        self._write_model(db, with_learned=True)
        if extras:
            extras(db)
        append_events(db, self.ledger.events, count_events(db))

    def _write_feedback(self, db: sqlite3.Connection) -> None:
        # Apart from the model, which a later release may discard: these are a person's answers.
        if hasattr(self.advisor.plan, "feedback"):
            write_document(db, "feedback", self.advisor.feedback.state())

    def _write_model(self, db: sqlite3.Connection, with_learned: bool = False) -> None:
        if with_learned or not self._learned_is_stored:
            write_document(
                db, "learned", {"version": MODEL_VERSION, "plan": self.advisor.plan.learned()}
            )
            self._learned_is_stored |= not with_learned
        n_events = self._n_events_modelled = len(self.ledger.events)
        model = {"version": MODEL_VERSION, "n_events": n_events, "advisor": self.advisor.state()}
        write_document(db, "model", model)
