"""The sections of a report, which text and HTML both lay out."""

from typing import NamedTuple

LONGEST_NAME = 100

Cells = list[list[str]]  # the first row holds the titles


class ReportLayout(NamedTuple):
    title: str
    formula: list[str]
    coefficients: Cells
    facts: dict[str, str]
    candidates: Cells
    notes: list[str]


def abridged(name: str) -> str:
    """Both ends of a name that is too long to repeat, or to align others with."""
    half = LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 3]}...{name[-half:]}"


def shown_name(name: str) -> str:
    """Abridged, and with no control character that could reach a terminal."""
    return abridged(name if name.isprintable() else repr(name))
