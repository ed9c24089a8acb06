"""Dates and times as people write them."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from polytame.io.tables.numbers import Doubt

ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
MONTH_PATTERN = f"(?i:{'|'.join(sorted(_MONTH_NUMBERS, key=len, reverse=True))})"
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"\s?(?P<half>[AaPp][Mm])?\s?(?P<zone>Z|UTC|GMT|[-+](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?"
)
_TIME = rf"(?:(?:T|,?\s+){_CLOCK})?"
_FORMS = [
    re.compile(form, re.ASCII)
    for form in (
        rf"(?P<y>\d{{4}})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?){_TIME}",
        rf"(?P<a>\d\d?)([-/.])(?P<b>\d\d?)\2(?P<c>\d{{4}}|\d\d){_TIME}",
        rf"(?P<d>\d\d?)\.?[- /]?(?P<m>{MONTH_PATTERN})\.?,?[- /]?(?P<y>\d{{4}}|\d\d){_TIME}",
        rf"(?P<m>{MONTH_PATTERN})\.? (?P<d>\d\d?),? (?P<y>\d{{4}}){_TIME}",
        r"(?P<y>[12]\d{3})[-/](?P<m>0\d|1[012])",
        rf"(?P<m>{MONTH_PATTERN}|0?\d(?=/)|1[012](?=/))[- /](?P<y>[12]\d{{3}})",
    )
]
_CLOCK_ALONE = re.compile(_CLOCK, re.ASCII)
_LAST_SHORT_YEAR = 68  # as in POSIX, 68 is 2068 and 69 is 1969


class Moment(NamedTuple):
    """A date and time, in UTC if the cell gave a zone."""

    value: datetime
    zoned: bool


def _parts(text: str) -> dict[str, str] | None:
    text = text.replace("\u202f", " ").replace("\u00a0", " ")
    for form in _FORMS:
        if match := form.fullmatch(text):
            return match.groupdict("")
    return None


def is_date(text: str) -> bool:
    """Whether the text has the form of a date, be it in the calendar or not."""
    return _parts(text) is not None


def is_clock(text: str) -> bool:
    """Whether the text is a time of day alone."""
    return _CLOCK_ALONE.fullmatch(text) is not None


def read_date(text: str, order: str) -> Moment | None:
    """Read a cell, or return None if it is no date. `order` settles forms such as 01/02/26."""
    part = _parts(text)
    if part is None:
        return None
    if "a" in part:
        part |= zip(order, (part["a"], part["b"], part["c"]), strict=True)
        if len(part["y"]) == 1:
            return None
    year = int(part["y"])
    if len(part["y"]) == 2:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    month = _MONTH_NUMBERS.get(part["m"].lower()) or int(part["m"])
    hour, minute, second = (int(part.get(name) or 0) for name in ("hour", "minute", "second"))
    if half := part.get("half"):
        if hour > 12:
            return None
        hour = hour % 12 + 12 * (half.lower() == "pm")
    microsecond = int(part.get("fraction", "")[:6].ljust(6, "0"))
    zone = part.get("zone", "")
    try:
        value = datetime(year, month, int(part.get("d", 1)), hour, minute, second, microsecond)
        return Moment(value - _offset(zone), bool(zone))
    except (ValueError, OverflowError):
        return None


def _offset(zone: str) -> timedelta:
    if not zone.startswith(("+", "-")):
        return timedelta()
    offset = timedelta(hours=int(zone[1:3]), minutes=int(zone[3:].lstrip(":") or 0))
    return -offset if zone[0] == "-" else offset


def choose_order(cells: Sequence[str]) -> str | Doubt:
    """Find the one order of day, month and year that puts the most cells in the calendar."""
    open_cells = [cell for cell in dict.fromkeys(cells) if "a" in (_parts(cell) or ())]
    readings = {order: [read_date(cell, order) for cell in open_cells] for order in ORDERS}
    failures = {order: dates.count(None) for order, dates in readings.items()}
    best = [order for order in ORDERS if failures[order] == min(failures.values())]
    for index, cell in enumerate(open_cells):
        if len({readings[order][index] for order in best}) > 1:
            return Doubt(cell)
    return best[0]
