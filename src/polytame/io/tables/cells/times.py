"""Dates and durations as people write them, turned into whole nanoseconds."""

import re
from collections.abc import Sequence
from datetime import date

from polytame.io.tables.cells.numbers import Doubt, Reading

_ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number for number, name in enumerate(_MONTHS.split(), 1) for length in (3, 4, 9)
}
MONTH_PATTERN = f"(?i:{'|'.join(sorted(_MONTH_NUMBERS, key=len, reverse=True))})"
PAST_THE_HOUR = r":(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d))?(?P<fraction>[.,]\d+)?"
_CLOCK = (
    rf"(?P<hour>[01]?\d|2[0-3]){PAST_THE_HOUR}\s?(?P<half>[AaPp][Mm])?"
    r"\s?(?P<zone>Z|UTC|GMT|[-+](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?"
)
_TIME = rf"(?:(?:T|,?\s+){_CLOCK})?"
_DATES = [
    re.compile(form)
    for form in (
        rf"(?P<y>\d{{4}})([-/.])(?P<m>\d\d?)\2(?P<d>\d\d?){_TIME}",
        rf"(?P<a>\d\d?)([-/.])(?P<b>\d\d?)\2(?P<c>\d{{4}}|\d\d){_TIME}",
        rf"(?P<d>\d\d?)\.?[- /]?(?P<m>{MONTH_PATTERN})\.?,?[- /]?(?P<y>\d{{4}}|\d\d){_TIME}",
        rf"(?P<m>{MONTH_PATTERN})\.?\s(?P<d>\d\d?),?\s(?P<y>\d{{4}}){_TIME}",
        r"(?P<y>[12]\d{3})[-/](?P<m>0\d|1[012])",
        rf"(?P<m>{MONTH_PATTERN}|0?\d(?=/)|1[012](?=/))[- /](?P<y>[12]\d{{3}})",
    )
]
_DURATION = re.compile(
    r"(?P<sign>[-+]?)(?:(?P<days>\d{1,5})(?:\s?d(?:ays?)?,?\s?|[.: ](?=\d\d:\d\d:)))?"
    rf"(?P<hour>\d{{1,6}}){PAST_THE_HOUR}\s?(?P<half>[AaPp][Mm])?|(?P<only_days>\d{{1,5}}) days"
)
# Two units or more, as in 1h 30m, since 30m alone may be a length.
_IN_UNITS = re.compile(
    r"(?P<sign>[-+]?)(?=\d+ ?[a-z]+ ?\d)(?:(?P<days>\d{1,5}) ?d(?:ays?)? ?)?"
    r"(?:(?P<hour>\d{1,6}) ?h(?:rs?|ours?)? ?)?(?:(?P<minute>\d{1,6}) ?m(?:ins?|inutes?)? ?)?"
    r"(?:(?P<second>\d{1,6})(?P<fraction>[.,]\d+)? ?s(?:ecs?|econds?)?)?"
)
_DIRECTIVES = {"y": "%Y", "m": "%m", "d": "%d", "hour": "%H", "minute": "%M", "second": "%S%.f"}
_LAST_SHORT_YEAR = 68  # as in POSIX, 68 is 2068 and 69 is 1969
DAY = 86_400 * 10**9


def _match(text: str) -> re.Match[str] | None:
    return next(filter(None, (form.fullmatch(text) for form in _DATES)), None)


def is_date(text: str) -> bool:
    """Whether the text has the form of a date, be it in the calendar or not."""
    return _match(text) is not None


def is_clock(text: str) -> bool:
    """Whether the text is a time of day alone."""
    return re.fullmatch(_CLOCK, text) is not None


def _since_midnight(part: dict[str, str]) -> int:
    hour, minute, second = (int(part.get(name) or 0) for name in ("hour", "minute", "second"))
    if half := part.get("half"):
        hour = hour % 12 + 12 * (half.lower() == "pm")
    fraction = int(part.get("fraction", "")[1:10].ljust(9, "0"))
    return ((hour * 60 + minute) * 60 + second) * 10**9 + fraction


def read_duration(text: str, form: str) -> Reading | None:
    """Read a cell, or return None if it is no duration. `form` is "h:mm" or "m:ss", for 12:30."""
    if match := _IN_UNITS.fullmatch(text):
        part = match.groupdict("")
        length = int(part["days"] or 0) * DAY + _since_midnight(part)
        return Reading(-length if part["sign"] == "-" else length)
    if not (match := _DURATION.fullmatch(text)):
        return None
    part = match.groupdict("")
    if not (part["second"] or part["half"]) and (form == "m:ss" or part["fraction"]):
        part |= {"hour": "", "minute": part["hour"], "second": part["minute"]}
    days, sign = int(part["days"] or part["only_days"] or 0) * DAY, int(part["sign"] + "1")
    if "day" in text:  # Python writes an hour before zero as -1 day, 23:00:00
        return Reading(sign * days + _since_midnight(part))
    return Reading(sign * (days + _since_midnight(part)))


def choose_form(cells: Sequence[str], name: str) -> str:
    """12:30 is hours and minutes, unless the name says mm:ss or a stopwatch passes 59:59."""
    is_stopwatch = any(re.fullmatch(r"[3-5]\d:\d\d", cell) for cell in cells) and any(
        cell.count(":") > 1 for cell in cells
    )
    return "m:ss" if is_stopwatch or re.search(r"(?i)(?<![:\w])m(m|in)?:s", name) else "h:mm"


def read_date(text: str, order: str) -> Reading | None:
    """Read a cell, or return None if it is no date. `order` settles forms such as 01/02/26."""
    if not (match := _match(text)):
        return None
    part = match.groupdict("")
    if "a" in part:
        part |= zip(order, (part["a"], part["b"], part["c"]), strict=True)
    if len(part["y"]) == 1 or (part.get("half") and int(part["hour"]) > 12):
        return None
    if part.get("fraction") and not part["second"]:
        return None
    year, zone = int(part["y"]), part.get("zone", "")
    if len(part["y"]) == 2:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    try:
        day = date(
            year, _MONTH_NUMBERS.get(part["m"].lower()) or int(part["m"]), int(part.get("d", 1))
        )
    except ValueError:
        return None
    time = (day - date(1970, 1, 1)).days * DAY + _since_midnight(part)
    if zone.startswith(("+", "-")):
        offset = {"hour": zone[1:3], "minute": zone[3:].lstrip(":")}
        time -= int(zone[0] + "1") * _since_midnight(offset)
    return Reading(time, "UTC" if zone else "")


def strptime_format(example: str, order: str) -> str | None:
    """The format of dates that are written as this one, if it is in digits with a full year."""
    if not (match := _match(example)) or re.search(r"[^\d\WTZ]", example):
        return None
    roles = dict(zip("abc", order, strict=True))
    directives = _DIRECTIVES | {"fraction": "", "zone": "%#z"}
    for group in sorted(filter(match.group, match.groupdict()), key=match.start, reverse=True):
        role = roles.get(group, group)
        if role == "y" and len(match[group]) < 4:
            return None
        example = example[: match.start(group)] + directives[role] + example[match.end(group) :]
    return example if "%d" in example else None


def choose_order(cells: Sequence[str]) -> str | Doubt:
    """Find the one order of day, month and year that puts the most cells in the calendar."""
    open_cells = [cell for cell in dict.fromkeys(cells) if _DATES[1].fullmatch(cell)]
    readings = {order: [read_date(cell, order) for cell in open_cells] for order in _ORDERS}
    failures = {order: dates.count(None) for order, dates in readings.items()}
    best = [order for order in _ORDERS if failures[order] == min(failures.values())]
    for index, cell in enumerate(open_cells):
        if len({readings[order][index] for order in best}) > 1:
            return Doubt(cell)
    return best[0]
