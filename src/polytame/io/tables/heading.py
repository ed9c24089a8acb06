"""The rows above the data: column names, units, titles and comments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from polytame.errors import InputError
from polytame.io.tables.cells import Row, is_comment

_UNIT = re.compile(
    r"|[\[(].*[\])]|[-–%‰]|(?i:units?|counts?|sec|seconds?|min|hours?|days?|years?|volts?|deg ?\w?)"
    r"|(?:(?:1|[°º][CFK]?|ppm|ppb|psi|rpm|ohm|Ohm|lbf?|ft|in|dB|USD|EUR"
    r"|[pnuµμmcdhkMG]?(?:mol|bar|rad|Hz|Pa|Wh|Ah|Nm|eV|[mgshlLAVWJNKCFTSMΩ]))"
    r"(?:\^?-?\d|[²³])?(?:[/·*. ]|$))++"
)
_RULE = re.compile(r"[-=_:+| ]*+")
_COMMENT_SIGN = re.compile(r"^(#+|//|%)\s*")


@dataclass(frozen=True)
class Heading:
    """Column names, other rows that may name them too, and why each other row is left out."""

    names: list[str]
    line: int = 0
    aliases: Sequence[Row] = ()
    left_out: dict[int, str] = field(default_factory=dict)


def is_rule(row: Row) -> bool:
    """Whether the row is a line drawn under the column names."""
    text = "".join(row.cells)
    long = all(len(cell) >= 3 for cell in row.cells if cell)
    return bool(text) and long and _RULE.fullmatch(text) is not None


def counts_rows(sample: Sequence[Row]) -> bool:
    """Whether the first column holds rising whole numbers, as a data frame's index does."""
    cells = [row.cell(0) for row in sample[:50] if any(row.cells)]
    return cells[0] in ("0", "1") and all(cell.isdecimal() for cell in cells[:-1])


def read_heading(
    above: Sequence[Row],
    sample: Sequence[Row],
    usable: Sequence[int],
    clocks: frozenset[int],
    width: int,
    aligned: bool,
    given_line: int | None,
) -> Heading:
    """Tell the column names from the other rows above the data."""

    def fitted(row: Row) -> Row:
        names = row.cells
        if is_comment(row) and (aligned or names[0] not in ("#", "%")):
            first = _COMMENT_SIGN.sub("", names[0])
            names = [first] * bool(first) + names[1:]
        given = list(filter(None, names))
        if aligned and clocks and len(given) == width - len(clocks):
            names = given
            for position in sorted(clocks):
                names.insert(position, "")
        elif aligned and len(given) == width - 1 >= 2 and counts_rows(sample):
            names = ["", *given]  # R and pandas name no column for their row numbers
        return Row(row.line, names)

    def names_columns(row: Row) -> bool:
        if aligned and len(row.cells) > width:
            return False
        named = sum(bool(row.cell(position)) for position in usable)
        unnamed_index = 0 in usable and not row.cell(0)
        return named > 0 and named + unnamed_index >= min(len(usable), 2)

    text = [row for row in above if any(row.cells) and not is_rule(row)]
    plain = [fitted(row) for row in text if not is_comment(row)]
    candidates = list(filter(names_columns, plain))
    if given_line is not None:
        header = next((fitted(row) for row in text if row.line == given_line), None)
        if given_line and header is None:
            raise InputError(f"header={given_line} names a line that is empty or skipped.")
    elif text and is_comment(text[-1]) and not candidates:
        commented = [row for row in map(fitted, text[-2:]) if len(row.cells) == width]
        header = _header_among(list(filter(names_columns, commented)))
    else:
        header = _header_among(candidates)
    left_out = {}
    for row in text:
        if header and row.line == header.line:
            continue
        below_header = header is not None and row.line > header.line
        left_out[row.line] = "comment" if is_comment(row) else "units" if below_header else "title"
    if header is None:
        return Heading([], left_out=left_out)
    return Heading(header.cells, header.line, plain[-3:], left_out)


def _header_among(candidates: Sequence[Row]) -> Row | None:
    """The lowest row, unless it holds the units of the row just above it."""
    if len(candidates) > 1:
        upper, lower = candidates[-2:]
        is_label = upper.cell(0).endswith(":")
        units = sum(_UNIT.fullmatch(cell[:40]) is not None for cell in lower.cells if cell)
        mostly_units = 2 * units > sum(map(bool, lower.cells))
        if upper.line + 1 == lower.line and mostly_units and not is_label:
            return upper
    return candidates[-1] if candidates else None
