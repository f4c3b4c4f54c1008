"""Dates and times in their usual spellings, as days."""

from __future__ import annotations

import re
from datetime import datetime

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from arpal.tables.numbers import MISSING, Numbers, parse_number
from arpal.tables.table import Table, distinct, is_text, sample

# Days count from the spreadsheets' day zero, so a date equals its serial number.
_DAY_ZERO = datetime(1899, 12, 30)
_UNIX_DAY = (datetime(1970, 1, 1) - _DAY_ZERO).days
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})[-/. ]{1,2}(\d{1,2}|[a-z]{3,9})[-/., ]{1,2}(\d{4}|\d{1,2})"
    r"(?:(?:t|,? )(\d{1,2}):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?"
    r" ?(?:z|utc|([-+])(\d\d):?(\d\d)?)?)?"
)


def parse_date(text: str, order: str) -> float | None:
    """Days since day zero. `order` is "dmy" or "mdy", for dates that do not show it."""
    parts = _DATE.fullmatch(text.casefold())
    if not parts:
        return None
    first, second, third, hour, minute, seconds, half, sign, zone_hours, zone_minutes = (
        parts.groups()
    )
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif first.isalpha() or (order == "mdy" and second.isdigit()):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) == 1:
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        month_number = int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
        days = (datetime(century + int(year), month_number, int(day)) - _DAY_ZERO).days
    except ValueError:
        return None
    hours = int(hour or 0) % 12 + 12 * (half == "pm") if half else int(hour or 0)
    zone = (int(zone_hours or 0) * 60 + int(zone_minutes or 0)) * (-1 if sign == "-" else 1)
    return days + ((hours * 60 + int(minute or 0) - zone) * 60 + float(seconds or 0)) / 86400


def holds_dates(column: pa.ChunkedArray) -> bool:
    if not is_text(column):
        return pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)
    texts = [t for t in sample(column, 200).to_pylist() if t.casefold() not in MISSING]
    n_dates = sum(bool(parse_date(text, "dmy") or parse_date(text, "mdy")) for text in texts)
    return n_dates >= max(1, 0.9 * len(texts))


def read_dates(table: Table, name: str, usual_order: str | None = None) -> tuple[Numbers, str]:
    """A column's days, and the order of day and month if it mattered.

    Raises if nothing tells whether 01/02/2024 is in January or February.
    """
    column = table.column(name)
    if (days := _from_iso(column)) is not None:
        return Numbers(days, np.empty(0, np.intp)), ""
    texts, positions = distinct(column)
    readings = {
        order: np.array([_days(text, order) for text in texts] + [np.nan])
        for order in ("dmy", "mdy")
    }
    differ = np.flatnonzero(np.nan_to_num(readings["dmy"]) != np.nan_to_num(readings["mdy"]))
    order = ""
    if len(differ):
        lead = np.isnan(readings["mdy"]).sum() - np.isnan(readings["dmy"]).sum()
        shown = "dmy" if lead > 0 else "mdy" if lead < 0 else None
        dotted = "dmy" if "." in texts[differ[0]][:3] else None  # nobody writes 12.31.2024
        order = table.dates or shown or usual_order or dotted or ""
        if not order:
            raise ValueError(
                f"{table.place(int(np.argmax(positions == differ[0])))}: in column {name!r}, "
                f"{texts[differ[0]]!r} could have the day or the month first. "
                "Say which: --dates dmy or --dates mdy."
            )
    days = readings[order or "dmy"]
    blank = np.array([text.casefold() in MISSING for text in texts] + [True])
    return Numbers(days[positions], np.flatnonzero((np.isnan(days) & ~blank)[positions])), order


def _days(text: str, order: str) -> float:
    if (days := parse_date(text, order)) is not None:
        return days
    serial = parse_number(text, ".")
    return serial[0] if serial and 10_000 < serial[0] < 100_000 else np.nan


def _from_iso(column: pa.ChunkedArray) -> NDArray[np.float64] | None:
    if not (is_text(column) or holds_dates(column)):
        return None
    for zone in (None, "UTC"):
        try:
            moments = column.cast(pa.timestamp("us", zone), safe=False)
        except pa.ArrowInvalid:
            continue
        micros = moments.cast(pa.int64()).cast(pa.float64(), safe=False).to_numpy()
        return micros / 86400e6 + _UNIX_DAY
    return None
