"""Delimited and aligned text."""

import mmap
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError
from polytame.io.tables.cells import Row
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.source import HEAD_ROWS, Bulk, Field, Source
from polytame.io.tables.splitting import choose_splitter

# Below this size, splitting in Python takes less time than importing Polars.
LARGE_BYTES = 400_000
_BLOCK_BYTES = 1 << 18
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_DOS_END = b"\x1a"
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_LINE_END = re.compile(r"(?<!\r)\r++\n|\r")


def decode(data: bytes, encoding: str | None) -> str:
    """Turn bytes into text."""
    import chardet

    found = (
        encoding
        or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)["encoding"]
    )
    try:
        text = data.decode(found) if found else None
    except LookupError:
        raise InputError(f'There is no encoding {found!r}. Try encoding="cp1251".') from None
    except UnicodeError:
        text = None
    if text is None or _CONTROL.search(text, 0, 4096):
        raise InputError(
            "The file is not a table in text, Excel or Parquet form. If it is compressed, unpack "
            "it. If it is text in a rare encoding, name that with encoding=NAME."
        )
    return text


class TextSource(Source):
    """A text file's content and, if it is a regular file, its path."""

    unit = "line"

    def __init__(self, data: bytes | mmap.mmap, path: Path | None, options: ReadOptions) -> None:
        self._data, self._path, self._options = data, path, options
        self._encoding = options.encoding
        if len(data) > LARGE_BYTES and b"\0" in data[:_BLOCK_BYTES]:
            # Polars splits at single bytes, so it cannot work on UTF-16.
            self._data = decode(data[:], options.encoding).encode()
            self._path, self._encoding = None, "utf-8"
        self.is_large = len(data) > LARGE_BYTES
        self._lines = self._decode_lines(self._data[: self._head_end()])
        head = self._lines[:HEAD_ROWS]
        kept = [line for number, line in enumerate(head, 1) if not options.skips(number)]
        self._splitter = choose_splitter(kept, options.separator)
        self.separator = self._splitter.separator
        self.usual_mark = None if self.separator == ";" else "."
        self.head = list(islice(self._rows(self._lines, cut=self.is_large), HEAD_ROWS))

    def rows(self) -> Iterator[Row]:
        """Every row, from the top."""
        return self._rows(self._decode_lines(self._data[:]) if self.is_large else self._lines)

    def bulk(self, fields: Sequence[Field], first_line: int, width: int) -> Bulk | None:
        """Have Polars convert the plain lines, and split the others here."""
        from polytame.io.tables.bulk import scan_text

        content = self._path or self._data[:]
        sample = [row for row in self.head if row.line >= first_line]
        padded = any(
            line != line.strip() or f"{self.separator} " in line or f" {self.separator}" in line
            for line in self._lines[first_line - 1 : HEAD_ROWS]
        )
        scanned = scan_text(content, self._splitter.separator, fields, sample, width, padded)
        if scanned is None:
            return None
        columns, odd = scanned
        numbers = np.flatnonzero(odd) + first_line
        raw, line_count = self._fetch(numbers)
        if line_count != first_line - 1 + len(odd):
            return None  # a quoted cell runs over several lines
        lines = self._decode_lines(b"".join(line + b"\n" for line in raw))
        if len(lines) != len(numbers):
            return None  # some lines end in a lone carriage return
        rows = map(Row, numbers.tolist(), map(self._splitter.cells, lines))
        return Bulk(columns, list(rows))

    def _rows(self, lines: list[str], cut: bool = False) -> Iterator[Row]:
        # A skipped line is blanked so that a stray quote in it opens nothing.
        skips = self._options.skips
        kept = ("" if skips(number) else line for number, line in enumerate(lines, 1))
        try:
            yield from self._splitter.rows(kept)
        except InputError:
            if not cut:  # the head of a large file may end inside a quoted cell
                raise

    def _head_end(self) -> int:
        end = 0
        for _ in range(HEAD_ROWS if self.is_large else 0):
            end = self._data.find(b"\n", end) + 1
            if not end:
                break
        return end or len(self._data)

    def _decode_lines(self, data: bytes) -> list[str]:
        text = decode(data.removesuffix(_DOS_END), self._encoding).lstrip("\ufeff")
        if "\r" in text:
            text = _LINE_END.sub("\n", text)
        return text.removesuffix("\n").split("\n")

    def _fetch(self, numbers: NDArray[np.intp]) -> tuple[list[bytes], int]:
        """The lines with these rising numbers, and the count of all lines."""
        data, found = self._data, []
        codes, start, seen = np.frombuffer(data, np.uint8), 0, 0
        while start < len(data):
            end = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
            count = int(np.count_nonzero(codes[start : end - 1] == ord("\n"))) + 1
            low, high = np.searchsorted(numbers, (seen + 1, seen + count + 1))
            if low < high:
                lines = data[start:end].split(b"\n")
                found += [lines[index] for index in (numbers[low:high] - seen - 1).tolist()]
            start, seen = end, seen + count
        return found, seen
