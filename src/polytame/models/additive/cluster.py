"""The rows of a fit in Dask partitions. Workers run each task, and merge the results in a tree."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from polytame.errors import InputError
from polytame.inputs.tables import Labels, Values, column_values, row_numbers, split_columns
from polytame.models.additive.partitions import partitions_of, without_rows
from polytame.models.additive.passes import added
from polytame.models.additive.table import (
    Chunk,
    Result,
    Weighing,
    coded_columns,
    column_names,
    offset_of,
    refuse_extreme_y,
    row_weights,
)
from polytame.summary.cluster import reduce_partitions

_KINDS = {"M": "dates", "m": "durations"}
_TYPES = {"dates": "M8[s]", "durations": "m8[s]"}


class _Survey(NamedTuple):
    """What one partition cannot know alone. `kinds` holds what each column's values are."""

    kinds: tuple[frozenset[str], ...]
    weighing: Weighing
    largest_y: float


@dataclass(frozen=True)
class _Reading:
    """How a partition becomes a chunk. A column's kind is None where its values are to tell."""

    names: tuple[str, ...]
    kinds: tuple[str | None, ...]
    unit_weight: float = 1.0

    def chunk(self, index: int, partition: Any) -> Chunk:
        X, given = partition
        rows = len(X)
        try:
            columns = list(map(_values, split_columns(X)[1], self.names, self.kinds))
            y, offset = row_numbers(given["y"], "y", rows), offset_of(given["exposure"], rows)
            weights = row_weights(given["weights"], rows)
        except InputError as error:
            raise InputError(f"In partition {index} (counting from 0): {error}") from None
        kept = slice(None) if weights.all() else weights > 0
        weights = weights[kept] / self.unit_weight
        return Chunk([column[kept] for column in columns], y[kept], weights, offset[kept])


@dataclass(frozen=True)
class ClusterTable:
    """Each pass computes the partitions again, unless the user has persisted them."""

    names: tuple[str, ...]
    named: bool
    count: int
    partitions: Sequence[Any]
    reading: _Reading

    def reduce(
        self, task: Callable[[Chunk], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        # Tasks are plain functions, which travel by name, and so use the workers' own kernels.
        counted = functools.partial(_merged, merge)
        found = reduce_partitions(self.partitions, _run, counted, self.reading, task)
        if found is None or found[0] != self.count:
            raise InputError("The partitions changed between passes. Persist the data first.")
        return cast(Result, found[1])


def cluster_table(X: Any, y: Any, weights: Any, exposure: Any, categorical: Any) -> ClusterTable:
    """Check the rows on the workers, as `memory_table` does in memory."""
    given, raw = split_columns(without_rows(X))
    names = column_names(given, len(raw))
    coded = coded_columns(categorical, names)
    reading = _Reading(names, tuple("text" if k in coded else None for k in range(len(names))))
    partitions = partitions_of(X, y=y, weights=weights, exposure=exposure)
    survey = reduce_partitions(partitions, _surveyed, _merged_surveys, reading)
    if survey is None:
        raise InputError("X has no rows.")
    refuse_extreme_y(survey.largest_y)
    for name, kinds in zip(names, survey.kinds, strict=True):
        if len(kinds) > 1:
            raise InputError(
                f"Column {name!r} holds {' in some partitions and '.join(sorted(kinds))} in "
                "others. Give it one type, or list it in `categorical`."
            )
    reading = replace(
        reading,
        kinds=tuple(min(kinds, default="numbers") for kinds in survey.kinds),
        unit_weight=survey.weighing.unit(),
    )
    return ClusterTable(names, given is not None, survey.weighing.positive, partitions, reading)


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
    return frozenset([] if kind == "numbers" and (values != values).all() else [kind])


def _surveyed(index: int, partition: Any, reading: _Reading) -> _Survey | None:
    if not len(partition[0]):
        return None
    chunk = reading.chunk(index, partition)
    kinds, largest = tuple(map(_kinds_in, chunk.columns)), np.abs(chunk.y).max(initial=0)
    return _Survey(kinds, Weighing.of(chunk.weights), float(largest))


def _merged_surveys(surveys: Sequence[_Survey]) -> _Survey:
    kinds, weighings, largest = zip(*surveys, strict=True)
    united = tuple(frozenset[str]().union(*column) for column in zip(*kinds, strict=True))
    return _Survey(united, functools.reduce(added, weighings), max(largest))


def _run(
    index: int, partition: Any, reading: _Reading, task: Callable[[Chunk], Result]
) -> tuple[int, Result] | None:
    chunk = reading.chunk(index, partition)
    return (chunk.y.size, task(chunk)) if chunk.y.size else None


def _merged(
    merge: Callable[[Result, Result], Result], found: Sequence[tuple[int, Result]]
) -> tuple[int, Result]:
    counts, results = zip(*found, strict=True)
    return sum(counts), functools.reduce(merge, results)
