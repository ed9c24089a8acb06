"""The one way in which a fit touches rows: a task on each chunk, and a merge of the results."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.inputs.tables import (
    Values,
    column_values,
    common_length,
    index_of,
    row_numbers,
    split_columns,
)
from polytame.kernels.threads import CHUNK_ROWS, map_chunks

Result = TypeVar("Result")

_MOST_COLUMNS = 2000
_HEAVIEST = 1e100


@dataclass(frozen=True)
class Chunk:
    """Some rows, all of positive weight. `offset` is the logarithm of their exposure.

    `cache` only saves work: a table may drop it between passes.
    """

    columns: Sequence[Values]
    y: Array
    weights: Array
    offset: Array
    cache: dict[Any, Array] = field(default_factory=dict)


class Table(Protocol):
    """Rows, wherever they are. Tasks and their small results can be pickled."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def named(self) -> bool:
        """Whether the names are the user's, not x0, x1, …"""

    @property
    def count(self) -> int:
        """The number of rows of positive weight."""

    def reduce(
        self, task: Callable[[Chunk], Result], merge: Callable[[Result, Result], Result]
    ) -> Result: ...


@dataclass(frozen=True)
class MemoryTable:
    """Chunks in memory, which threads share out."""

    names: tuple[str, ...]
    named: bool
    chunks: tuple[Chunk, ...]

    @property
    def count(self) -> int:
        return sum(chunk.y.size for chunk in self.chunks)

    def reduce(
        self, task: Callable[[Chunk], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        results = map_pieces(lambda index: task(self.chunks[index]), len(self.chunks))
        return functools.reduce(merge, results)


def pieces(rows: int) -> list[slice]:
    """One slice or an even number. There are few, since each yields a whole Gram matrix."""
    count = 1 if rows < 2**11 else 2 if rows < 2**17 else 8
    return [slice(k * rows // count, (k + 1) * rows // count) for k in range(count)]


def map_pieces(task: Callable[[int], Result], count: int) -> list[Result]:
    """`task` of the index of each of the `pieces`, on threads."""
    if count == 1:
        return [task(0)]
    return map_chunks(lambda part: task(part.start // CHUNK_ROWS), count * CHUNK_ROWS)


def offset_of(exposure: Any, rows: int) -> Array:
    if exposure is None:
        return np.broadcast_to(0.0, rows)
    exposure = row_numbers(
        np.full(rows, exposure) if np.isscalar(exposure) else exposure, "exposure", rows
    )
    if (bad := exposure <= 0).any():
        raise InputError(
            f"exposure must be positive, but is {exposure[bad.argmax()]:g} in row {bad.argmax()} "
            "(counting from 0). Leave that row out."
        )
    return np.asarray(np.log(exposure))


def memory_table(X: Any, y: Any, weights: Any, exposure: Any, categorical: Any) -> MemoryTable:
    """Check the user's rows, and leave out those of zero weight."""
    given, raw = split_columns(X)
    names = column_names(given, len(raw))
    coded = coded_columns(categorical, names)
    columns = [column_values(raw[k], name, k in coded or None) for k, name in enumerate(names)]
    rows = common_length(columns)
    if not rows:
        raise InputError("X has no rows.")
    y, offset = row_numbers(y, "y", rows), offset_of(exposure, rows)
    refuse_extreme_y(max(y.max(), -y.min()))
    weights = row_weights(weights, rows)
    if (unit := Weighing.of(weights).unit()) != 1:
        weights = weights / unit
    kept = weights > 0
    parts: list[Any] = pieces(int(kept.sum()))
    if not kept.all():
        parts = [np.flatnonzero(kept)[part] for part in parts]
    chunks = [
        Chunk([c[part] for c in columns], y[part], weights[part], offset[part]) for part in parts
    ]
    return MemoryTable(names, given is not None, tuple(chunks))


def column_names(given: tuple[str, ...] | None, count: int) -> tuple[str, ...]:
    if not 0 < count <= _MOST_COLUMNS:
        raise InputError(f"X needs from 1 to {_MOST_COLUMNS} columns, but has {count}.")
    return given or tuple(f"x{index}" for index in range(count))


def coded_columns(categorical: Any, names: Sequence[str]) -> set[int]:
    """The positions of the columns that the option `categorical` lists, or marks in a mask."""
    listed = [categorical] if np.isscalar(categorical) else categorical
    listed = [] if listed is None else list(listed)
    if len(listed) == len(names) and all(isinstance(item, bool | np.bool_) for item in listed):
        return {index for index, marked in enumerate(listed) if marked}
    return {index_of(item, names, "categorical") for item in listed}


def refuse_extreme_y(size: float) -> None:
    if size and not 1e-120 < size < 1e120:
        raise InputError(f"y reaches {size:g}, but 1e-120 to 1e120 is needed. Change its units.")


def row_weights(given: Any, rows: int) -> Array:
    if given is None:
        return np.broadcast_to(1.0, rows)
    weights = row_numbers(np.full(rows, given) if np.isscalar(given) else given, "weights", rows)
    if (bad := weights < 0).any():
        raise InputError(f"The weight of row {bad.argmax()} (counting from 0) is negative.")
    if (heaviest := weights.max(initial=0)) > _HEAVIEST:
        raise InputError(
            f"A weight is {heaviest:g}, but the limit is {_HEAVIEST:g}. Scale them down."
        )
    return weights


class Weighing(NamedTuple):
    """The total weight, and how many weights are positive and not whole. They add up."""

    total: float
    positive: int
    fractional: int

    @classmethod
    def of(cls, weights: Array) -> "Weighing":
        tests = weights > 0, weights != np.floor(weights)
        return cls(float(weights.sum()), *(int(np.count_nonzero(test)) for test in tests))

    def unit(self) -> float:
        """Whole numbers stand for repeated rows. Other weights get a mean of 1."""
        if not self.positive:
            raise InputError("Every weight is zero. At least one must be positive.")
        return self.total / self.positive if self.fractional else 1.0
