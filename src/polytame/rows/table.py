"""The door for tables: many columns of numbers, times or labels, in memory or on Dask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError, Option, RowIndex
from polytame.inputs.orders import Order, common_order
from polytame.inputs.tables import (
    Labels,
    Values,
    column_values,
    common_length,
    index_of,
    row_numbers,
    split_columns,
)
from polytame.kernels.threads import equal_slices
from polytame.polynomial.checks import checked_number
from polytame.rows.chunk import Chunk
from polytame.rows.cluster import Partitions, is_dask, is_frame
from polytame.rows.lazy import without_rows
from polytame.rows.rows import MemoryRows, PartedRows, Rows

_MOST_COLUMNS = 2000
_HEAVIEST = 1e100
_MANY_LEVELS = 4096  # whose sums outgrow the processor's cache
_KINDS = {"M": "dates", "m": "durations"}
_TYPES = {"dates": "M8[s]", "durations": "m8[s]"}


class TableRows(NamedTuple):
    names: tuple[str, ...]
    named: bool  # whether the names are the user's, not x0, x1, …
    chunks: Rows
    total_weight: float  # as the user gave it
    orders: tuple[Order, ...]  # of each column's levels, or empty
    is_weighted: bool


def table_rows(X: Any, y: Any, weights: Any, exposure: Any, categorical: Any) -> TableRows:
    """Check the user's rows, and leave out those of zero weight.

    Whole weights may stand for repeated rows, and are kept. Others get a mean of 1.
    """
    given, raw = split_columns(without_rows(X) if is_dask(X) else X)
    names = _column_names(given, len(raw))
    coded = coded_columns(categorical, names)
    reader = _TableReader(names, tuple("text" if k in coded else None for k in range(len(names))))
    if is_dask(X):
        partitions = Partitions.of(X=X, y=y, weights=weights, exposure=exposure)
        survey = partitions.reduce(reader.survey, _Survey.merged)
    else:
        survey = _Survey.of(whole := reader.checked(raw, y, weights, exposure))
    reader = reader.settled(survey)
    assert survey is not None
    rows = (
        PartedRows(partitions, reader.open, survey.positive)
        if is_dask(X)
        else reader.weighed(whole)
    )
    named, is_weighted = given is not None, weights is not None
    return TableRows(names, named, rows, survey.weight, reader.orders, is_weighted)


def find_column(X: Any, key: Any, option: Option) -> tuple[int, str, Any]:
    """The position, the name and the values of the column that an option gives."""
    given, raw = split_columns(without_rows(X) if is_dask(X) else X)
    names = _column_names(given, len(raw))
    index = index_of(key, names, option)
    if not is_dask(X):
        return index, names[index], raw[index]
    return index, names[index], X.iloc[:, index] if is_frame(X) else X[:, index]


def pieces(rows: int) -> list[slice]:
    """One slice or an even number. There are few, since each yields a whole Gram matrix."""
    return equal_slices(rows, 1 if rows < 2**11 else 2 if rows < 2**17 else 8)


class _Survey(NamedTuple):
    """What one partition cannot know alone. `kinds` holds what each column's values are."""

    kinds: tuple[frozenset[str], ...]
    orders: tuple[frozenset[Order], ...]
    largest_y: float
    weight: float
    positive: int  # weights
    fractional: int

    @classmethod
    def of(cls, chunk: Chunk) -> "_Survey | None":
        y, weights = chunk.y, chunk.weights
        if not y.size:
            return None
        counts = (int(np.count_nonzero(test)) for test in (weights, weights != np.floor(weights)))
        kinds, largest = tuple(map(_kinds_in, chunk.columns)), max(y.max(), -y.min())
        orders = tuple(frozenset([getattr(values, "order", ())]) for values in chunk.columns)
        return cls(kinds, orders, largest, float(weights.sum()), *counts)

    @classmethod
    def merged(cls, surveys: Sequence["_Survey"]) -> "_Survey":
        kinds, orders, largest, *sums = zip(*surveys, strict=True)
        return cls(_united(kinds), _united(orders), max(largest), *map(sum, sums))


def _united(parts: Sequence[Sequence[frozenset[Any]]]) -> tuple[frozenset[Any], ...]:
    return tuple(frozenset().union(*column) for column in zip(*parts, strict=True))


@dataclass(frozen=True)
class _TableReader:
    """How a table or partition becomes chunks. A kind is None where the values are to tell."""

    names: tuple[str, ...]
    kinds: tuple[str | None, ...]
    unit_weight: float = 1.0
    orders: tuple[Order, ...] = ()

    def checked(self, raw: list[Any], y: Any, weights: Any, exposure: Any) -> Chunk:
        columns = list(map(_values, raw, self.names, self.kinds))
        rows = common_length(columns)
        y, offset = row_numbers(y, "y", rows), offset_of(exposure, rows)
        return Chunk(columns, y, row_weights(weights, rows), offset)

    def weighed(self, whole: Chunk) -> Rows:
        if not whole.weights.all():
            whole = whole.taking(whole.weights > 0)
        if self.unit_weight != 1:
            whole = whole._replace(weights=whole.weights / self.unit_weight)
        whole = _grouped(whole)
        return MemoryRows([whole.taking(part)._replace(cache={}) for part in pieces(whole.y.size)])

    def survey(self, partition: tuple[Any, ...]) -> _Survey | None:
        X, *others = partition
        return _Survey.of(self.checked(split_columns(X)[1], *others)) if len(X) else None

    def open(self, partition: tuple[Any, ...]) -> Rows:
        X, *others = partition
        return self.weighed(self.checked(split_columns(X)[1], *others))

    def settled(self, survey: _Survey | None) -> "_TableReader":
        """The reader that gives every partition the kinds and the unit of weight of the whole."""
        if survey is None:
            raise InputError("X has no rows.")
        if survey.largest_y and not 1e-120 < survey.largest_y < 1e120:
            raise InputError(
                f"y reaches {survey.largest_y:g}, but 1e-120 to 1e120 is needed. Change its units."
            )
        if not survey.positive:
            raise InputError("Every weight is zero. At least one must be positive.")
        for name, kinds in zip(self.names, survey.kinds, strict=True):
            if len(kinds) > 1:
                raise InputError(
                    f"Column {name!r} holds {' in some partitions and '.join(sorted(kinds))} in "
                    "others. Give it one type, or list it in `categorical`."
                )
        return replace(
            self,
            kinds=tuple(min(kinds, default="numbers") for kinds in survey.kinds),
            orders=tuple(map(common_order, survey.orders)),
            unit_weight=survey.weight / survey.positive if survey.fractional else 1.0,
        )


def _grouped(rows: Chunk) -> Chunk:
    """With each of many levels in one run of rows, so that it is summed once and in one piece."""
    labels = [values for values in rows.columns if isinstance(values, Labels)]
    largest = max(labels, key=lambda values: len(values.levels), default=None)
    if largest is None or len(largest.levels) < _MANY_LEVELS:
        return rows
    return rows.taking(np.argsort(largest.codes, kind="stable"))


def _values(given: Any, name: str, kind: str | None) -> Values:
    values = column_values(given, name, None if kind is None else kind == "text")
    if kind in _TYPES and _kinds_in(values) != {kind}:  # all are missing
        return np.full(len(values), None, _TYPES[kind])
    return values


def _kinds_in(values: Values) -> frozenset[str]:
    if isinstance(values, Labels):
        return frozenset(["text"])
    kind = _KINDS.get(values.dtype.kind, "numbers")
    # A partition in which every value is missing comes as NaN, whatever the others hold.
    is_blank = kind == "numbers" and all((part != part).all() for part in (values[:1], values))
    return frozenset([] if is_blank else [kind])


def offset_of(exposure: Any, rows: int) -> Array:
    if exposure is None:
        return np.broadcast_to(0.0, rows)
    if np.isscalar(exposure):
        if (number := checked_number(exposure, "exposure")) <= 0:
            raise InputError(Option("exposure"), f" must be positive, not {number:g}.")
        exposure = np.full(rows, number)
    exposure = row_numbers(exposure, "exposure", rows)
    if (bad := exposure <= 0).any():
        raise InputError(
            f"exposure must be positive, but is {exposure[bad.argmax()]:g} in ",
            RowIndex(bad.argmax()),
            ". Leave that row out.",
        )
    return np.asarray(np.log(exposure))


def _column_names(given: tuple[str, ...] | None, count: int) -> tuple[str, ...]:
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


def row_weights(given: Any, rows: int) -> Array:
    if given is None:
        return np.broadcast_to(1.0, rows)
    weights = row_numbers(np.full(rows, given) if np.isscalar(given) else given, "weights", rows)
    if (bad := weights < 0).any():
        raise InputError("The weight of ", RowIndex(bad.argmax()), " is negative.")
    if (heaviest := weights.max(initial=0)) > _HEAVIEST:
        raise InputError(
            f"A weight is {heaviest:g}, but the limit is {_HEAVIEST:g}. Scale them down."
        )
    return weights
