"""Match labels as people type them to the classes that a project has."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field

from arpal.tables.columns import spelling_key
from arpal.tables.safe_text import unguard

MAX_CLASSES = 1000

_NO_LABEL = frozenset({"na", "n/a", "nan", "null", "<na>", "#n/a"})
_SKIP = frozenset({"?", "skip"})


@dataclass
class Spellings:
    """What each text in a column of labels stands for."""

    meaning: dict[str, Hashable] = field(default_factory=dict)
    skips: set[str] = field(default_factory=set)
    new: list[str] = field(default_factory=list)  # the classes that these texts would add
    notes: list[str] = field(default_factory=list)


def match_spellings(cells: Iterable[str | None], names: Mapping[Hashable, Hashable]) -> Spellings:
    """`names` maps each known name, former ones included, to its class.

    Texts that differ only in case, spacing or the like are one class, under its known or else
    its commonest spelling. Texts that stand for no label are left out of the result.
    """
    exact = {str(name): label for name, label in names.items()}
    by_key: dict[str, set[Hashable]] = {}
    for name, label in exact.items():
        by_key.setdefault(spelling_key(name), set()).add(label)
    counts = Counter(cell for cell in cells if cell)
    found = Spellings()
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell.swapcase())):
        text = unicodedata.normalize("NFC", unguard(cell))
        key = spelling_key(text)
        candidates = {exact[text]} if text in exact else by_key.get(key, set())
        if len(candidates) > 1:
            options = " or ".join(sorted(map(repr, candidates)))
            raise ValueError(f"the label {text!r} could mean {options}; spell it as one of them.")
        if candidates:
            (label,) = candidates
        elif key in _SKIP:
            found.skips.add(cell)
            continue
        elif key in _NO_LABEL:
            found.notes.append(f"{text!r} is read as no label, unless it is declared as a class.")
            continue
        else:
            label = key if text.endswith(".0") and key.lstrip("-").isdigit() else text
            by_key[key] = {label}
            found.new.append(label)
        found.meaning[cell] = label
        if str(label) not in (text, text.removesuffix(".0")):
            found.notes.append(f"Read {text!r} as {label!r}.")
    if len(found.new) > MAX_CLASSES:
        raise ValueError(
            f"the labels have {len(found.new):,} different values, and at most {MAX_CLASSES:,} "
            "classes are supported. Is this the right column?"
        )
    return found


def likely_meant(label: str, classes: Iterable[Hashable]) -> Hashable | None:
    """The class that is one slip of the keys away from `label`, if any."""
    typed = spelling_key(label)
    return next((c for c in classes if _one_slip_apart(typed, spelling_key(str(c)))), None)


def _one_slip_apart(a: str, b: str) -> bool:
    if a == b or max(len(a), len(b)) < 4:
        return False
    start = _shared_start(a, b)
    end = _shared_start(a[start:][::-1], b[start:][::-1])
    left, right = a[start : len(a) - end], b[start : len(b) - end]
    # "class 1" and "class 2", or "type a" and "type b", differ on purpose.
    own_word = not end and not a[start - 1 : start].isalpha() and left and right
    if own_word or any(character.isdigit() for character in left + right):
        return False
    return max(len(left), len(right)) == 1 or (len(left) == 2 and left == right[::-1])


def _shared_start(a: str, b: str) -> int:
    shorter = min(len(a), len(b))
    return next((i for i in range(shorter) if a[i] != b[i]), shorter)
