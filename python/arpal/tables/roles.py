"""Decide what each column is for, and keep ids and labels out of the features."""

from __future__ import annotations

import fnmatch
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from arpal.tables.dates import holds_dates
from arpal.tables.numbers import holds_numbers, read_numbers
from arpal.tables.table import (
    UNSPACED,
    Table,
    as_text,
    distinct,
    fold,
    is_text,
    is_vector,
    name_key,
    sample,
)

ROW_COLUMN = "arpal_row"
LABEL_COLUMN = "label"
TEXT_KINDS = ("text", "short text")
FEATURE_KINDS = ("number", "date", "category", "vector", *TEXT_KINDS)

_OUTPUT_COLUMNS = ("prediction", "confidence", "labelled_by", "labelled_at", "audit")
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key)$|^id[\W_]|^(index|idx|row|#|no\.?|nr\.?)$)"
    r"|(?i:^unnamed: 0|^__index_level_)|[a-z]I[dD]$"
)
_WORD = re.compile(f"[{UNSPACED}]{{1,2}}|[^\\s{UNSPACED}]+")
_SHORT_TEXT_WORDS, _MANY_COLUMNS = 12, 4
_ENOUGH_ROWS = 20  # below this, a pattern in a column may well be chance


@dataclass(frozen=True)
class Choices:
    """The columns that the user named. Names may hold the wildcards * and ?."""

    id: str | None = None
    label: str | None = None
    text: Sequence[str] = ()
    features: Sequence[str] = ()
    ignore: Sequence[str] = ()


@dataclass
class Role:
    name: str
    kind: str  # id, label, unused, or one of FEATURE_KINDS
    detail: str = ""


def may_leak(name: str) -> bool:
    """Whether a column of this name could be an id or the label."""
    return fold(name) == LABEL_COLUMN or bool(_ID_NAME.search(name))


def matching(table: Table, patterns: Iterable[str]) -> list[str]:
    """The columns meant by names, comma-separated lists of names, and wildcards."""
    names: list[str] = []
    for pattern in patterns:
        for part in [pattern] if table.find(pattern) else pattern.split(","):
            wild = [name for name in table.names if fnmatch.fnmatchcase(fold(name), fold(part))]
            names += wild if wild and not table.find(part) else [table.require(part)]
    return list(dict.fromkeys(names))


def _named_features(table: Table, choices: Choices) -> set[str]:
    """The columns asked for by their own name: a wildcard does not overrule the leak guards."""
    given = (*choices.text, *choices.features)
    return {name for item in given for p in (item, *item.split(",")) if (name := table.find(p))}


def id_and_label(table: Table, choices: Choices) -> tuple[str | None, str | None]:
    """The columns named; else those called "id" and "label", if nothing else is asked of them."""
    taken = {*_named_features(table, choices), *matching(table, choices.ignore)}
    id_name = table.require(choices.id) if choices.id else table.find("id")
    if not choices.id and id_name and (id_name in taken or not _is_key(table.column(id_name))):
        id_name = None
    label = table.require(choices.label) if choices.label else table.find(LABEL_COLUMN)
    if not choices.label and label in (*taken, id_name):
        label = None
    if label and label == id_name:
        raise ValueError(f"column {label!r} cannot be both the id and the label.")
    return id_name, label


def assign_roles(table: Table, choices: Choices, *, guess_leaks: bool = True) -> list[Role]:
    """One role per column. Without `guess_leaks`, numbers are left out only for their name."""
    id_name, label = id_and_label(table, choices)
    text, features = matching(table, choices.text), set(matching(table, choices.features))
    ignored = set(matching(table, choices.ignore))
    named = _named_features(table, choices)
    for name, what in ((id_name, "id"), (label, "label")):
        if name and name in named:
            raise ValueError(f"column {name!r} is the {what}, so it cannot be a feature too.")
    labels = distinct(table.column(label))[1] if label and guess_leaks else None

    def role(name: str) -> Role:
        if name in (id_name, label):
            return Role(name, "id" if name == id_name else "label")
        if name in ignored:
            return Role(name, "unused", "ignored")
        if name in text:
            return Role(name, "text")
        if (text or features) and name not in features:
            return Role(name, "unused", "not named in --features")
        if name not in named and table.find(ROW_COLUMN) and name in _OUTPUT_COLUMNS:
            return Role(name, "unused", "written by arpal")
        if name not in named and label and name_key(name) == name_key(label):
            return Role(name, "unused", "repeats the label")
        column = table.column(name)
        if column.null_count == len(column):
            return Role(name, "unused", "empty")
        kind = _kind(column)
        if kind is None:
            return Role(name, "unused", f"holds {column.type}")
        if name not in named:
            if kind == "category" and guess_leaks and _is_constant(column):
                return Role(name, "unused", "the same in every row")
            if kind == "category" and _is_split(column):
                return Role(name, "unused", "marks a split into training and test rows")
            leak = _as_identifier(table, name, kind, guess_leaks)
            if not leak and labels is not None and kind != "vector":
                leak = _as_label(column, labels)
            if leak:
                return Role(name, "unused", leak)
        return Role(name, kind)

    roles = [role(name) for name in table.names]
    if not text:
        _demote_short_text(table, roles)
    return roles


def _demote_short_text(table: Table, roles: list[Role]) -> None:
    """Names or titles among many columns are a detail, and their terms would drown the rest."""
    texts = [role for role in roles if role.kind == "text"]
    kinds = [role.kind for role in roles if role.kind in FEATURE_KINDS and role.kind != "text"]
    has_many = len(kinds) >= _MANY_COLUMNS or "vector" in kinds
    if has_many and all(_mean_words(table.column(r.name)) <= _SHORT_TEXT_WORDS for r in texts):
        for role in texts:
            role.kind = "short text"


def _mean_words(column: pa.ChunkedArray) -> float:
    return float(np.mean([len(_WORD.findall(c[:200])) for c in sample(column, 500).to_pylist()]))


def _kind(column: pa.ChunkedArray) -> str | None:
    if is_vector(column):
        return "vector"
    if holds_numbers(column):
        return "category" if _has_leading_zeros(column) else "number"
    if holds_dates(column):
        return "date"
    if pa.types.is_duration(column.type):
        return "number"
    if pa.types.is_boolean(column.type):
        return "category"
    if not is_text(column):
        return None
    cells = sample(column).to_pylist()
    n_words = _mean_words(column)
    n_distinct = len(set(cells))
    varied = n_distinct > len(cells) / 2 or n_distinct > 100
    return "text" if (n_words >= 2 and varied) or n_words >= 6 else "category"


def _has_leading_zeros(column: pa.ChunkedArray) -> bool:
    """007 and 01234 are codes, not amounts."""
    cells = sample(column)
    return is_text(column) and bool(
        pc.any(pc.match_substring_regex(cells, r"^0\d\d+$")).as_py()
        and pc.all(pc.utf8_is_digit(cells)).as_py()
    )


def _is_constant(column: pa.ChunkedArray) -> bool:
    return pc.count_distinct(column, mode="all").as_py() == 1


def _is_split(column: pa.ChunkedArray) -> bool:
    values = {fold(value) for value in pc.unique(as_text(sample(column))).to_pylist()}
    return len(values) > 1 and values <= {"train", "test", "val", "valid", "validation", "dev"}


def _is_key(column: pa.ChunkedArray) -> bool:
    return pc.count_distinct(as_text(column)).as_py() == len(column)


def _as_identifier(table: Table, name: str, kind: str, by_values: bool) -> str | None:
    """Why the column only tells rows apart, if it does."""
    column = table.column(name)
    if kind not in ("number", "category"):
        return "looks like an id" if fold(name) == "id" else None
    cells = sample(column)
    share_distinct = pc.count_distinct(cells).as_py() / len(cells)
    whole = kind == "category" or not pc.any(pc.match_substring(as_text(cells), ".")).as_py()
    named = name == ROW_COLUMN or fold(name) == "id"
    if named or (_ID_NAME.search(name) and whole and share_distinct > 0.5):
        return "looks like an id"
    if kind == "category" and share_distinct > 0.9 and len(cells) >= _ENOUGH_ROWS:
        return "nearly every row has its own value"
    if by_values and kind == "number" and whole and share_distinct == 1:
        values = read_numbers(table, name).values
        in_order, consecutive = (np.diff(values) > 0).all(), (np.diff(np.sort(values)) == 1).all()
        if len(values) >= _ENOUGH_ROWS and (in_order or consecutive):
            return "counts the rows"
    return None


def _as_label(column: pa.ChunkedArray, labels: np.ndarray) -> str | None:
    """Why the column gives the label away, if it does. `labels` is -1 where there is none."""
    labelled = labels >= 0
    if labelled.sum() < _ENOUGH_ROWS:
        return None
    filled = column.is_valid().to_numpy()
    if (~labelled).sum() >= _ENOUGH_ROWS and not (filled & ~labelled).any():
        return "filled in only where there is a label"
    rows = np.flatnonzero(labelled)
    rows = rows[:: max(1, len(rows) // 5000)]
    values, classes = distinct(column.take(rows))[1], labels[rows]
    n_pairs = len(np.unique(values * (classes.max() + 1) + classes))
    one_to_one = n_pairs == len(np.unique(values)) == len(np.unique(classes))
    # Chance could match the few rows outside the largest class.
    if one_to_one and 1 < n_pairs <= len(rows) / 4 and len(rows) - np.bincount(classes).max() >= 5:
        return "repeats the label"
    return None
