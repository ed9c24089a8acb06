"""Batches kept in a temporary file, so that a stream which is read once can serve many passes."""

import contextlib
import operator
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any

import numpy as np

from polytame.errors import Option, PolytameError
from polytame.progress import progress
from polytame.rows.rows import Batches

_BYTES_IN_MEMORY = 2**22
_JOINED_ROWS = 2**15  # a pass costs as much for each batch as for thousands of rows
_JOINED_BATCHES = 2**10
_SMALL_BATCH = 2**12  # rows

Batch = tuple[np.ndarray, ...]


class Spool:
    """Values to add, and then to read in order as often as needed."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def add(self, value: Any) -> None:
        try:
            pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise PolytameError(
                f"Cannot keep the rows in a temporary file in {tempfile.gettempdir()!r}: "
                f"{error.strerror or error}. Make room there, name another folder in TMPDIR, or "
                "fit without the file, with ",
                Option("noise", "even"),
                " and ",
                Option("pieces", 1),
                ".",
            ) from error
        self._count += 1

    def __iter__(self) -> Iterator[Any]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


@contextlib.contextmanager
def new_spool() -> Iterator[Spool]:
    """It moves to a file once it is large. That has no name, and is gone when this ends."""
    file = tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY)  # noqa: SIM115
    try:
        yield Spool(file)
    finally:
        with contextlib.suppress(OSError):  # closing tries again what a full disk has refused
            file.close()


def is_worth_spooling(batches: Any) -> bool:
    """A list can serve many passes as it is, unless its batches are small."""
    if not isinstance(batches, list | tuple):
        return True
    columns = (batch[0] for batch in batches if isinstance(batch, tuple | list) and batch)
    return sum(map(operator.length_hint, columns)) < _SMALL_BATCH * len(batches)


@contextlib.contextmanager
def spooled(batches: Batches, checked: Callable[[Any], Batch]) -> Iterator[Batches]:
    """The same rows in the same order, as the columns that `checked` makes of each batch."""
    with new_spool() as spool:
        with progress("Reading rows", None) as advance:
            for batch in _with_small_ones_joined(batches.map(checked)):
                spool.add(batch)
                advance(batch[0].size)
        yield Batches(spool)


def _with_small_ones_joined(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Only batches of the same types are joined, so that no value is rounded."""
    waiting: list[Batch] = []
    size = 0
    for batch in batches:
        is_full = size + batch[0].size > _JOINED_ROWS or len(waiting) == _JOINED_BATCHES
        if waiting and (is_full or _types(batch) != _types(waiting[0])):
            yield _joined(waiting)
            waiting, size = [], 0
        if batch[0].size >= _JOINED_ROWS:
            yield batch
        else:
            waiting.append(tuple(column.copy() for column in batch))  # its arrays may be reused
            size += batch[0].size
    if waiting:
        yield _joined(waiting)


def _types(batch: Batch) -> list[np.dtype]:
    return [column.dtype for column in batch]


def _joined(batches: list[Batch]) -> Batch:
    is_masked = any(np.ma.is_masked(column) for batch in batches for column in batch)
    join: Any = np.ma.concatenate if is_masked else np.concatenate
    return tuple(map(join, zip(*batches, strict=True)))
