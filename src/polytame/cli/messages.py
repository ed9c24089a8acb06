"""The library's messages in the command line's terms: options for keywords, lines for indices."""

import argparse
import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from polytame.errors import (
    InputError,
    Message,
    Option,
    PartIndex,
    Phrase,
    PolytameWarning,
    RowIndex,
)

if TYPE_CHECKING:
    from polytame.io.tables.table import Lines
    from polytame.models.curve.report.layout import Report
    from polytame.models.surface.report import SurfaceReport

AnyReport = TypeVar("AnyReport", "Report", "SurfaceReport")


def worded(message: str, arguments: argparse.Namespace) -> str:
    """Write each keyword argument as an option, if the command that parsed `arguments` has it.

    Examples
    --------
    >>> message = Message("Use ", Option("log_x", True), " or ", Option("terms", [0, 2]), ".")
    >>> worded(message, argparse.Namespace(log_x=False, terms=None))
    'Use --log-x or --terms 0,2.'
    """

    def text_of(phrase: Phrase) -> str:
        if isinstance(phrase, Option):
            name = getattr(arguments, "option_for", {}).get(phrase.name, phrase.name)
            return _as_typed(phrase._replace(name=name)) if name in arguments else str(phrase)
        # A row that is no file's is a place in a list on the line.
        return f"value {int(phrase.position) + 1}" if isinstance(phrase, RowIndex) else str(phrase)

    return "".join(map(text_of, Message(message).phrases))


def worded_warning(warning: Warning | str, arguments: argparse.Namespace) -> str:
    message = warning.message if isinstance(warning, PolytameWarning) else str(warning)
    return worded(message, arguments)


@contextlib.contextmanager
def naming_lines(unit: str, lines: "Lines") -> Iterator[None]:
    """Turn an array's index, in the library's refusals, into the place that the user knows."""
    try:
        yield
    except InputError as error:
        raise with_lines(error, unit, lines) from None


def with_lines(error: InputError, unit: str, lines: "Lines") -> InputError:
    """`lines` are those of the rows that the library was given last, so no batch is named."""
    phrases = (phrase for phrase in error.message.phrases if not isinstance(phrase, PartIndex))
    return InputError(*_located(phrases, unit, lines))


def located(report: AnyReport, unit: str, lines: "Lines | Mapping[int, int]") -> AnyReport:
    """With the file's own places in its notes and outliers. `lines` needs only theirs."""
    notes: list[str] = [
        Message(*_located(Message(note).phrases, unit, lines)) for note in report.notes
    ]
    return replace(report, notes=notes, outliers=[int(lines[row]) for row in report.outliers])


def located_report(report: "Report", unit: str, lines: "Lines | Mapping[int, int]") -> "Report":
    """A curve's report names influential rows too."""
    influential = report.influential_rows and [
        replace(each, row=int(lines[each.row])) for each in report.influential_rows
    ]
    return replace(located(report, unit, lines), influential_rows=influential)


def _located(
    phrases: Iterable[Phrase], unit: str, lines: "Lines | Mapping[int, int]"
) -> list[Phrase]:
    return [f"{unit} {lines[int(p.position)]}" if isinstance(p, RowIndex) else p for p in phrases]


def _as_typed(option: Option) -> str:
    flag = f"--{option.name.replace('_', '-')}"
    match option.value:
        case None | True:
            return flag
        case tuple(ends):
            return " ".join([flag, *ends])
        case list(items):
            return f"{flag} {','.join(map(str, items))}"
        case str(text) if text.isalnum():
            return f"{flag} {text}"
    return f"{flag} {str(option).partition('=')[2]}"
