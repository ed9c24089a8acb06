"""Numbers as people write them, turned into plain decimal text with no rounding."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

_OTHER = {".": ",", ",": "."}
_PLAIN = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?", re.ASCII)
_TO_ASCII = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},  # full-width forms
    **str.maketrans("−–‐‑\u00a0\u202f\u2009’", "----   '"),
}


def _pattern(mark: str) -> re.Pattern[str]:
    lakhs = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if mark == "." else ""
    return re.compile(
        rf"""(?P<sign>[-+]?) (?:(?P<currency>[$€£¥₹])\ ?(?P<late_sign>-?))?
        (?=[{mark}]?\d)
        (?P<whole>[1-9]\d{{0,2}}(?P<group>[{_OTHER[mark]}'\ ])\d{{3}}(?:(?P=group)\d{{3}})*
            {lakhs}|\d*+)
        (?:[{mark}](?P<fraction>\d*+))? (?:[eEdD](?P<exponent>[-+]?\d++))?
        (?P<trailing_sign>-?) (?:\ ?(?P<unit>[%‰°$€£¥₹]))?""",
        re.VERBOSE | re.ASCII,
    )


_WRITTEN = {mark: _pattern(mark) for mark in _OTHER}


class Reading(NamedTuple):
    """A cell's exact value, and the sign such as % or €, or the zone "UTC", that stood by it.

    A number is text that `float` and `Decimal` accept. A time is nanoseconds; a date's from 1970.
    """

    value: Any
    unit: str = ""


def read_number(text: str, mark: str) -> Reading | None:
    """Read a cell with the given decimal mark, or return None if it is no such number."""
    if (mark == "." or "." not in text) and _PLAIN.fullmatch(text):
        return Reading(text)
    text = text.translate(_TO_ASCII)
    bracketed = text.startswith("(") and text.endswith(")")
    match = _WRITTEN[mark].fullmatch(text[1:-1] if bracketed else text)
    if not match:
        return None
    part = match.groupdict("")
    sign = "-" * bracketed + part["sign"] + part["late_sign"] + part["trailing_sign"]
    if len(sign) > 1:
        return None
    whole = "".join(filter(str.isdigit, part["whole"]))
    digits = f"{sign}{whole or 0}.{part['fraction'] or 0}e{part['exponent'] or 0}"
    return Reading(digits, part["currency"] + part["unit"])


class Marks(NamedTuple):
    """The evidence in some cells about their decimal mark."""

    certain: Counter[str]  # cells that can be read with this mark only
    doubtful: dict[str, list[str]]  # cells such as 1,234, under the sign that they hold
    grouped: bool  # whether a cell such as 1,234.5 shows that thousands are marked


def survey_marks(cells: Iterable[str]) -> Marks:
    """Gather what the cells say about their decimal mark."""
    certain: Counter[str] = Counter()
    doubtful: dict[str, list[str]] = {".": [], ",": []}
    grouped = False
    for cell in cells:
        signs = cell.count(".") + cell.count(",")
        if not signs:
            continue
        if signs == 1 and cell[-4:-3] not in _OTHER and cell[-1].isdigit():
            sign = "." if "." in cell else ","
            possible = [sign] if read_number(cell, sign) else []
        else:
            possible = [mark for mark in _OTHER if read_number(cell, mark)]
        if len(possible) == 2:
            doubtful["." if "." in cell else ","].append(cell)
        elif possible:
            certain[possible[0]] += 1
            grouped |= signs > 1
    return Marks(certain, doubtful, grouped)


class Doubt(NamedTuple):
    """A cell that can be read in two ways, with nothing to choose between them."""

    cell: str


def choose_mark(cells: Sequence[str], neighbours: Iterable[str], usual: str | None) -> str | Doubt:
    """Find a column's decimal mark from its own cells, or else from the rest of the table.

    `usual` is the mark to assume when nothing speaks against it.
    """
    own = survey_marks(cells)
    doubtful = own.doubtful[","] + own.doubtful["."]
    if not doubtful:
        return own.certain.most_common(1)[0][0] if own.certain else "."
    votes = own.certain or survey_marks(neighbours).certain
    if not votes:
        return usual if usual and not own.doubtful[_OTHER[usual]] else Doubt(doubtful[0])
    mark = votes.most_common(1)[0][0]
    thousands = own.doubtful[_OTHER[mark]]
    # One mistyped 3,75 must not turn every 2.125 around it into thousands.
    mixed = own.certain[mark] or own.doubtful[mark]
    if thousands and mixed and not own.grouped and len(thousands) >= own.certain[mark]:
        return Doubt(thousands[0])
    return mark
