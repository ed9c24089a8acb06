"""Rows in the partitions of Dask collections. Workers summarise them, and merge in a tree."""

import importlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.inputs.columns import as_column
from polytame.kernels.survey import Scaling
from polytame.kernels.threads import threads
from polytame.summary.parts import Outline, Reading, in_units_of, merge_outlines
from polytame.summary.rows import Rows, Sample
from polytame.summary.source import Result, Source

_BRANCHES = 8
_FEWEST_IN_A_GROUP, _MOST_GROUPS = 4, 2000


def is_dask(values: Any) -> bool:
    # pint's quantities have the method whatever they hold, and are refused elsewhere.
    return hasattr(type(values), "__dask_graph__") and not hasattr(type(values), "magnitude")


def reduce_partitions(
    partitions: Sequence[Any],
    task: Callable[..., Result | None],
    merge: Callable[[Sequence[Result]], Result],
    *arguments: Any,
) -> Result | None:
    """Merge task(index, partition, *arguments) over the partitions, passing over each None."""
    from dask import delayed

    shared = delayed(arguments, traverse=False)
    level = [
        delayed(_on_one_thread)(task, index, part, shared) for index, part in enumerate(partitions)
    ]
    while len(level) > 1:
        groups = (level[start : start + _BRANCHES] for start in range(0, len(level), _BRANCHES))
        level = [delayed(_merged)(merge, *group) for group in groups]
    result: Result | None = level[0].compute()
    return result


def _on_one_thread(task: Callable[..., Result], index: int, part: Any, arguments: Any) -> Result:
    with threads(1):  # Dask already runs a task on each processor
        return task(index, part, *arguments)


def _merged(merge: Callable[[Sequence[Result]], Result], *results: Result | None) -> Result | None:
    present = [result for result in results if result is not None]
    return merge(present) if present else None


@dataclass(slots=True)
class PartitionedRows(Rows):
    partitions: Sequence[Any] = ()
    reading: Reading | None = None

    def reduce(
        self,
        task: Callable[..., Result],
        merge: Callable[[Sequence[Result]], Result],
        *arguments: Any,
    ) -> Result:
        # A kernel travels by name. Pickled, it would be compiled afresh on every worker.
        name = task.__module__, task.__name__
        shared = self.reading, self.source, name, merge, (self.scaling, *arguments)
        result = reduce_partitions(self.partitions, _run, merge, *shared)
        if result is None:
            raise InputError("The partitions changed between passes. Persist the data first.")
        return result

    def sample(self) -> Sample:
        outline = Rows.sample(self)
        return Sample.of_no_rows(outline.weights, outline.bits)

    def sketch(self) -> Sample:
        """Means of neighbouring rows, since the rows themselves stay on the workers."""
        x, y, weights = self.reduce(_group_means, _merged_means)
        return Sample(x, y, weights, (0, 0))


def _group_means(x: Array, y: Array, weights: Array, scaling: Scaling) -> Array:
    weights = weights * scaling[2] if weights.size else np.ones(x.size)
    return _merged_means([np.array([x, y, weights])], _FEWEST_IN_A_GROUP)


def _merged_means(parts: Sequence[Array], fewest: int = 1) -> Array:
    points = np.hstack(parts)
    x, y, weights = points[:, points[0].argsort()]
    starts = np.arange(0, x.size, max(fewest, -(-x.size // _MOST_GROUPS)))
    totals = np.add.reduceat(weights, starts)
    means = np.add.reduceat([x * weights, y * weights], starts, axis=1) / totals
    return np.array([means[0].clip(x[0], x[-1]), means[1], totals])


def partitioned_rows(columns: list[Any], reading: Reading, domain: Any) -> Rows:
    """`columns` are x, y and any weights or sigma, and at least one is a Dask collection."""
    partitions = _partitions(columns)
    outline = reduce_partitions(partitions, _outline, merge_outlines, reading)
    rows = reading.rows_of(outline or Outline((), 0, 0), domain)
    values = {field.name: getattr(rows, field.name) for field in fields(rows)}
    return PartitionedRows(**values, partitions=partitions, reading=reading)


def _partitions(columns: list[Any]) -> list[Any]:
    import dask.array
    from dask import delayed

    if all(is_dask(column) and hasattr(column, "divisions") for column in columns):
        import dask.dataframe

        if any(column.ndim != 1 for column in columns):
            raise InputError("x and y must each be one column of a Dask data frame.")
        # One frame, so that rows stay paired through a shuffle.
        named = [column.rename(f"column {k}") for k, column in enumerate(columns)]
        try:
            frame = dask.dataframe.concat(named, axis=1, ignore_unknown_divisions=True)
        except ValueError:
            raise InputError("x and y cannot be paired. Take both from one data frame.") from None
        return [delayed(_columns_of)(part) for part in frame.to_delayed()]
    arrays = [
        column.to_dask_array(lengths=True)
        if hasattr(column, "divisions")
        else dask.array.asanyarray(column if is_dask(column) else _in_memory(column))
        for column in columns
    ]
    arrays = [a.compute_chunk_sizes() if np.isnan(a.shape).any() else a for a in arrays]
    if any(array.shape != (arrays[0].size,) for array in arrays):
        shapes = " and ".join(str(array.shape) for array in arrays)
        raise InputError(f"x and y must be columns of one length, but their shapes are {shapes}.")
    chunks = next(a.chunks for a, column in zip(arrays, columns, strict=True) if is_dask(column))
    blocks = [array.rechunk(chunks).to_delayed(optimize_graph=False) for array in arrays]
    return list(zip(*blocks, strict=True))


def _in_memory(column: Any) -> np.ndarray:
    array, hidden = as_column(column, "A column", long_integers=True)
    return array if hidden is None else np.ma.masked_array(array, hidden)


def _columns_of(frame: Any) -> list[Any]:
    return [frame[name] for name in frame.columns]


def _outline(index: int, part: Any, reading: Reading) -> Outline:
    return reading.open(index, part)[1]


def _run(
    index: int,
    part: Any,
    reading: Reading,
    whole: Source,
    name: tuple[str, str],
    merge: Any,
    arguments: Any,
) -> Any:
    task = getattr(importlib.import_module(name[0]), name[1])
    return _merged(merge, *in_units_of(whole, reading.open(index, part)[0]).map(task, *arguments))
