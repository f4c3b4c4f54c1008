"""The conversation of `arpal label`."""

from __future__ import annotations

import shutil
import textwrap
from collections.abc import Hashable
from contextlib import suppress
from typing import TextIO

from arpal.audit import hand_out_audit
from arpal.cli.answers import class_names
from arpal.cli.console import say
from arpal.cli.keyboard import Keys
from arpal.cli.project import Project
from arpal.ledger import Event
from arpal.tables.labels import likely_meant, match_spellings
from arpal.tables.table import as_text, natural_order

_CLASS_KEYS = "1234567890abcdefghijklmnoprtvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
_ACTIONS = "[/] type a class  [s] skip  [u] undo  [.] show all  [q] quit"


class Labelling:
    """`source` is where rows come from: "query", "audit" or "pending"."""

    def __init__(
        self, project: Project, keys: Keys, screen: TextIO, source: str, by: str | None
    ) -> None:
        self._project, self._keys, self._screen = project, keys, screen
        self._source, self._by = source, by
        self._session = project.session() if source == "query" else None
        self._waiting: list[int] = []  # handed out here and unanswered; the last is on the screen
        self._steps: list[Event] = []
        self._label_of: dict[str, Hashable] = {}  # only ever added to: no key changes its meaning

    def run(self, limit: int | None) -> int:
        """Ask until told to stop, and return how many rows were answered."""
        try:
            with suppress(KeyboardInterrupt):
                while len(self._steps) != limit and self._fetch() and self._ask():
                    pass
        finally:
            if self._source != "pending":
                with self._project.transaction(write=True):
                    self._project.ledger.release(self._waiting)
        return len(self._steps)

    def _fetch(self) -> bool:
        with self._project.transaction(write=True):
            ledger = self._project.ledger
            if self._waiting:
                pass
            elif self._session is not None:
                self._waiting += self._session.query(1).tolist()
            elif self._source == "audit":
                self._waiting += hand_out_audit(ledger, 1, self._project.seed).tolist()
            else:
                self._waiting += ledger.pending[:1].tolist()
        self._assign_keys([c for c in ledger.class_counts() if c not in self._label_of.values()])
        if not self._waiting:
            self._say("\nNo rows are left.")
        return bool(self._waiting)

    def _assign_keys(self, labels: list[Hashable]) -> None:
        """A class such as 0 or y gets that very key; the others take free keys in their order."""
        free = [key for key in _CLASS_KEYS if key not in self._label_of]
        own = {str(label): label for label in labels if str(label) in free}
        rest = sorted(
            (c for c in labels if c not in own.values()), key=lambda c: natural_order(str(c))
        )
        self._label_of |= own | dict(zip((k for k in free if k not in own), rest, strict=False))

    def _menu(self) -> dict[str, Hashable]:
        present = self._project.ledger.class_counts()
        return {k: self._label_of[k] for k in _CLASS_KEYS if self._label_of.get(k) in present}

    def _ask(self) -> bool:
        """One row; False to quit."""
        self._show(whole=False)
        label_of = self._menu()
        while (key := self._keys.key()) not in ("q", ""):
            if key == ".":
                self._show(whole=True)
            elif key == "u" and self._undo():
                return True
            elif key == "s":
                return self._answer(None)
            elif (label := self._typed() if key == "/" else label_of.get(key)) is not None:
                return self._answer(label)
        return False

    def _answer(self, label: Hashable | None) -> bool:
        row = self._waiting[-1]
        with self._project.transaction(write=True):
            ledger = self._project.ledger
            theirs = ledger.labels.get(row)
            if theirs is None and label is None:
                ledger.skip([row], self._by)
            elif theirs is None:
                ledger.teach([row], [label], self._by)
        self._waiting.pop()
        if theirs is None:
            self._steps.append(ledger.events[-1])
            self._say(f"-> {'skipped' if label is None else label}")
        else:
            self._say(f"Someone labelled this row {theirs!r} meanwhile, and that label stays.")
        return True

    def _undo(self) -> bool:
        with self._project.transaction(write=True):
            ledger = self._project.ledger
            is_mine = bool(self._steps) and ledger.last_step == self._steps[-1]
            if is_mine:
                ledger.undo(self._by)
        if is_mine:
            self._waiting += self._steps.pop().ids
            self._say("-> undone")
        else:
            self._say("Someone else has labelled since." if self._steps else "Nothing to undo.")
        return is_mine

    def _typed(self) -> Hashable | None:
        self._say("Class name, then Enter:")
        text, names = self._keys.line(), class_names(self._project.ledger)
        try:
            spellings = match_spellings([text], names)
        except ValueError as error:
            self._say(str(error))
            return None
        if spellings.new and (meant := likely_meant(text, names.values())) is not None:
            self._say(f"Did you mean {meant!r}? [y] yes  [n] no, it is a new class")
            return {"y": meant, "n": spellings.new[0]}.get(self._keys.key())
        return spellings.meaning.get(text)

    def _show(self, whole: bool) -> None:
        row, (width, height) = self._waiting[-1], shutil.get_terminal_size()
        cells = self._project.cells([row])
        fields = [
            f"{name}: {as_text(cells.column(name))[0].as_py() or ''}"
            for name in ([] if cells is None else cells.column_names)
            if cells is not None
        ]
        lines = _packed(fields, width, 4) if len(fields) > 12 else fields
        lines = [
            part
            for line in lines
            for piece in line.splitlines()
            for part in textwrap.wrap(piece, width)
        ]
        keys = [f"[{key}] {label}" for key, label in self._menu().items()]
        menu = [*_packed(keys, width, 2), _ACTIONS]
        room = max(8, height - len(menu) - 5)
        if len(lines) > room and not whole:
            lines = [*lines[:room], f"... {len(lines) - room:,} more lines"]
        title = f"--- row {row}, with {self._project.ledger.n_labelled:,} labelled ---"
        self._say("\n".join(["", title, *lines, "", *menu]))

    def _say(self, text: str) -> None:
        say(text, self._screen)


def _packed(items: list[str], width: int, gap: int) -> list[str]:
    """As many items to a line as fit."""
    lines: list[str] = []
    for item in items:
        if lines and len(lines[-1]) + gap + len(item) <= width:
            lines[-1] += " " * gap + item
        else:
            lines.append(item)
    return lines
