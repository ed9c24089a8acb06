"""Which columns the caller means."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from polytame.errors import InputError, Option
from polytame.io.tables.cells.kinds import Kind, Row, is_value, quoted
from polytame.io.tables.cells.numbers import read_number
from polytame.io.tables.layout.shape import Layout
from polytame.io.tables.request import SPLIT_OTHERWISE, Wanted

_NAMES_IN_MESSAGE = 30
_UNIT_SUFFIX = re.compile(r" ?[\[(][^\[(]*[\])]$")
_COUNTER_NAME = re.compile(
    r"(.*[ _.-])?(#|n|n[or°]|num|number|id|idx|index|row|line|rec|record|obs|observation|point|pt"
    r"|sample|scan|reading|measurement|entry|item|seq|sequence|count(er)?|run|trial"
    r"|nummer|messung|messpunkt|n[uú]m[eé]ro)\.?|.*#|rownames"
)


def choose_columns(
    layout: Layout, wanted: Mapping[str, Wanted], rows: Sequence[Row]
) -> dict[str, int]:
    """Give each wanted column's position from 0. `rows` are from all over the table."""
    chosen, usable = {}, list(layout.kinds)
    wanted = {
        key: want
        for key, want in wanted.items()
        if not want.optional or _find(layout, want.column or "", option_of(key)) is not None
    }
    for key, want in wanted.items():
        if want.column is None:
            continue
        position = _find(layout, want.column, option_of(key))
        if position is not None:
            chosen[key] = position
        elif not want.lenient or (
            layout.heading.names and sum(not _counts_rows(layout, k, rows) for k in usable) > 1
        ):
            raise InputError(
                f"There is no column {quoted(want.column)}. {_listing(layout)} "
                "Choose one by name or position with ",
                Option(option_of(key), "COLUMN", quote=""),
                ".",
            )
    open_keys = [key for key in wanted if key not in chosen]
    free = [position for position in usable if position not in chosen.values()]
    numbers_needed = sum(not wanted[key].dates for key in open_keys)
    for is_unlikely in (_lists_settings, _counts_rows, _is_constant) if open_keys else ():
        likely = [position for position in free if not is_unlikely(layout, position, rows)]
        numbers = [position for position in likely if layout.kinds[position] is Kind.NUMBER]
        if len(likely) >= len(open_keys) and len(numbers) >= numbers_needed:
            free = likely
    if [_bare(layout.name(position)).rstrip("1") for position in free[:2]] == ["y", "x"]:
        free[:2] = free[1], free[0]
    for key in open_keys:
        times = [k for k in free[:2] if layout.kinds[k] is not Kind.NUMBER and wanted[key].dates]
        fitting = times + [position for position in free if layout.kinds[position] is Kind.NUMBER]
        if not fitting:
            lack = f"No column of numbers is left for {key}. {_listing(layout)}"
            raise InputError(lack, SPLIT_OTHERWISE)
        chosen[key] = free.pop(free.index(fitting[0]))
        name, other = layout.name(chosen[key]), wanted[key].other
        if other and layout.heading.names and _bare(name) == _bare(other):
            raise InputError(
                f"There is no column {quoted(wanted[key].column or key)}. {quoted(name)} is the "
                "model's other variable: predict takes x, and invert takes y. If that column does "
                f"hold {key}, use ",
                Option(key, chosen[key] + 1),
                ".",
            )
    return {key: chosen[key] for key in wanted}


def _values(layout: Layout, position: int, rows: Sequence[Row]) -> Iterator[float | str]:
    """A column's numbers, however each is written, or the text of times and of long numbers."""
    for cell in filter(is_value, layout.cells(rows, position)):
        number = read_number(cell, ".") or read_number(cell, ",")
        yield float(number.value) if number and len(cell) < 16 else cell


def _is_constant(layout: Layout, position: int, rows: Sequence[Row]) -> bool:
    values = _values(layout, position, rows)
    first = next(values, None)
    return next(values, "") == first and all(value == first for value in values)


def _counts_rows(layout: Layout, position: int, rows: Sequence[Row]) -> bool:
    """Whether the column goes up by one under a counter's name or before times, or is an index."""
    values = [v for v in _values(layout, position, rows[:50]) if not isinstance(v, str)]
    if not (values and all(value.is_integer() and value >= 0 for value in values)):
        return False
    counts = 2 * sum(after - before == 1 for before, after in pairwise(values)) >= len(values) - 1
    name = Row(0, layout.heading.names).cell(position)
    if layout.heading.names and not position and name in ("", "Unnamed: 0"):
        return values[0] <= 1 or (counts and values[0] < 1000)  # not years
    before_times = values[0] <= 1 and layout.kinds.get(position + 1, Kind.NUMBER) is not Kind.NUMBER
    words = _folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:60]))  # as in SampleID
    return counts and (before_times or name == "i" or bool(_COUNTER_NAME.fullmatch(words)))


def _lists_settings(layout: Layout, position: int, rows: Sequence[Row]) -> bool:
    """Whether an unnamed column has labels beside it, and both end before the table does."""
    if layout.heading.names or not position or position - 1 in layout.kinds:
        return False
    last = next(row for row in reversed(layout.sample) if is_value(row.lead) or row is rows[0])
    return bool(rows[0].cell(position - 1)) and not any(last.cells[: position + 1])


def option_of(key: str) -> str:
    """The option behind a key. Keys such as "x 1" and "x 2" share one."""
    return key.partition(" ")[0]


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _bare(name: str) -> str:
    return _UNIT_SUFFIX.sub("", _folded(name))


def _find(layout: Layout, column: str, key: str) -> int | None:
    names = [layout.name(position) for position in range(layout.width)]
    aliases = [alias.cells[: layout.width] for alias in layout.heading.aliases]
    return position_of(column, key, names, *aliases)


def position_of(column: str, key: str, *rows_of_names: Sequence[str]) -> int | None:
    """Match the exact name, then any letter case, then the name without its unit, then a number."""
    spellings: list[tuple[Callable[[str], str], str]] = [
        (str, column),
        (_folded, _folded(column)),
        (_bare, _folded(column)),
    ]
    for row in rows_of_names:
        for spell, target in spellings:
            found = [k for k, name in enumerate(row) if name and spell(name) == target]
            if len(found) > 1:
                option = option_of(key)
                ways = [each for k in found[:5] for each in (" or ", Option(option, k + 1))][1:]
                raise InputError(f"Several columns are named {quoted(column)}. Use ", *ways, ".")
            if found:
                return found[0]
        if re.fullmatch(r"[0-9]{1,9}", column) and 1 <= int(column) <= len(row):
            return int(column) - 1
    return None


def _listing(layout: Layout) -> str:
    shown = [quoted(layout.name(k)) for k in range(min(layout.width, _NAMES_IN_MESSAGE))]
    more = f" and {layout.width - len(shown)} more" if layout.width > len(shown) else ""
    return f"The table has {', '.join(shown)}{more}."
