"""A path or standard input, opened as the right kind of source whatever its extension."""

import io
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from polytame.errors import InputError
from polytame.io.tables import text
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.source import Source

_WORKBOOK_SIGNS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TOP_BYTES = 1 << 18
_COPY_IN_MEMORY = 1 << 26


@contextmanager
def open_source(name: str | Path, options: ReadOptions) -> Iterator[Source]:
    """Open a file, or standard input for ``"-"``."""
    with ExitStack() as stack:
        file, path = _opened(name, stack)
        size = file.seek(0, io.SEEK_END)
        if not size:
            raise InputError(f"{'Standard input' if name == '-' else repr(str(name))} is empty.")
        file.seek(max(size - 4, 0))
        end = file.read(4)
        file.seek(0)
        top = file.read(_TOP_BYTES)
        file.seek(0)
        if top[:4] in _WORKBOOK_SIGNS:
            from polytame.io.tables.workbook import WorkbookSource

            yield WorkbookSource(file.read(), options.sheet)
        elif options.sheet:
            raise InputError(
                "The file is not a workbook, so it has no sheets. Leave out sheet=NAME."
            )
        elif top[:5] == b"PAR1\x15" or top[:4] == end == b"PAR1":
            from polytame.io.tables.parquet import ParquetSource

            yield ParquetSource(path or file.read())
        elif size > text.LARGE_BYTES and (b"\0" in top or b"\n" not in top):
            # Polars splits at line feeds of one byte, which UTF-16 and old Mac files lack.
            copy = _recoded(file, top, options.encoding, stack)
            yield text.TextSource(copy, replace(options, encoding="utf-8"))
        else:
            yield text.TextSource(file, options)


def _opened(name: str | Path, stack: ExitStack) -> tuple[IO[bytes], Path | None]:
    """A file that can be read again, so a copy of a pipe, and its path if it has one."""
    if name == "-":
        stream = sys.stdin.buffer if sys.stdin else io.BytesIO()
    elif (path := Path(name)).is_dir():
        raise InputError(f"{str(name)!r} is a folder. Name a file in it.")
    else:
        try:
            stream = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InputError(f"Cannot read {str(name)!r}: {error.strerror}.") from None
        if path.is_file():
            return stream, path.absolute()
    copy = _scratch(stack)
    shutil.copyfileobj(stream, copy)
    return copy, None


def _recoded(file: IO[bytes], top: bytes, encoding: str | None, stack: ExitStack) -> IO[bytes]:
    encoding = encoding or text.encoding_of(top)
    copy = _scratch(stack)
    try:
        lines = stack.enter_context(io.TextIOWrapper(file, encoding or "utf-8"))
        while part := lines.read(_TOP_BYTES):
            copy.write(part.encode())
    except (UnicodeError, LookupError):
        raise InputError(text.NOT_A_TABLE) from None
    return copy


def _scratch(stack: ExitStack) -> IO[bytes]:
    return stack.enter_context(SpooledTemporaryFile(_COPY_IN_MEMORY))
