"""The rows above the data: column names, units, titles and comments."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from polytame.errors import InputError, Option
from polytame.io.tables.cells.kinds import COMMENT, Row, is_value, opens_comment

_UNIT = re.compile(
    r"[\[(].*[\])]|[-–%‰#]|.*\^.*|TS|RN|Avg|Smp|Tot"
    r"|(?i:units?|counts?|sec|seconds?|min|hours?|days?|years?|volts?|deg ?\w?|a\.u\.|\w+ per \w+"
    r"|(?:kilo|centi|milli|micro|nano)\w+|met(?:er|re)s?|degrees.*|celsius|kelvin|percent|arb\b.*"
    r"|(?:(?:yyyy|yy|mm|dd|doy|hh?|ss)[-/.: ]?)++)"
    r"|(?:(?:1|[°º][CFK]?|ppm|ppb|psi|rpm|ohm|Ohm|lbf?|ft|in|dB|USD|EUR|sq|AU|gpm|mph|knots"
    r"|[pnuµμmcdhkMG]?(?:mol|bar|rad|Hz|Pa|Wh|Ah|Nm|eV|[mgshlLAVWJNKCFTSMΩ]))"
    r"(?:-?\d|[²³])?(?:[/·*. ]|$))++"
)
_RULE = re.compile(r"[-=_:+| ]*+")


@dataclass(frozen=True)
class Heading:
    """Column names, other rows that may name them too, and why each other row is left out."""

    names: list[str]
    aliases: Sequence[Row] = ()
    left_out: dict[int, str] = field(default_factory=dict)


def is_rule(row: Row) -> bool:
    """Whether the row is a line drawn under the column names."""
    text = "".join(row.cells)
    long = all(len(cell) >= 3 for cell in row.cells if cell)
    return bool(text) and long and _RULE.fullmatch(text) is not None


def is_setting(row: Row) -> bool:
    """Whether the row reads as ``Gain: 2`` or ``Gain= 2``."""
    return row.lead.endswith((":", "=")) and not all(c.endswith(":") for c in row.cells if c)


def read_heading(
    rows: Sequence[Row],
    first_line: int,
    usable: Sequence[int],
    clocks: frozenset[int],
    width: int,
    aligned: bool,
    given_line: int | None,
) -> Heading:
    """Tell the column names from the other rows above the data."""
    is_indexed = next(row for row in rows if row.line == first_line).cell(0) in ("0", "1")

    def is_comment(row: Row) -> bool:
        is_name = not aligned and row.cells[0] in ("#", "%") and any(row.cells[1:])
        return opens_comment(row.cells[0]) and not is_name

    def fitted(row: Row) -> Row:
        names = row.cells
        if is_comment(row):
            first = COMMENT.sub("", names[0])
            names = [first] * bool(first) + names[1:]
        given = list(filter(None, names))
        if aligned and len(given) == width + 1 and is_setting(Row(0, given)):
            names = given[1:]  # as in "Data: y x"
        elif aligned and clocks and len(given) == width - len(clocks):
            names = given
            for position in sorted(clocks):
                names.insert(position, "")
        elif aligned and len(given) == width - 1 >= 2 and is_indexed:
            names = ["", *given]  # R and pandas name no column for their row numbers
        return Row(row.line, names)

    def names_columns(row: Row) -> bool:
        if is_setting(row) or (aligned and len(row.cells) > width):
            return False
        named = sum(bool(row.cell(position)) for position in usable)
        unnamed_index = 0 in usable and not row.cell(0)
        return named > 0 and named + unnamed_index >= min(len(usable), 2)

    def header_among(rows: Sequence[Row]) -> Row | None:
        """The lowest row of names below any settings, or the row that it holds the units of."""
        naming = {row.line: row for row in rows if names_columns(row)}
        worded = takewhile(lambda row: not any(is_value(row.cell(k)) for k in usable), rows[::-1])
        header = next((row for row in worded if row.line in naming), None)
        while header and header.line - 1 in naming and _are_units(map(header.cell, usable)):
            header = naming[header.line - 1]
        return header

    text = [row for row in rows if row.line < first_line and any(row.cells) and not is_rule(row)]
    plain = [fitted(row) for row in text if not is_comment(row)]
    if given_line is not None:
        header = next((fitted(row) for row in text if row.line == given_line), None)
        if given_line and header is None:
            raise InputError(Option("header", given_line), " names an empty or skipped line.")
    elif not (header := header_among(plain)) and text and is_comment(text[-1]):
        header = header_among([row for row in map(fitted, text[-2:]) if len(row.cells) == width])
    line = header.line if header else first_line
    left_out = {
        row.line: "comment" if is_comment(row) else "units" if row.line > line else "title"
        for row in text
        if row.line != line
    }
    return Heading(header.cells, plain[-3:], left_out) if header else Heading([], (), left_out)


def _are_units(names: Iterable[str]) -> bool:
    cells = list(filter(None, names))
    units = sum(_UNIT.fullmatch(cell[:40]) is not None for cell in cells)
    return "YYYY" in cells or 2 * units > len(cells)
