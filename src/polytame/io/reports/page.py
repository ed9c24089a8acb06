"""One self-contained HTML page. The template escapes every text, and pictures are inert images."""

import base64
import os
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from typing import NamedTuple

from polytame.errors import InputError
from polytame.io.atomic import PathLike, checked_path, write_atomically
from polytame.io.reports.layout import Cells
from polytame.version import VERSION

Facts = list[tuple[str, str]]

SOFTWARE = f"polytame {VERSION}"
_EMS_OF_A_LETTER, _EMS_OF_PADDING, _LONGEST_WORD = 0.68, 1.2, 14


class CaptionedTable(NamedTuple):
    caption: str
    cells: Cells
    marked: frozenset[int] = frozenset()  # the rows to draw the eye to, from 1

    @property
    def ems(self) -> int:
        """Its width, generously. No number may wrap, so a wide table prints in smaller type."""
        titles, *rows = self.cells
        words = [max(title.split(), key=len, default="")[:_LONGEST_WORD] for title in titles]
        widths = [max(map(len, column)) for column in zip(words, *rows, strict=True)]
        return round(sum(_EMS_OF_A_LETTER * width + _EMS_OF_PADDING for width in widths))


class CaptionedPicture(NamedTuple):
    caption: str
    svg: str

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


class PageSection(NamedTuple):
    """Its parts appear in this order. One with no parts is left out."""

    heading: str
    paragraphs: tuple[str, ...] = ()
    formula: tuple[str, ...] = ()
    facts: tuple[tuple[str, str], ...] = ()
    notes: tuple[str, ...] = ()
    pictures: tuple[CaptionedPicture, ...] = ()
    tables: tuple[CaptionedTable, ...] = ()


@dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    facts: Facts
    sections: list[PageSection]
    appendix: PageSection  # which follows the signatures


def write_pages(path: PathLike, pages: Sequence[Page]) -> None:
    """One document, in which each of the pages starts a new sheet of paper."""
    from jinja2 import Environment, StrictUndefined

    check_suffix(path)
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    text = environment.from_string(source).render(pages=pages, software=SOFTWARE)
    write_atomically(path, text.encode(errors="backslashreplace"))


def check_suffix(path: PathLike) -> None:
    suffix = os.path.splitext(checked_path(path))[1]
    if suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"The report is a web page, so its name must end in .html, not {suffix}. "
            "A browser can print it as PDF."
        )
