from __future__ import annotations

from typing import NamedTuple

from arpal.scan import Mask, Score


class Request(NamedTuple):
    """A strategy's call for the `size` best eligible rows by `score`."""

    score: Score
    size: int
    eligible: Mask
    batch_size: int
    round: int
