"""Keep users' text from acting as a formula in a spreadsheet or as a command in a terminal."""

from __future__ import annotations

import re

FORMULA_START = r"^[=+\-@\t\r\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]"  # RE2; full-width forms count too
NEGATIVE_NUMBER = r"^-(\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?%?$"

_GUARD = re.compile("^'(?=[-=+@\t\r\uff1d\uff0b\uff0d\uff20])")
# Control characters but the line break, and the marks that reorder text on screen.
_UNPRINTABLE = re.compile("[\0-\t\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def unguard(cell: str) -> str:
    """A cell without the apostrophe that kept it from being a formula."""
    return _GUARD.sub("", cell)


def for_terminal(text: str) -> str:
    """The text with its control characters spelled out."""
    text = text.replace("\r\n", "\n").replace("\t", " ")
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
