"""A large text file in chunks of whole lines. It is read, not mapped, so it takes no memory."""

import io
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import IO, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK_BYTES = 1 << 23
_DOS_END = b"\x1a"
_AHEAD = 2
_MOST_LINES_IN_A_CELL = 1000


def chunks_of(file: IO[bytes], start: int, separator: str) -> Iterator[tuple[bytes, bool]]:
    """Each chunk, and whether it is the last. That one is long enough to hold any footer."""
    end = _end_of_text(file, separator)
    while True:
        file.seek(start)
        if end - start < 2 * CHUNK_BYTES:
            break
        file.seek(CHUNK_BYTES, io.SEEK_CUR)
        size = CHUNK_BYTES + len(file.readline())
        file.seek(start)
        data = file.read(size)
        if b'"' in data and data.count(b'"') % 2:
            data += _rest_of_cell(file)
        start += len(data)
        yield data, start >= end
        if start >= end:
            return
    yield file.read(end - start).removesuffix(_DOS_END).removesuffix(b"\n") + b"\n", True


def _end_of_text(file: IO[bytes], separator: str) -> int:
    """Where the last line that is not blank ends: a spreadsheet may add a million blank ones."""
    blanks, end = b" \t\r\n\0" + _DOS_END + separator.encode(), file.seek(0, io.SEEK_END)
    while end:
        start = file.seek(max(end - (1 << 16), 0))
        if filled := len(file.read(end - start).rstrip(blanks)):
            return file.seek(start + filled) + len(file.readline())
        end = start
    return 0


def _rest_of_cell(file: IO[bytes]) -> bytes:
    """The lines up to a closing quote, or none if the open one was an inch sign."""
    lines = []
    for line in islice(file, _MOST_LINES_IN_A_CELL):
        lines.append(line)
        if line.count(b'"') % 2:
            return b"".join(lines)
    return b""


def computed_ahead(task: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, with the next few results under way on other threads."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(_AHEAD) as pool:
        for item in items:
            waiting.append(pool.submit(task, item))
            if len(waiting) > _AHEAD:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
