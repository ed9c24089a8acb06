"""Reports and tables as plain text."""

import re
import textwrap
from collections.abc import Container, Sequence

from polytame.io.reports.layout import LONGEST_NAME, ReportLayout

_LINE_WIDTH, _LABEL_WIDTH, _WIDEST_REPORT_COLUMN = 100, 15, 60
_TIE = "\N{NO-BREAK SPACE}"


def as_text(layout: ReportLayout) -> str:
    blocks = [
        [layout.title],
        [row for line in layout.formula for row in wrapped_formula(line)],
        text_table(layout.coefficients, widest=_WIDEST_REPORT_COLUMN),
        [labelled(label, value) for label, value in layout.facts.items()],
        text_table(layout.candidates, widest=_WIDEST_REPORT_COLUMN),
        [textwrap.fill(note, _LINE_WIDTH) for note in layout.notes],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def wrapped_formula(line: str, width: int = _LINE_WIDTH) -> list[str]:
    """A sign stays with its term."""
    tied = re.sub(r"(?<= [-+−]) ", _TIE, line)
    return [row.replace(_TIE, " ") for row in textwrap.wrap(tied, width, subsequent_indent="    ")]


def labelled(label: str, value: str) -> str:
    """One of a report's facts, or a line that goes with them."""
    return f"{label:<{_LABEL_WIDTH}}{value}"


def text_table(
    rows: Sequence[Sequence[str]],
    left: Container[int] = (),
    gap: int = 3,
    widest: int = LONGEST_NAME,
) -> list[str]:
    """A line for each row, with columns flush right but for those whose positions are in `left`.

    No cell is padded beyond `widest`, so that one huge cell cannot swell every line.

    Examples
    --------
    >>> text_table([["basis", "error"], ["legendre", "0.5"]], left=[0])
    ['basis      error', 'legendre     0.5']
    """
    columns = []
    for position, cells in enumerate(zip(*rows, strict=True)):
        width = min(max(map(len, cells)), widest)
        pad = str.ljust if position in left else str.rjust
        columns.append([pad(cell, width) for cell in cells])
    return [(" " * gap).join(row).rstrip() for row in zip(*columns, strict=True)]
