"""Where the table starts, and what its columns hold."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise, takewhile

from polytame.errors import InputError
from polytame.io.tables.cells.kinds import (
    ATTEMPTS,
    VALUES,
    Kind,
    Row,
    is_mistyped,
    is_value,
    is_words,
    kind_of,
    opens_comment,
)
from polytame.io.tables.cells.times import is_clock
from polytame.io.tables.layout.heading import Heading, is_rule, is_setting, read_heading
from polytame.io.tables.request import SPLIT_OTHERWISE, ReadOptions
from polytame.io.tables.sources.source import Source
from polytame.io.tables.sources.splitting import SPACE

_ROWS_TO_JUDGE_BY = 100
_SETTINGS_WORTH_A_ROW = 8
_QUANTITY = re.compile(r"[-+]?\d[\d.,]*+ \D{1,4}")  # such as 2.5 kg


@dataclass(frozen=True)
class Layout:
    """A table's shape.

    Attributes
    ----------
    kinds
        The kind of value in each usable column, by position from 0.
    worded
        Positions of the other columns that hold words.
    clocks
        Positions of times of day that belong to the date before them.
    sample
        The first rows from the start of the data on.
    labels
        How often each first cell, such as ``#2``, opens a row of values.
    """

    heading: Heading
    width: int
    kinds: dict[int, Kind]
    worded: frozenset[int]
    clocks: frozenset[int]
    sample: Sequence[Row]
    labels: Counter[str]

    @property
    def first_line(self) -> int:
        """The line of the first data row."""
        return self.sample[0].line

    def name(self, position: int) -> str:
        """The column's own name, or one made from its position."""
        return Row(0, self.heading.names).cell(position) or f"column {position + 1}"

    def cells(self, rows: Iterable[Row], position: int) -> list[str]:
        """A column's text, with any time of day put beside its date."""
        if position + 1 not in self.clocks:
            return [row.cell(position) for row in rows]
        pairs = ([row.cell(position), row.cell(position + 1)] for row in rows)
        return ["" if Kind.MISSING in map(kind_of, pair) else " ".join(pair) for pair in pairs]


def find_layout(source: Source, options: ReadOptions, text: bool = False) -> Layout:
    """Find the table among the source's first rows. With `text`, words may be data too."""
    labels = Counter(row.cell(0) for row in source.head if _has_values(row))
    rows = [row for row in source.head if row.line > (options.header or 0) and any(row.cells)]
    aligned = source.separator == SPACE
    if source.names is None:
        numeric = sum(labels[label] for label in labels if is_value(label))
        is_named = 2 * numeric <= sum(labels[label] for label in labels if not opens_comment(label))
        rows = [row for row in rows if not is_comment(row, labels, is_named)]
        rows = _first_table(rows, aligned, options)
    typical = _typical_rows(rows, options)
    if not (typical or (text and rows)):
        raise InputError(
            "No rows of numbers were found. A table needs numbers or dates below its column names.",
            SPLIT_OTHERWISE,
        )
    kinds, worded = _column_kinds(typical, options)
    dates = (position for position, kind in kinds.items() if kind is Kind.DATE)
    clocks = frozenset(position + 1 for position in dates if _clock_follows(typical, position))
    usable = [position for position in kinds if position not in clocks]
    lengths = Counter(_filled_length(row.cells) for row in typical or rows)
    width = max(lengths, key=lambda length: (lengths[length], -length))
    if source.names is not None:
        heading, first_line = Heading(source.names), source.head[0].line
    else:
        header = options.header
        if header is None and not typical:  # with no numbers to go by, the first full row
            header = next(row.line for row in rows if _filled_length(row.cells) >= width)
        if not (rows := [row for row in rows if row.line > (header or 0)]):
            raise InputError("No rows were found below the column names.")
        first_line = _first_data_line(rows, usable, text, options) if typical else rows[0].line
        heading = read_heading(source.head, first_line, usable, clocks, width, aligned, header)
    if heading.names:
        # An unnamed column that every row fills, before a trailing separator, is still a column.
        width = min(width, len(heading.names)) if source.separator else width
        width = max(_filled_length(heading.names), width)
    kinds = {position: kinds[position] for position in usable if position < width}
    sample = [row for row in source.head if row.line >= first_line]
    return Layout(heading, width, kinds, worded, clocks, sample, labels)


def is_comment(row: Row, labels: Counter[str], is_named: bool) -> bool:
    """Whether a row is a comment. Where the first column names the rows, ``#2`` may be a name."""
    first = row.cell(0)
    if not opens_comment(first):
        return False
    is_label = re.match(r"#\d", first) or (re.match(r"#\w", first) and labels[first] > 1)
    return not (is_named and is_label and first[1:] not in labels and _has_values(row))


def holds_words(cells: Iterable[str], options: ReadOptions) -> bool:
    """Whether a column is text, and not numbers among which some are mistyped or remarked on."""
    numbers, words = [], []
    for cell, count in Counter(cells).items():
        kind = options.kind_of(cell)
        if kind in VALUES or _QUANTITY.fullmatch(cell) or (kind is Kind.SLIP and is_mistyped(cell)):
            numbers.append(count)
        elif kind is not Kind.MISSING:
            words.append(count)
    return len(words) > len(numbers) and sum(words) > 3 * sum(numbers)


def _has_values(row: Row) -> bool:
    return any(map(is_value, row.cells))


def _filled_length(cells: Sequence[str]) -> int:
    return max((k + 1 for k, cell in enumerate(cells) if cell), default=0)


def _first_table(rows: list[Row], aligned: bool, options: ReadOptions) -> list[Row]:
    """The rows of the first table, without an instrument's settings above or other tables below.

    The table shows in rows of two values that are of the commonest form, or of their neighbour's.
    Settings open with a word, so such rows count for less, unless they stand below column names.
    """
    every = [tuple(map(kind_of, filter(None, row.cells[:8]))) for row in rows]
    forms = {k: form for k, form in enumerate(every) if sum(kind in VALUES for kind in form) > 1}
    plain = {k: form for k, form in forms.items() if form[0] is not Kind.WORDS}
    labelled = takewhile(lambda k: k not in plain and not aligned, forms)
    is_named = any(
        every[k - 1 : k + 3] == [(Kind.WORDS,) * len(every[k]), *[every[k]] * 3] for k in labelled
    )
    if not is_named and len(plain) > max(1, len(forms) / _SETTINGS_WORTH_A_ROW):
        forms = plain
    if not forms:
        return rows
    usual = Counter(reversed(forms.values())).most_common(1)[0][0]
    first = next(k for k, form in forms.items() if form in (usual, forms.get(k + 1)))
    positions = [k for k, cell in enumerate(rows[first].cells) if is_value(cell)]

    def words_in(row: Row) -> int:
        return sum(options.kind_of(row.cell(k)) is Kind.WORDS for k in positions)

    def is_heading(row: Row) -> bool:
        return not any(kind_of(row.cell(k)) in ATTEMPTS for k in positions) and words_in(row) > 0

    start = next((k + 1 for k in reversed(range(first)) if is_heading(rows[k])), 0)
    if not start or words_in(rows[start - 1]) < len(positions):
        for k in range(start, first):  # with no names to go by, a blank line ends the settings
            if words_in(rows[k]) and rows[k].line + 1 < rows[k + 1].line:
                start = k + 1
    names = [row.cells for row in rows[:start]][-3:]
    if start and not _has_values(rows[start - 1]):
        start -= 1  # the heading may yet be data, mistyped
    for k, (above, row) in enumerate(pairwise(rows[first:]), first + 1):
        opens_settings = forms is plain and above.line + 1 < row.line and is_words(row.lead)
        if (is_heading(row) or opens_settings) and row.cells not in names:
            return rows[start:k]
    return rows[start:]


def _typical_rows(rows: Sequence[Row], options: ReadOptions) -> list[Row]:
    """Rows from all over the head that surely are data: those with two values, if any have."""
    rows = rows[:: -(len(rows) // _ROWS_TO_JUDGE_BY + 1)]
    counts = [sum(options.kind_of(cell) in ATTEMPTS for cell in row.cells) for row in rows]
    needed = min(max(counts, default=0), 2) or 1
    return [row for row, count in zip(rows, counts, strict=True) if count >= needed]


def _column_kinds(
    rows: Sequence[Row], options: ReadOptions
) -> tuple[dict[int, Kind], frozenset[int]]:
    """The usable columns with their kinds, and the others that hold words."""
    counts: dict[int, Counter[Kind]] = {}
    for row in rows:
        for position, cell in enumerate(row.cells):
            kind = Kind.SLIP if _QUANTITY.fullmatch(cell) else options.kind_of(cell)
            counts.setdefault(position, Counter())[kind] += 1
    kinds = {}
    for position, count in sorted(counts.items()):
        # A column of slips is usable, so that it is refused and not passed over.
        attempts = sum(count[kind] for kind in ATTEMPTS)
        if attempts and 3 * attempts >= count[Kind.WORDS]:
            kinds[position] = max(VALUES, key=count.__getitem__)
    return kinds, frozenset(k for k in counts if counts[k][Kind.WORDS] and k not in kinds)


def _clock_follows(rows: Sequence[Row], position: int) -> bool:
    pairs = sum(is_clock(row.cell(position + 1)) and ":" not in row.cell(position) for row in rows)
    return 2 * pairs > len(rows)


def _first_data_line(
    rows: Sequence[Row], usable: Sequence[int], text: bool, options: ReadOptions
) -> int:
    """Find the first sound row, then go back over those that have gaps, slips or just `text`."""

    def kinds_in(row: Row) -> list[Kind]:
        return [options.kind_of(row.cell(position)) for position in usable]

    def is_sound(row: Row) -> bool:
        kinds = kinds_in(row)
        enough = sum(kind in VALUES for kind in kinds) >= min(len(usable), 2)
        return enough and Kind.WORDS not in kinds[:2]

    def may_be_data(row: Row) -> bool:
        kinds, cells = kinds_in(row), list(filter(None, map(row.cell, usable)))
        if any(kind in VALUES for kind in kinds):
            return not (is_setting(row) and is_words(row.cell(usable[0])))
        if Kind.SLIP in kinds and all(map(is_mistyped, cells)):
            return True  # l0 beside 2O; with no slip beside it, I0 or O2 is a name
        is_labelled = text and (row is not rows[0] or bool(options.header))
        return Kind.WORDS not in kinds and not is_rule(row) and (bool(cells) or is_labelled)

    first = rows.index(next(chain(filter(is_sound, rows), filter(may_be_data, rows), rows)))
    while first and may_be_data(rows[first - 1]):
        first -= 1
    return rows[first].line
