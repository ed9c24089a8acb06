"""One self-contained HTML page. The template escapes every text, and pictures are inert images."""

import base64
import os
from dataclasses import dataclass
from importlib import resources
from typing import NamedTuple

from polytame.errors import InputError
from polytame.io.atomic import PathLike, checked_path, write_atomically
from polytame.io.reports.layout import Cells

Facts = list[tuple[str, str]]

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
    software: str
    sections: list[PageSection]
    appendix: PageSection  # which follows the signatures

    def as_html(self) -> str:
        from jinja2 import Environment, StrictUndefined

        source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
        environment = Environment(
            autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        return environment.from_string(source).render(page=self)

    def write(self, path: PathLike) -> None:
        check_suffix(path)
        write_atomically(path, self.as_html().encode(errors="backslashreplace"))


def check_suffix(path: PathLike) -> None:
    suffix = os.path.splitext(checked_path(path))[1]
    if suffix.lower() not in ("", ".html", ".htm"):
        raise InputError(
            f"The report is a web page, so its name must end in .html, not {suffix}. "
            "A browser can print it as PDF."
        )
