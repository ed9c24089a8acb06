"""Delimited and aligned text."""

import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import IO

import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError
from polytame.io.tables.cells import Row
from polytame.io.tables.chunks import DOS_END, chunks_of, computed_ahead
from polytame.io.tables.convert import LABELS
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.source import HEAD_ROWS, SCATTERED_ROWS, Block, Field, Source
from polytame.io.tables.splitting import choose_splitter

# Below this size, splitting in Python takes less time than importing Polars.
LARGE_BYTES = 400_000
NOT_A_TABLE = (
    "The file is not a table in text, Excel or Parquet form. If it is compressed, unpack it. "
    "If it is text in a rare encoding, name that with encoding=NAME."
)
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_ENDED_LINE = re.compile(rb"[^\r\n]*+(?:\r*+\n|\r)")
_LINE_END = re.compile(r"(?<!\r)\r++\n|\r")


def encoding_of(data: bytes) -> str | None:
    """The likeliest of the usual encodings."""
    import chardet

    return chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]


def decode(data: bytes, encoding: str | None) -> str:
    """Turn bytes into text."""
    found = encoding or encoding_of(data)
    try:
        text = data.decode(found) if found else None
    except LookupError:
        raise InputError(f'There is no encoding {found!r}. Try encoding="cp1251".') from None
    except UnicodeError:
        text = None
    if text is None or _CONTROL.search(text, 0, 4096):
        raise InputError(NOT_A_TABLE)
    return text


class TextSource(Source):
    """An open text file. A large one must end its lines with the byte for a line feed."""

    unit = "line"

    def __init__(self, file: IO[bytes], options: ReadOptions) -> None:
        self._file, self._options = file, options
        self._size = file.seek(0, io.SEEK_END)
        self.is_large = self._size > LARGE_BYTES
        file.seek(0)
        self._top = b"".join(islice(file, HEAD_ROWS)) if self.is_large else file.read()
        self._lines = self._decode_lines(self._top)
        self.expected_rows = len(self._lines) * self._size // len(self._top)
        head = self._lines[:HEAD_ROWS]
        kept = [line for number, line in enumerate(head, 1) if not options.skips(number)]
        self._splitter = choose_splitter(kept, options.separator)
        self.separator = self._splitter.separator
        self.usual_mark = None if self.separator == ";" else "."
        self.head = list(islice(self._rows(self._lines, 1, cut=self.is_large), HEAD_ROWS))

    def rows(self) -> Iterator[Row]:
        """Every row, from the top."""
        self._file.seek(0)
        return self._rows(self._decode_lines(self._file.read()) if self.is_large else self._lines)

    def scattered(self) -> list[Row]:
        """Rows at even steps through a large file."""
        if not self.is_large:
            return []
        lines = []
        for place in np.linspace(len(self._top), self._size, SCATTERED_ROWS, endpoint=False):
            self._file.seek(int(place))
            lines += list(islice(self._file, 2))[1:]
        return [Row(0, self._splitter.cells(line)) for line in self._decode_lines(b"".join(lines))]

    def blocks(self, fields: Sequence[Field], first_line: int, width: int) -> Iterator[Block]:
        """Have Polars convert the plain lines, and split the others here."""
        from polytame.io.tables.bulk import Scanned, Scanner

        sign, sample = self._splitter.separator, [r for r in self.head if r.line >= first_line]
        padded = any(
            line != line.strip() or f"{sign} " in line or f" {sign}" in line
            for line in self._lines[first_line - 1 : HEAD_ROWS]
        )
        scanner = Scanner.of(sign, fields, sample, width, padded)
        labelled = any(field.notation == LABELS for field in fields)

        def scan(chunk: tuple[bytes, bool]) -> tuple[bytes, bool, Scanned | None]:
            data = chunk[0]
            if labelled and not data.isascii():
                data = decode(data, self._options.encoding).encode()
            return *chunk, scanner(data) if fields else None

        above = islice(_ENDED_LINE.finditer(self._top), first_line - 1)
        start = max((match.end() for match in above), default=0)
        for data, is_last, scanned in computed_ahead(scan, chunks_of(self._file, start, sign)):
            if scanned is None:
                texts = self._decode_lines(data)
                columns, odd = None, np.ones(len(texts), bool)
                rows = partial(self._all_rows, texts, first_line)
            else:
                (columns, odd), rows = scanned, partial(self._flagged_rows, data, first_line)
            lines = range(first_line, first_line := first_line + len(odd))
            yield Block(lines, columns, odd, rows, len(data) / self._size, is_last)

    def _all_rows(self, lines: list[str], start: int, flags: NDArray[np.bool_]) -> list[Row]:
        return [row for row in self._rows(lines, start) if flags[row.line - start]]

    def _flagged_rows(self, data: bytes, start: int, flags: NDArray[np.bool_]) -> list[Row]:
        indices = np.flatnonzero(flags)
        ends = np.r_[0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1]
        spans = map(slice, ends[indices].tolist(), ends[indices + 1].tolist())
        lines = self._decode_lines(b"".join(data[span] for span in spans))
        return list(map(Row, (indices + start).tolist(), map(self._splitter.cells, lines)))

    def _rows(self, lines: list[str], start: int = 1, cut: bool = False) -> Iterator[Row]:
        # A skipped line is blanked so that a stray quote in it opens nothing.
        skips = self._options.skips
        kept = ("" if skips(number) else line for number, line in enumerate(lines, start))
        try:
            yield from self._splitter.rows(kept, start)
        except InputError:
            if not cut:  # the head of a large file may end inside a quoted cell
                raise

    def _decode_lines(self, data: bytes) -> list[str]:
        text = decode(data.removesuffix(DOS_END), self._options.encoding).lstrip("\ufeff")
        if "\r" in text:
            text = _LINE_END.sub("\n", text)
        return text.removesuffix("\n").split("\n")
