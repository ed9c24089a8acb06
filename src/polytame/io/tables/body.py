"""The rows from the start of the data on, sorted into data and the rest."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from polytame.errors import InputError
from polytame.io.tables.cells import (
    VALUES,
    Kind,
    Row,
    is_comment,
    is_missing,
    is_mistyped,
    kind_of,
    quoted,
)
from polytame.io.tables.layout import Layout
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.source import Source

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt|mean|average|avg|mittelwert)\W*", re.I)
_STATISTIC = re.compile(
    r"(totals?|sum|mean|average|min\w*|max\w*|median|count|n|rows|sd|st\w*\.? ?dev\w*)\b\D*|\D+:",
    re.I,
)


@dataclass(frozen=True)
class Body:
    """The data rows' lines and wanted cells, and the reason for each row left out."""

    lines: list[int]
    cells: list[list[str]]
    left_out: dict[int, str]
    footer: list[Row]


def sort_rows(
    rows: Iterable[Row],
    positions: Sequence[int],
    source: Source,
    layout: Layout,
    options: ReadOptions,
    labelled: Sequence[int] = (),
    at_end: bool = True,
) -> Body:
    """Keep every row as data, for conversion to judge, unless it surely is something else.

    The `labelled` positions hold text. Only rows `at_end` of the table can have a footer.
    """
    data, footer, left_out = [], [], {}
    stored = source.names is not None
    for row in rows:
        if row.line < layout.first_line:
            continue
        if options.skips(row.line):
            left_out[row.line] = "skipped"
        elif stored:
            data.append(row)
        elif not any(row.cells) and layout.width > 1:
            left_out[row.line] = "blank"
        elif is_comment(row):
            left_out[row.line] = "comment"
        elif row.cells == layout.heading.names:
            left_out[row.line] = "repeated header"
        else:
            data.append(row)
    numeric = [position for position in positions if position not in labelled]
    while (
        at_end and len(data) > 1 and not stored and _is_footer(data[-1], numeric, labelled, layout)
    ):
        footer.append(row := data.pop())
        left_out[row.line] = "footer" if any(row.cells) else "blank"
    for row in data:
        if len(row.cells) > layout.width:
            _check_width(row, source, layout)
    end = data[-1].line if data else 0
    if at_end:
        left_out = {line: why for line, why in left_out.items() if why != "blank" or line < end}
    cells = [_cells(data, position, layout) for position in positions]
    return Body([row.line for row in data], cells, left_out, footer)


def _cells(rows: Sequence[Row], position: int, layout: Layout) -> list[str]:
    if position + 1 not in layout.clocks:
        return [row.cell(position) for row in rows]
    pairs = ((row.cell(position), row.cell(position + 1)) for row in rows)
    return ["" if is_missing(day) or is_missing(time) else f"{day} {time}" for day, time in pairs]


def _is_footer(row: Row, positions: Sequence[int], labelled: Sequence[int], layout: Layout) -> bool:
    """Whether a last row is a closing remark or a labelled statistic, and no slip."""
    label = next(filter(None, row.cells), "")
    if not label or _is_drawn(label, row):
        return True
    if kind_of(label) is not Kind.WORDS:
        return False
    in_label_column = row.cells.index(label) not in layout.kinds
    if _TOTAL.fullmatch(label):
        is_category = sum(other.cells[:1] == row.cells[:1] for other in layout.sample) > 1
        return not (in_label_column and is_category)
    if not in_label_column and _STATISTIC.fullmatch(label):
        return True
    cells = [row.cell(position) for position in {*positions, *layout.kinds}]
    if any(map(_may_be_value, cells)):
        return False
    if labelled and (layout.width == 1 or sum(map(bool, row.cells)) > 1):
        return False
    if any(sum(other.cell(k) == label for other in layout.sample) > 1 for k in labelled):
        return False
    # A named row whose values are all missing is still a data row.
    return not (in_label_column and any(cells) and all(map(is_missing, cells)))


def _is_drawn(label: str, row: Row) -> bool:
    return len(label) > 3 and not "".join(row.cells).strip("-=+")


def _may_be_value(cell: str) -> bool:
    if kind_of(cell) in (*VALUES, Kind.SLIP) or is_mistyped(cell):
        return True
    return len(cell) < 12 and sum(map(str.isdigit, cell)) >= max(sum(map(str.isalpha, cell)), 1)


def _check_width(row: Row, source: Source, layout: Layout) -> None:
    """Refuse a surplus number, the sign of a cell split in two. A remark beside a row is fine."""
    surplus = next(filter(None, row.cells[layout.width :]), "")
    if source.separator is None or kind_of(surplus) not in (*VALUES, Kind.SLIP):
        return
    raise InputError(
        f"Line {row.line} has more cells than the table's {layout.width} columns: "
        f"{quoted(source.separator.join(row.cells))}. A number may hold the separator, as a "
        "decimal or thousands mark. Correct it, name another sign with separator=SIGN, leave the "
        f"line out with skip={row.line}, or use header=0 if the table has no column names."
    )
