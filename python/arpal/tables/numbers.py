"""Numbers as people and spreadsheets write them: 1,234.5 or 1.234,5 or ($12) or 7 kg."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arpal.tables.table import Table, as_text, distinct, is_text, sample

MISSING = frozenset(
    {"na", "n/a", "n.a.", "nan", "null", "none", "nat", "<na>", "?", "-", "--", ".", "\\n"}
    | {"inf", "-inf", "+inf", "infinity", "-infinity", "#n/a", "#div/0!", "#value!", "#ref!"}
    | {"#num!", "#name?", "#null!"}
)

_CURRENCY = "[$€£¥₹₩₽]"
_DRESSED = re.compile(
    rf"(?P<sign>[-+(]?) ?(?P<before>(?:[A-Z]{{0,2}}{_CURRENCY})?) ?(?P<inner>[-(]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?\.?)(?P<exponent>(?:[eE][-+]?\d+)?)"
    rf"(?P<early>[-)]?)(?P<after> ?(?:%|{_CURRENCY}|°[CF]?)| [^\W\d][\w/]{{0,5}}|)(?P<late>[-)]?)"
)
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:,\d\d)*(?:[,' ]\d{3})+)(?:\.(\d*))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:[.' ]\d{3})+)(?:,(\d+))?"),
}
_LONGEST = 400  # characters; a double has no more digits, and the patterns stay quick


class Numbers(NamedTuple):
    values: NDArray[np.float64]  # NaN where missing, infinite or unreadable
    unreadable: NDArray[np.intp]  # rows that hold something else than a number
    unit: str = ""


def parse_number(text: str, decimal: str) -> tuple[float, str] | None:
    """The value and the unit written beside it, or None if the text is not a number."""
    if len(text) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-").replace("\u2019", "'")
    parts = _DRESSED.fullmatch(text)
    digits = parts and _DIGITS[decimal].fullmatch(parts["digits"])
    if not parts or not digits:
        return None
    signs = parts["sign"] + parts["inner"] + parts["early"] + parts["late"]
    if signs not in ("", "+", "-", "()"):
        return None
    whole = re.sub(r"\D", "", digits[1])
    value = float(f"{whole or 0}.{digits[2] or 0}{parts['exponent']}")
    return -value if signs in ("-", "()") else value, parts["before"] + parts["after"].strip()


def looks_like_number(text: str) -> bool:
    return any(parse_number(text, decimal) for decimal in ".,")


def holds_numbers(column: pa.ChunkedArray) -> bool:
    """Whether nine filled cells in ten are numbers, all in one unit."""
    if not is_text(column):
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
        return any(is_kind(column.type) for is_kind in kinds)
    cells = sample(column, 500)
    if _plain(cells) is not None:
        return True
    texts = [text for text in cells.to_pylist() if text.casefold() not in MISSING]
    parsed = (parse_number(text, ".") or parse_number(text, ",") for text in texts)
    units = Counter(number[1] for number in parsed if number)
    bare = units.pop("", 0)
    n_numbers = bare + max(units.values(), default=0)
    return n_numbers >= max(1, min(0.9 * len(texts), max(len(texts) - 1, 3)))


def read_numbers(table: Table, name: str) -> Numbers:
    """A column's values. Raises if its decimal mark is an open question."""
    column = table.column(name)
    values = _plain(column)
    if values is not None and not (is_text(column) and _may_group_by_points(table, column)):
        return Numbers(np.where(np.isfinite(values), values, np.nan), np.empty(0, np.intp))
    texts, positions = distinct(column)
    decimal = table.decimal or _settled_by(texts) or _assumed(table, name, texts, positions)
    parsed = [parse_number(text, decimal) for text in texts]
    counts = np.bincount(positions[positions >= 0], minlength=len(texts)).tolist()
    units: Counter[str] = Counter()
    for number, count in zip(parsed, counts, strict=True):
        if number and number[1]:
            units[number[1]] += count
    unit = max(units, key=units.__getitem__, default="")
    read = np.array([n[0] if n and n[1] in ("", unit) else np.nan for n in parsed] + [np.nan])
    blank = np.array([text.casefold() in MISSING for text in texts] + [True])
    unreadable = np.flatnonzero((np.isnan(read) & ~blank)[positions])
    return Numbers(np.where(np.isfinite(read), read, np.nan)[positions], unreadable, unit)


def _plain(column: pa.ChunkedArray) -> NDArray[np.float64] | None:
    """The values, if every cell is a number as programs write them, or a usual missing mark."""
    for attempt in range(2):
        try:
            return column.cast(pa.float64(), safe=False).to_numpy()
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            if attempt or not is_text(column):
                break
            blank = pc.is_in(pc.utf8_lower(column), pa.array(sorted(MISSING)))
            if pc.all(pc.or_(blank, column.is_null())).as_py():
                break
            column = pc.if_else(blank, None, column)
    return None


def _may_group_by_points(table: Table, column: pa.ChunkedArray) -> bool:
    """Whether the points in cells such as 1.234 could be thousands marks."""
    if (table.decimal or table.usual_decimal) == ".":
        return False
    pointed = column.filter(pc.match_substring(column, "."))
    grouped = pc.match_substring_regex(pointed, r"^[-+]?[1-9]\d{0,2}\.\d{3}$")
    return bool(pc.all(grouped).as_py())


def _settled_by(texts: list[str]) -> str | None:
    """The decimal mark under which more of these texts are numbers."""
    marked = [text for text in texts if "." in text or "," in text][:2000]
    point, comma = (sum(parse_number(t, mark) is not None for t in marked) for mark in ".,")
    return None if point == comma else "." if point > comma else ","


def _assumed(table: Table, name: str, texts: list[str], positions: NDArray[np.intp]) -> str:
    """The decimal mark of a column whose own cells allow both."""
    twofold = (i for i, t in enumerate(texts) if parse_number(t, ".") != parse_number(t, ","))
    doubtful = next(twofold, None)
    if doubtful is None:
        return "."
    others = [as_text(sample(c, 100)).to_pylist() for c in table.cells.columns if is_text(c)]
    decimal = _settled_by([text for cells in others for text in cells]) or table.usual_decimal
    if len(decimal) == 1:
        return decimal
    raise ValueError(
        f"{table.place(int(np.argmax(positions == doubtful)))}: in column {name!r}, the mark in "
        f"{texts[doubtful]!r} could be a decimal mark or could separate thousands. "
        "Say which mark is the decimal one: --decimal point or --decimal comma."
    )
