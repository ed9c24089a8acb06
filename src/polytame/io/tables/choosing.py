"""Which columns the caller means."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence

from polytame.errors import InputError
from polytame.io.tables.cells import Kind, quoted
from polytame.io.tables.heading import counts_rows
from polytame.io.tables.layout import Layout
from polytame.io.tables.request import Wanted

_NAMES_IN_MESSAGE = 30
_UNIT_SUFFIX = re.compile(r" ?[\[(][^\[(]*[\])]$")
_INDEX_NAMES = ("", "#", "Unnamed: 0")


def choose_columns(layout: Layout, wanted: Mapping[str, Wanted]) -> dict[str, int]:
    """Give each wanted column's position from 0."""
    usable = list(layout.kinds)
    names = layout.heading.names
    is_indexed = bool(names) and names[0] in _INDEX_NAMES and counts_rows(layout.sample)
    if is_indexed and len(usable) > len(wanted):
        usable = [position for position in usable if position]
    chosen = {}
    for key, want in wanted.items():
        if want.column is None:
            continue
        position = _find(layout, want.column, option_of(key))
        if position is not None:
            chosen[key] = position
        elif not (want.lenient and (not names or len(usable) == 1)):
            raise InputError(
                f"There is no column {quoted(want.column)}. {_listing(layout)} "
                f"Choose one by name or position with {option_of(key)}=COLUMN."
            )
    for key, want in wanted.items():
        if key in chosen:
            continue
        free = [position for position in usable if position not in chosen.values()]
        dates = [position for position in free[:2] if layout.kinds[position] is Kind.DATE]
        numbers = [position for position in free if layout.kinds[position] is Kind.NUMBER]
        fitting = dates + numbers if want.dates else numbers
        if not fitting:
            raise InputError(
                f"No column of numbers is left for {key}. {_listing(layout)} If the cells were "
                "not split as they should be, name the sign between them with separator=SIGN."
            )
        chosen[key] = fitting[0]
    return {key: chosen[key] for key in wanted}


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
                options = " or ".join(f"{key}={position + 1}" for position in found[:5])
                raise InputError(f"Several columns are named {quoted(column)}. Use {options}.")
            if found:
                return found[0]
        if re.fullmatch(r"[0-9]{1,9}", column) and 1 <= int(column) <= len(row):
            return int(column) - 1
    return None


def _listing(layout: Layout) -> str:
    shown = [quoted(layout.name(k)) for k in range(min(layout.width, _NAMES_IN_MESSAGE))]
    more = f" and {layout.width - len(shown)} more" if layout.width > len(shown) else ""
    return f"The table has {', '.join(shown)}{more}."
