"""Delimited and aligned text."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import IO

import numpy as np
from numpy.typing import NDArray

from polytame.errors import InputError, Message, Option
from polytame.io.tables.cells.column import Field
from polytame.io.tables.cells.kinds import Row
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.sources.chunks import chunks_of, computed_ahead
from polytame.io.tables.sources.source import HEAD_ROWS, SCATTERED_ROWS, Portion, Source
from polytame.io.tables.sources.splitting import choose_splitter

# Below this size, splitting in Python takes less time than importing Polars.
LARGE_BYTES = 400_000
NOT_A_TABLE = Message(
    "The file is not a table in text, Excel or Parquet form. If it is compressed, unpack it. "
    "If it is text in a rare encoding, name that with ",
    Option("encoding", "NAME", quote=""),
    ".",
)
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_LINE = re.compile(rb"[^\r\n]*+(?:\r{0,3}\n|\r)|[^\r\n]++")


class TextSource(Source):
    """An open file of UTF-8 text."""

    unit = "line"

    def __init__(self, file: IO[bytes], options: ReadOptions) -> None:
        self._file, self.options = file, options
        self._size = file.seek(0, io.SEEK_END)
        self.is_large = self._size > LARGE_BYTES
        numbered = options.first_kept(enumerate(self._lines(), 1), HEAD_ROWS)
        self._top = list(_texts(line for _, line in numbered))
        if _CONTROL.search("".join(self._top), 0, 4096):
            raise InputError(NOT_A_TABLE)
        self.expected_rows = len(numbered) * self._size // max(sum(len(n[1]) for n in numbered), 1)
        self._splitter = choose_splitter(self._top, options.separator)
        self.separator = self._splitter.separator
        self._all_rows = None if self.is_large else list(self._rows(self._lines(), 1))

    def rows(self) -> Iterator[Row]:
        return iter(self._all_rows or self._rows(self._lines(), 1))

    def is_padded(self, first_line: int) -> bool:
        sign, lines = self.separator, self._top[sum(row.line < first_line for row in self.head) :]
        return any(t != t.strip() or f"{sign} " in t or f" {sign}" in t for t in lines)

    def scattered(self) -> list[Row]:
        """Rows at even steps through the file."""
        lines = []
        for place in np.linspace(0, self._size, SCATTERED_ROWS, endpoint=False)[1:]:
            self._file.seek(int(place))
            lines += _LINE.findall(b"".join(islice(self._file, 1, 2)))
        return [Row(self.head[-1].line, self._splitter.cells(line)) for line in _texts(lines)]

    def chunks(self, fields: Sequence[Field], first_line: int, width: int) -> Iterator[Portion]:
        """Have Polars convert the plain lines, and split the others here."""
        from polytame.io.tables.sources.bulk import Scanner, as_arrays

        sign, sample = self._splitter.separator, [r for r in self.head if r.line >= first_line]
        scanner = Scanner(sign, fields, sample, max(width, 1), self.is_padded(first_line))
        start = sum(map(len, islice(self._lines(), first_line - 1)))
        scans = computed_ahead(
            lambda part: (*part, scanner(part[0])), chunks_of(self._file, start, sign)
        )
        for data, is_last, scanned in scans:
            if scanned is None:
                lines = _LINE.findall(data)
                rows = list(self._rows(lines, first_line))
                chunk = Portion.unconverted(rows, range(first_line, first_line + len(lines)))
            else:
                columns, odd = as_arrays(scanned[0], fields), scanned[1]
                flagged = partial(self._flagged_rows, data, first_line)
                chunk = Portion(range(first_line, first_line + len(odd)), columns, odd, flagged)
            yield chunk._replace(share=len(data) / self._size, is_last=is_last)
            first_line = chunk.lines.stop

    def _lines(self) -> Iterator[bytes]:
        self._file.seek(0)
        return chain.from_iterable(map(_LINE.findall, self._file))

    def _rows(self, lines: Iterable[bytes], start: int) -> Iterator[Row]:
        # A skipped line is blanked so that a stray quote in it opens nothing.
        kept = (b"" if self.options.skips(k) else line for k, line in enumerate(lines, start))
        return self._splitter.rows(_texts(kept), start)

    def _flagged_rows(self, data: bytes, start: int, flags: NDArray[np.bool_]) -> list[Row]:
        indices = np.flatnonzero(flags)
        ends = np.r_[0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1]
        spans = map(slice, ends[indices].tolist(), ends[indices + 1].tolist())
        lines = _texts(data[span] for span in spans)
        return list(map(Row, (indices + start).tolist(), map(self._splitter.cells, lines)))


def _texts(lines: Iterable[bytes]) -> Iterator[str]:
    """Lines without their ends, byte-order marks, DOS's end of file, or an instrument's padding."""
    try:
        yield from (line.decode().replace("\0", "").strip("\r\n\f\ufeff\x1a") for line in lines)
    except UnicodeError:
        raise InputError(NOT_A_TABLE) from None
