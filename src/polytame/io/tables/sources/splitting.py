"""Lines of text, split into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from polytame.errors import InputError, Option
from polytame.io.tables.cells.kinds import (
    VALUES,
    Kind,
    Row,
    is_number,
    is_value,
    kind_of,
    opens_comment,
)
from polytame.io.tables.cells.numbers import read_number
from polytame.io.tables.cells.times import MONTH_PATTERN

csv.field_size_limit(2**31 - 1)

SPACE, COMMA_AND_SPACE = " ", ", "
SURPLUS_CELLS = 2  # a split number spills this far past the table; what lies further is a note
_CANDIDATES = ("\t", ";", "|", ",", SPACE)  # a tie goes to the earlier one
_NAMED = {"tab": "\t", "\\t": "\t", "space": SPACE}
_LINES_TO_JUDGE_BY = 60
_TOKEN = re.compile(
    rf'"[^"]*+"|\d\d? {MONTH_PATTERN} \d{{4}}\b|{MONTH_PATTERN} \d\d?, \d{{4}}\b'
    r"|\d\d?:[\d:.]++ [AP]M\b|[^ \t]++(?: (?:\[[^]\[]*+\]|\([^()\d][^()]*+\)|%(?!\S)))?"
)
_WIDE_GAP = re.compile(r"[ \t]{2,}|\t")
_END_COMMENT = re.compile(r"(?<=\d)[ \t]++#\s.*")
_DECIMAL = r"[-+]?\d++,\d++(?:[eE][-+]?\d++)?"
DECIMALS = re.compile(rf"{_DECIMAL}(?:,{_DECIMAL})+")  # as in 400,25,10,5
_DIGIT = re.compile(r"\d")


@dataclass(frozen=True)
class Splitter:
    """A separator and, for aligned text, the middle of each column in a full row."""

    separator: str
    centres: Sequence[float] = ()

    def rows(self, lines: Iterable[str], first_line: int = 1) -> Iterator[Row]:
        """Split lines that have no line ends. A quoted cell may run over several."""
        numbered = enumerate(lines, first_line)
        for number, line in numbered:
            record = [line]
            if '"' in line and self._is_open(line):
                for _, more in numbered:
                    record.append(more)
                    if more.count('"') % 2:
                        break
                if len(record) == 1 or not self._closes(record[-1]):
                    raise InputError(f"Line {number} opens a quote that is never closed.")
            yield Row(number, self.cells(" ".join(record)))

    def cells(self, line: str) -> list[str]:
        """Split one line on its own."""
        if self.separator == SPACE:
            return self._aligned(line)
        if self.separator == COMMA_AND_SPACE and '"' not in line:
            if DECIMALS.fullmatch(line):
                return re.findall(_DECIMAL, line)
            return [cell.strip() for cell in re.split(r"(?<!\d),|,(?!\d)", line)]
        if '"' not in line:
            return [cell.strip() for cell in line.split(self.separator)]
        cells = next(csv.reader([line], delimiter=self.separator[0], skipinitialspace=True))
        return [cell.strip() for cell in cells]

    def _is_open(self, line: str) -> bool:
        """Whether the line ends inside a quoted cell; an inch sign, as in 5", opens none."""
        if self.separator == SPACE or line.startswith("#") or line.count('"') % 2 == 0:
            return False
        return len(self.cells(f"{line}{self.separator}x")) == len(self.cells(line))

    def _closes(self, line: str) -> bool:
        """Whether the first lone quote in the line ends a cell."""
        _, quote, rest = line.replace('""', "").partition('"')
        return bool(quote) and rest.lstrip(SPACE)[:1] in ("", self.separator[0])

    def _aligned(self, line: str) -> list[str]:
        line = _END_COMMENT.sub("", line)
        tokens = list(_TOKEN.finditer(line))
        cells = [token[0].strip('"') for token in tokens]
        width = len(self.centres)
        if not width or len(cells) == width or _is_comment(line):
            return cells
        if len(spaced := _WIDE_GAP.split(line.strip())) == width:
            return spaced
        if len(cells) > width:
            return cells
        # A blank cell leaves no trace but the places of the others.
        placed = {
            min(range(width), key=lambda k: abs(self.centres[k] - sum(token.span()) / 2)): cell
            for token, cell in zip(tokens, cells, strict=True)
        }
        return [placed.get(k, "") for k in range(width)] if len(placed) == len(cells) else cells


def choose_splitter(head: Sequence[str], given: str | None) -> Splitter:
    """Find the separator that makes the most numbers and the least wreckage of these lines."""
    lines = [line for line in head if _DIGIT.search(line) and not _is_comment(line)]
    lines = lines[:: len(lines) // _LINES_TO_JUDGE_BY + 1]
    declared = re.fullmatch(r'"?sep=(.)"?\1*', head[0]) if head else None
    separator = _NAMED.get(given, given) if given else declared[1] if declared else None
    separator = separator or _best(lines) or _in_most_lines(head)
    if separator == "," and not given and _has_commas_in_numbers(head):
        return Splitter(COMMA_AND_SPACE)
    if (len(separator) != 1 and separator != COMMA_AND_SPACE) or separator in '"\r\n':
        raise InputError(
            f"{separator!r} cannot part cells. Give one character, ",
            Option("separator", "tab"),
            " or ",
            Option("separator", "space"),
            ".",
        )
    if separator == "\t" and not given and _is_aligned_with_tabs(head):
        separator = SPACE
    if separator != SPACE:
        return Splitter(separator)
    rows = [list(_TOKEN.finditer(_END_COMMENT.sub("", line))) for line in lines]
    rows = [row for row in rows if any(is_value(token[0]) for token in row)]
    # A row speaks for its width twice if it opens with a value, as a setting does not.
    widths = Counter(map(len, rows + [row for row in rows if is_value(row[0][0])]))
    typical = max(reversed(rows), key=lambda row: widths[len(row)], default=[])
    return Splitter(SPACE, [sum(token.span()) / 2 for token in typical])


def _is_comment(line: str) -> bool:
    return opens_comment(line) and not re.match(r"\s*#\d", line)  # #2 may name a row


def _has_commas_in_numbers(head: Sequence[str]) -> bool:
    """Whether lines read as ``400,25, 10,5``: only the commas before a blank part the cells."""
    lines = [line for line in head if "," in line and not opens_comment(line)]
    doubtful = [line for line in lines if re.search(r"\d,\d", line)]
    if not doubtful or not all(re.search(r",\s+[-+−]?\d", line) for line in doubtful):
        return False
    split = Splitter(COMMA_AND_SPACE).cells
    cells = [cell for line in doubtful for cell in split(line) if is_number(cell) or "," in cell]
    has_one_mark = any(all(read_number(cell, mark) for cell in cells) for mark in ".,")
    named = {line.count(",") for line in lines if not any(map(is_value, line.split(",")))}
    return has_one_mark and not any(line.count(",") in named for line in doubtful)


def _in_most_lines(head: Sequence[str]) -> str:
    """The separator of a table with no numbers to judge by."""
    lines = list(filter(None, head))
    held = (s for s in _CANDIDATES[:-1] if sum(s in line for line in lines) > 0.9 * len(lines))
    return next(held, "\t")


def _best(lines: Sequence[str]) -> str | None:
    # For each line that a separator splits: its values less its wreckage, and its values and slips.
    splits: dict[str, list[tuple[int, int]]] = {separator: [] for separator in _CANDIDATES}
    for separator, found in splits.items():
        for cells in map(Splitter(separator).cells, lines):
            kinds = [kind_of(cell) for cell in cells if _DIGIT.search(cell)]
            values = sum(kind in VALUES for kind in kinds)
            if len(cells) > 1:
                found.append((2 * values - len(kinds), values + kinds.count(Kind.SLIP)))
    # Where lines hold two values, those with one are titles, however many there are.
    paired = any(sum(count >= 2 for _, count in found) >= 2 for found in splits.values())
    scores = {
        separator: [score for score, count in found if count > paired]
        for separator, found in splits.items()
    }
    # A title with a number in it must not split a table that has one column.
    whole = sum(is_value(line.strip()) for line in lines if "," not in line and not paired)
    most = max(whole, *map(len, scores.values()))
    merits = {
        separator: (sum(found) / len(found), len(found))
        for separator, found in scores.items()
        if 2 * len(found) > most
    }
    return max(merits, key=merits.__getitem__, default=None)


def _is_aligned_with_tabs(head: Sequence[str]) -> bool:
    """Whether lines have the same number of filled cells, but not of tabs."""
    rows = [line.split("\t") for line in head if "\t" in line]
    filled = {sum(map(bool, row)) for row in rows}
    return len(filled) == 1 and len(set(map(len, rows))) > 1 and any("" in row[:-1] for row in rows)
