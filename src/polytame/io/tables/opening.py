"""A path or standard input, opened as the right kind of source whatever its extension."""

import mmap
import sys
from pathlib import Path

from polytame.errors import InputError
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.source import Source
from polytame.io.tables.text import LARGE_BYTES, TextSource

_WORKBOOK_SIGNS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def open_source(file: str | Path, options: ReadOptions) -> Source:
    """Open a file, or standard input for ``"-"``."""
    data, path = _content(file)
    if not data:
        raise InputError(f"{'Standard input' if file == '-' else repr(str(file))} is empty.")
    if data[:4] in _WORKBOOK_SIGNS:
        from polytame.io.tables.workbook import WorkbookSource

        return WorkbookSource(data[:], options.sheet)
    if options.sheet:
        raise InputError("The file is not a workbook, so it has no sheets. Leave out sheet=NAME.")
    if data[:5] == b"PAR1\x15" or data[:4] == data[-4:] == b"PAR1":
        from polytame.io.tables.parquet import ParquetSource

        return ParquetSource(path or data[:])
    return TextSource(data, path, options)


def _content(file: str | Path) -> tuple[bytes | mmap.mmap, Path | None]:
    """The bytes and, for a large regular file, the path by which Polars can map them too."""
    if file == "-":
        return sys.stdin.buffer.read() if sys.stdin else b"", None
    path = Path(file)
    if path.is_dir():
        raise InputError(f"{str(file)!r} is a folder. Name a file in it.")
    try:
        with path.open("rb") as stream:
            if path.is_file() and path.stat().st_size > LARGE_BYTES:
                return mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ), path.absolute()
            return stream.read(), None
    except OSError as error:
        raise InputError(f"Cannot read {str(file)!r}: {error.strerror}.") from None
