"""A path or standard input, opened as the right kind of source whatever its extension."""

import io
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO

from polytame.errors import InputError, Option
from polytame.io.tables.request import ReadOptions
from polytame.io.tables.sources.source import Source
from polytame.io.tables.sources.text import NOT_A_TABLE, TextSource

_WORKBOOK_SIGNS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_PADDING = re.compile(rb"(?<=[ -~]{4})\0++|\0{4,}")  # NULs that are no part of a wide character
_BUFFER_BYTES = 1 << 18
_COPY_IN_MEMORY = 1 << 26


@contextmanager
def open_source(name: str | Path, options: ReadOptions) -> Iterator[Source]:
    """Open a file, or standard input for ``"-"``."""
    with ExitStack() as stack:
        file, path = _opened(name, stack)
        if not (size := file.seek(0, io.SEEK_END)):
            raise InputError(f"{'Standard input' if name == '-' else repr(str(name))} is empty.")
        file.seek(max(size - 4, 0))
        end = file.read(4)
        file.seek(0)
        top = file.read(_BUFFER_BYTES)
        file.seek(0)
        if top[:4] in _WORKBOOK_SIGNS:
            from polytame.io.tables.sources.workbook import WorkbookSource

            yield WorkbookSource(file.read(), options)
        elif options.sheet:
            raise InputError(
                "The file is no workbook, so it has no sheets. Leave out ",
                Option("sheet", "NAME", quote=""),
                ".",
            )
        elif top[:5] == b"PAR1\x15" or top[:4] == end == b"PAR1":
            from polytame.io.tables.sources.parquet import ParquetSource

            yield ParquetSource(path or file.read(), options)
        else:
            yield TextSource(_as_utf8(file, top, options.encoding, stack), options)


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


def _scratch(stack: ExitStack) -> IO[bytes]:
    return stack.enter_context(SpooledTemporaryFile(_COPY_IN_MEMORY))


def _as_utf8(file: IO[bytes], top: bytes, encoding: str | None, stack: ExitStack) -> IO[bytes]:
    """The text in UTF-8 with line feeds, as Polars needs it: the file itself, or a copy."""
    encoding = encoding or _encoding_of(file, top)
    if encoding in ("utf-8", "utf-8-sig") and b"\n" in top:
        return file
    file.seek(0)
    copy = _scratch(stack)
    try:
        text = io.TextIOWrapper(file, encoding, newline="" if b"\n" in top else None)
        stack.enter_context(text)
        while part := text.read(_BUFFER_BYTES):
            copy.write(part.encode())
    except LookupError:
        raise InputError(
            f"There is no encoding {encoding!r}. Try ", Option("encoding", "cp1251"), "."
        ) from None
    except UnicodeError:
        raise InputError(NOT_A_TABLE) from None
    return copy


def _encoding_of(file: IO[bytes], data: bytes) -> str:
    """One encoding for the whole file. Plain ASCII at its start says nothing, so is passed over."""
    while b"\0" not in data[:4096] and data.isascii():
        if not (data := file.read(_BUFFER_BYTES)):
            return "utf-8"
    import chardet

    data = _PADDING.sub(b"", data + file.readline(_BUFFER_BYTES))
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
    return (found["encoding"] or "utf-8").lower()
