"""Dask collections as partitions. Workers run each task, and merge the results in a tree."""

import functools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from polytame.errors import InputError
from polytame.inputs.columns import as_column
from polytame.kernels.threads import threads
from polytame.rows.chunk import Chunk, drawn, joined, thinned
from polytame.rows.rows import (
    ChangedRows,
    MemoryRows,
    Merge,
    PartedRows,
    Result,
    Rows,
    SampleChange,
    Task,
    changed_error,
    merged,
    naming_part,
)

_BRANCHES = 8
_NEIGHBOURS = 4

Other = TypeVar("Other")


def is_dask(values: Any) -> bool:
    # pint's quantities have the method whatever they hold, and are refused elsewhere.
    return hasattr(type(values), "__dask_graph__") and not hasattr(type(values), "magnitude")


def is_frame(values: Any) -> bool:
    """Whether it is a Dask data frame or series."""
    return is_dask(values) and hasattr(values, "divisions")


@dataclass(frozen=True)
class Partitions:
    """Each is a tuple of delayed values. A pass computes them again, unless they are persisted."""

    parts: Sequence[tuple[Any, ...]]

    @classmethod
    def of(cls, **given: Any) -> "Partitions":
        """Columns, after perhaps a table X, cut at the same rows. A scalar goes to every part."""
        given = {name: _plain_if_scalar(values) for name, values in given.items()}
        cut = {
            name: values if name == "X" else flat_column(values, name)
            for name, values in given.items()
            if values is not None and not np.isscalar(values)
        }
        are_frames = len(cut) > 1 and all(map(is_frame, cut.values()))
        delayed = _paired_by_index(cut) if are_frames else _paired_by_position(cut)
        parts = (given | dict(zip(cut, part, strict=True)) for part in zip(*delayed, strict=True))
        return cls([tuple(part.values()) for part in parts])

    def reduce(self, task: Callable[[Any], Result | None], merge: Merge[Result]) -> Result | None:
        result: Result | None = self.graph(task, merge).compute()
        return result

    def on_a_worker(
        self,
        task: Callable[[Any], Result | None],
        merge: Merge[Result],
        then: Callable[[Result | None], Other],
    ) -> Other:
        """What becomes of the reduction, which itself never reaches the client."""
        from dask import delayed

        shared = delayed([then], traverse=False)
        result: Other = delayed(_run_alone)(shared, self.graph(task, merge)).compute()
        return result

    def graph(self, task: Callable[[Any], Result | None], merge: Merge[Result]) -> Any:
        """The reduction, as a delayed value."""
        from dask import delayed

        shared = delayed([task], traverse=False)
        level = [delayed(_run)(shared, index, part) for index, part in enumerate(self.parts)]
        while len(level) > 1:
            groups = (level[start : start + _BRANCHES] for start in range(0, len(level), _BRANCHES))
            level = [delayed(merged)(merge, *group) for group in groups]
        return level[0]


class ClusterRows(PartedRows):
    parts: Partitions

    def sample(self, share: float) -> Chunk:
        """Means of neighbours along x, since the rows themselves stay on the workers."""
        return self.reduce(functools.partial(_drawn_means, _NEIGHBOURS * share), joined)

    def changed_with_sample(self, change: SampleChange, size: int) -> Rows:
        """The sample stays on the workers too."""
        from dask import delayed

        task = functools.partial(_sample_of_part, self.open, size / self.count)
        sample = delayed(thinned)(size, self.parts.graph(task, joined)).persist()
        parts = Partitions([(sample, part) for part in self.parts.parts])
        return ClusterRows(parts, functools.partial(_changed_part, self.open, change), self.count)

    def without(self, test: Task[np.ndarray], count: int) -> Rows:
        opened = functools.partial(_part_without, self.open, test)
        return replace(self, open=opened, count=self.count - count)

    def on_sample(self, share: float, task: Callable[[Rows], Result]) -> Result:
        """One worker gathers the sample, and the client gets only the result."""
        draw = functools.partial(_sample_of_part, self.open, share)
        then = functools.partial(_run_on_sample, task, self.count, share)
        return self.parts.on_a_worker(draw, joined, then)


class SampledClusterRows(ClusterRows):
    """For several columns, which have no order to take neighbours in."""

    def sample(self, share: float) -> Chunk:
        """The rows themselves, which thus reach the client."""
        return Rows.sample(self, share)


def _sample_of_part(opened: Callable[[Any], Rows], share: float, part: Any) -> Chunk | None:
    rows = opened(part)
    return rows.sample(share) if rows.count else None


def _part_without(opened: Callable[[Any], Rows], test: Task[np.ndarray], part: Any) -> Rows:
    rows = opened(part)
    return rows.without(test, rows.marked(test).positions.size)


def _changed_part(opened: Callable[[Any], Rows], change: SampleChange, pair: Any) -> Rows:
    sample, part = pair
    return ChangedRows(opened(part), functools.partial(change, sample))


def _run(tasks: list[Callable[[Any], Result]], index: int, part: Any) -> Result:
    with threads(1), naming_part("partition", index):  # Dask runs a task on each processor
        return tasks[0](part)


def _run_alone(tasks: list[Callable[[Any], Result]], given: Any) -> Result:
    with threads(1):
        return tasks[0](given)


def _run_on_sample(
    task: Callable[[Rows], Result], count: int, share: float, sample: Chunk | None
) -> Result:
    if sample is None or (share == 1 and sample.y.size != count):
        raise changed_error(count, sample.y.size if sample else 0)
    return task(MemoryRows([joined([sample])]))  # joining freezes what was sent


def _drawn_means(share: float, chunk: Chunk) -> Chunk:
    (x,), y, weights, *_ = chunk.taking(chunk.x.argsort())
    weights = weights if weights.size else np.ones(x.size)
    starts = _NEIGHBOURS * np.arange(math.ceil(x.size / _NEIGHBOURS))
    totals = np.add.reduceat(weights, starts)
    means = np.add.reduceat([x * weights, y * weights], starts, axis=1) / totals
    return drawn(share, Chunk((means[0].clip(x[0], x[-1]),), means[1], totals))


def _plain_if_scalar(values: Any) -> Any:
    """An array of no dimensions, or a lazy total such as a column's mean, as a number."""
    if getattr(values, "ndim", None) != 0 or np.isscalar(values):
        return values
    return values.compute() if is_dask(values) else as_column(values, "A scalar")[0][()]


def flat_column(column: Any, name: str) -> Any:
    if not is_dask(column):
        array, hidden = as_column(column, name, long_integers=True)
        column = array if hidden is None else np.ma.masked_array(array, hidden)
    if column.ndim == 2 and column.shape[1] == 1:
        return column.iloc[:, 0] if is_frame(column) else column[:, 0]
    if column.ndim != 1:
        raise InputError(f"{name} must be one column, with a value for each row.")
    return column


def _paired_by_index(given: dict[str, Any]) -> list[list[Any]]:
    """Through one frame, so that rows stay paired after a shuffle."""
    import dask.dataframe

    aligned = len({frame.npartitions for frame in given.values()}) == 1
    if not aligned and not all(frame.known_divisions for frame in given.values()):
        raise InputError(
            f"{' and '.join(given)} are partitioned differently, so their rows cannot be paired. "
            "Take them from one data frame."
        )
    keys = [list(v.columns) if v.ndim == 2 else f"polytame's {name}" for name, v in given.items()]
    named = [v if v.ndim == 2 else v.rename(k) for k, v in zip(keys, given.values(), strict=True)]
    parts = dask.dataframe.concat(named, axis=1, ignore_unknown_divisions=True).to_delayed()
    return [[part[key] for part in parts] for key in keys]


def _paired_by_position(given: dict[str, Any]) -> list[list[Any]]:
    """The first Dask collection keeps its partitions, and the other columns are cut to match."""
    import dask.array

    leader, first = next((name, values) for name, values in given.items() if is_dask(values))
    parts = _delayed(first)
    if len(given) == 1:
        return [parts]
    if is_frame(first) or np.isnan(first.shape[0]):
        lengths = tuple(dask.compute(*map(dask.delayed(len), parts)))
    else:
        lengths = tuple(first.chunks[0])

    def cut(name: str, column: Any) -> list[Any]:
        if is_frame(column):
            column = column.to_dask_array(lengths=True)
        elif np.isnan(column.size):
            column = column.copy().compute_chunk_sizes()
        if column.size != sum(lengths):
            raise InputError(f"{leader} has {sum(lengths)} rows, but {name} has {column.size}.")
        array = column if is_dask(column) else dask.array.from_array(column, (lengths,))
        return _delayed(array.rechunk((lengths,)))

    return [parts if name == leader else cut(name, column) for name, column in given.items()]


def _delayed(values: Any) -> list[Any]:
    if is_frame(values):
        return list(values.to_delayed())
    whole_rows = values.rechunk({1: -1}) if values.ndim == 2 else values
    # Left unfused, work that x and y share is done once.
    return list(whole_rows.to_delayed(optimize_graph=False).ravel())
