"""Where the table starts, and what its columns hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from polytame.errors import InputError
from polytame.io.tables.cells import VALUES, Kind, Row, is_comment, is_mistyped, kind_of
from polytame.io.tables.dates import is_clock
from polytame.io.tables.heading import Heading, is_rule, read_heading
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.source import Source
from polytame.io.tables.splitting import SPACE

_ROWS_TO_JUDGE_BY = 100
_QUANTITY = re.compile(r"[-+]?\d[\d.,]*+ \D{1,4}")  # such as 2.5 kg


@dataclass(frozen=True)
class Layout:
    """A table's shape.

    Attributes
    ----------
    kinds
        Whether each usable column holds numbers or dates, by position from 0.
    clocks
        Positions of times of day that belong to the date before them.
    sample
        The first rows from the start of the data on.
    """

    heading: Heading
    width: int
    kinds: dict[int, Kind]
    clocks: frozenset[int]
    sample: Sequence[Row]

    @property
    def first_line(self) -> int:
        """The line of the first data row."""
        return self.sample[0].line

    def name(self, position: int) -> str:
        """The column's own name, or one made from its position."""
        return Row(0, self.heading.names).cell(position) or f"column {position + 1}"


def find_layout(source: Source, options: ReadOptions, text: bool = False) -> Layout:
    """Find the table among the source's first rows. With `text`, words may be data too."""
    head = [row for row in source.head if not options.skips(row.line)]
    stored = source.names is not None
    below = [row for row in head if row.line > (options.header or 0)]
    filled = [row for row in below if any(row.cells) and (stored or not is_comment(row))]
    typical = _typical_rows(filled, options)
    if not typical and text and filled:
        return _layout_of_words(source, head, filled, options)
    if not typical:
        raise InputError(
            "No rows of numbers were found. A table needs numbers or dates below its column "
            "names. If the cells are parted by an unusual sign, name it with separator=SIGN."
        )
    kinds = _column_kinds(typical, options)
    clocks = frozenset(
        position + 1
        for position, kind in kinds.items()
        if kind is Kind.DATE and _clock_follows(typical, position)
    )
    kinds = {position: kind for position, kind in kinds.items() if position not in clocks}
    first_line = head[0].line if stored else _first_data_line(filled, list(kinds), options)
    if text and not stored:
        first_line = _first_labelled_line(filled, first_line, list(kinds), options)
    sample = [row for row in head if row.line >= first_line]
    lengths = Counter(_filled_length(row) for row in typical)
    width = max(lengths, key=lambda length: (lengths[length], -length))
    if source.names is not None:
        heading = Heading(source.names)
    else:
        above = [row for row in head if row.line < first_line]
        aligned = source.separator == SPACE
        heading = read_heading(above, sample, list(kinds), clocks, width, aligned, options.header)
    if heading.names:
        # An unnamed column that every row fills, before a trailing separator, is still a column.
        width = max(_filled_length(Row(0, heading.names)), min(width, len(heading.names)))
    kinds = {position: kind for position, kind in kinds.items() if position < width}
    return Layout(heading, width, kinds, clocks, sample)


def holds_words(cells: Iterable[str], options: ReadOptions) -> bool:
    """Whether a column is text, and not numbers among which some are mistyped or remarked on."""
    numbers, words = [], []
    for cell, count in Counter(cells).items():
        kind = _kind(cell, options)
        if kind in VALUES or _QUANTITY.fullmatch(cell) or (kind is Kind.SLIP and is_mistyped(cell)):
            numbers.append(count)
        elif kind is not Kind.MISSING:
            words.append(count)
    return len(words) > len(numbers) and sum(words) > 3 * sum(numbers)


def _layout_of_words(
    source: Source, head: Sequence[Row], filled: Sequence[Row], options: ReadOptions
) -> Layout:
    """With no numbers to go by, the first row of full width holds the names."""
    if source.names is not None:
        return Layout(Heading(source.names), len(source.names), {}, frozenset(), head)
    width = Counter(map(_filled_length, filled)).most_common(1)[0][0]
    line = options.header
    if line is None:
        line = next(row.line for row in filled if _filled_length(row) >= width)
    if filled[-1].line <= line:
        raise InputError("No rows were found below the column names.")
    first_line = next(row.line for row in filled if row.line > line)
    above, sample = ([r for r in head if (r.line < first_line) is side] for side in (True, False))
    heading = read_heading(above, sample, [], frozenset(), width, False, line)
    return Layout(heading, max(width, len(heading.names)), {}, frozenset(), sample)


def _first_labelled_line(
    rows: Sequence[Row], first_line: int, usable: Sequence[int], options: ReadOptions
) -> int:
    """Rows between the names and the first number are data if they hold labels alone."""
    for row in reversed([row for row in rows if row.line < first_line]):
        if any(_kind(row.cell(k), options) is Kind.WORDS for k in usable) or is_rule(row):
            return next(later.line for later in rows if later.line > row.line)
    return rows[0].line if options.header else first_line


def _filled_length(row: Row) -> int:
    return max((k + 1 for k, cell in enumerate(row.cells) if cell), default=0)


def _kind(cell: str, options: ReadOptions) -> Kind:
    return Kind.MISSING if cell in options.na else kind_of(cell)


def _typical_rows(rows: Sequence[Row], options: ReadOptions) -> list[Row]:
    """Rows from all over the head that surely are data: those with two values, if any have."""
    rows = rows[:: -(len(rows) // _ROWS_TO_JUDGE_BY + 1)]
    kinds = [[_kind(cell, options) for cell in row.cells] for row in rows]
    counts = [sum(kind in (*VALUES, Kind.SLIP) for kind in row) for row in kinds]
    needed = min(max(counts, default=0), 2) or 1
    return [row for row, count in zip(rows, counts, strict=True) if count >= needed]


def _column_kinds(rows: Sequence[Row], options: ReadOptions) -> dict[int, Kind]:
    tallies: dict[int, Counter[Kind]] = {}
    for row in rows:
        for position, cell in enumerate(row.cells):
            kind = Kind.SLIP if _QUANTITY.fullmatch(cell) else _kind(cell, options)
            tallies.setdefault(position, Counter())[kind] += 1
    kinds = {}
    for position, tally in sorted(tallies.items()):
        # A column of slips is usable, so that it is refused and not passed over.
        attempts = tally[Kind.NUMBER] + tally[Kind.DATE] + tally[Kind.SLIP]
        if attempts and 3 * attempts >= tally[Kind.WORDS]:
            kinds[position] = Kind.DATE if tally[Kind.DATE] > tally[Kind.NUMBER] else Kind.NUMBER
    return kinds


def _clock_follows(rows: Sequence[Row], position: int) -> bool:
    pairs = sum(is_clock(row.cell(position + 1)) and ":" not in row.cell(position) for row in rows)
    return 2 * pairs > len(rows)


def _first_data_line(rows: Sequence[Row], usable: Sequence[int], options: ReadOptions) -> int:
    """Find the first sound row, then go back over those that have gaps or slips."""

    def tally(row: Row) -> Counter[Kind]:
        return Counter(_kind(row.cell(position), options) for position in usable)

    def is_sound(row: Row) -> bool:
        kinds = tally(row)
        values = kinds[Kind.NUMBER] + kinds[Kind.DATE]
        has_words = any(_kind(row.cell(k), options) is Kind.WORDS for k in usable[:2])
        return values >= min(len(usable), 2) and not has_words

    def may_be_data(row: Row) -> bool:
        kinds = tally(row)
        if kinds[Kind.NUMBER] or kinds[Kind.DATE]:
            return True
        cells = list(filter(None, map(row.cell, usable)))
        if kinds[Kind.SLIP] and all(map(is_mistyped, cells)):
            return True  # l0 beside 2O; with no slip beside it, I0 or O2 is a name
        return not kinds[Kind.WORDS] and not is_rule(row) and bool(cells)

    first = next((k for k, row in enumerate(rows) if is_sound(row)), None)
    if first is None:
        first = next((k for k, row in enumerate(rows) if may_be_data(row)), 0)
    while first and may_be_data(rows[first - 1]):
        first -= 1
    return rows[first].line
