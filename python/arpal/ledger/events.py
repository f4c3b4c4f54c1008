"""What a ledger is made of, and what its history is told in."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple


class Event(NamedTuple):
    """One change to a ledger."""

    kind: str  # teach, skip, hand_out, audit, release, undo, declare or rename
    time: float  # seconds since 1970, UTC
    by: str | None
    ids: list[int]
    labels: list[Hashable]  # teach: one per id; declare: classes; rename: old, new; audit: n_rows


class Answer(NamedTuple):
    """One label as it was given, under its class's present name."""

    id: int
    label: Hashable
    previous: Hashable | None  # the label that this one corrected
    time: float
    by: str | None
    undone: bool
