"""A written page, read back as a browser would."""

import base64
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree


class ReadPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.tables, self.pictures = set(), "", [], []
        self._in_cell = False
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            assert name != "href" and not name.startswith("on")
            if name == "src":
                data = value.removeprefix("data:image/svg+xml;base64,")
                self.pictures.append(ElementTree.fromstring(base64.b64decode(data, validate=True)))
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell = False

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.tables[-1][-1][-1] += data

    def table(self, title):
        """The columns of the first table that has this one."""
        rows = next(rows for rows in self.tables if title in rows[0])
        return {column[0]: list(column[1:]) for column in zip(*rows, strict=True)}
