"""A Dask table cut into partitions, each with the same rows of the columns that go with it."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from polytame.errors import InputError
from polytame.inputs.containers import unwrapped
from polytame.kernels.threads import threads
from polytame.summary.cluster import is_dask


def _is_frame(values: Any) -> bool:
    return is_dask(values) and hasattr(values, "divisions")


def without_rows(X: Any) -> Any:
    """An empty array or data frame in memory, with the columns of a Dask one."""
    if X.ndim != 2 or not (_is_frame(X) or X.shape[1] >= 0):
        raise InputError(
            "X must be a Dask data frame, or a Dask array of rows by a known number of columns. "
            "X.to_frame() or X[:, None] makes one column."
        )
    if not _is_frame(X):
        return np.empty((0, X.shape[1]), X.dtype)
    from dask.dataframe.utils import make_meta

    return make_meta(X)


def partitions_of(X: Any, **given: Any) -> list[tuple[Any, dict[str, Any]]]:
    """Each partition of X and of the given columns, as delayed values. Scalars go to them all."""
    columns = {
        name: _flat(column, name)
        for name, column in given.items()
        if column is not None and not np.isscalar(column)
    }
    if columns and all(map(_is_frame, [X, *columns.values()])):
        return [(part, given | own) for part, own in _joined(X, columns)]
    parts = list(X.to_delayed() if _is_frame(X) else X.rechunk({1: -1}).to_delayed()[:, 0])
    lengths = _lengths(X, parts) if columns else ()
    cut = {name: _cut(column, name, lengths) for name, column in columns.items()}
    return [(part, given | {name: cut[name][k] for name in cut}) for k, part in enumerate(parts)]


def _flat(column: Any, name: str) -> Any:
    column = column if is_dask(column) else np.asanyarray(unwrapped(column, name))
    if column.ndim == 2 and column.shape[1] == 1:
        return column.iloc[:, 0] if _is_frame(column) else column[:, 0]
    if column.ndim != 1:
        raise InputError(f"{name} must be one column, with a value for each row of X.")
    return column


def _joined(X: Any, columns: dict[str, Any]) -> list[tuple[Any, dict[str, Any]]]:
    """One frame, so that rows stay paired through a shuffle."""
    import dask.dataframe

    aligned = all(column.npartitions == X.npartitions for column in columns.values())
    if not aligned and not all(part.known_divisions for part in (X, *columns.values())):
        raise InputError(
            f"X and {' and '.join(columns)} are partitioned differently, so their rows cannot be "
            "paired. Take them from one data frame."
        )
    keys = {name: f"polytame's {name}" for name in columns}
    named = [column.rename(keys[name]) for name, column in columns.items()]
    frame = dask.dataframe.concat([X, *named], axis=1, ignore_unknown_divisions=True)
    return [
        (part[list(X.columns)], {name: part[key] for name, key in keys.items()})
        for part in frame.to_delayed()
    ]


def _lengths(X: Any, parts: list[Any]) -> tuple[int, ...]:
    import dask

    if _is_frame(X) or np.isnan(X.shape[0]):
        return tuple(dask.compute(*map(dask.delayed(len), parts)))
    return tuple(X.chunks[0])


def _cut(column: Any, name: str, lengths: tuple[int, ...]) -> list[Any]:
    import dask.array

    if _is_frame(column):
        column = column.to_dask_array(lengths=True)
    elif np.isnan(column.size):
        column = column.copy().compute_chunk_sizes()
    if column.size != sum(lengths):
        raise InputError(f"X has {sum(lengths)} rows, but {name} has {column.size}.")
    array = column if is_dask(column) else dask.array.from_array(column, (lengths,))
    return list(array.rechunk((lengths,)).to_delayed())


def lazily(method: Callable[..., Any], X: Any, **given: Any) -> Any:
    """`method` of each partition, as a Dask array; as several, if it gives a tuple.

    One value for each row of a frame makes a series, whose index keeps it paired with its row.
    """
    import dask.array

    sample = method(without_rows(X))  # the wrong columns are refused at once
    indexed = all(_is_frame(v) or v is None or np.isscalar(v) for v in (X, *given.values()))
    if indexed and isinstance(sample, np.ndarray) and sample.ndim == 1:
        task = functools.partial(_series, method, tuple(given))
        return X.map_partitions(task, *given.values(), meta=_series(method, (), without_rows(X)))
    shared, parts = dask.delayed([method], traverse=False), partitions_of(X, **given)
    results = [dask.delayed(_applied)(shared, part, **own) for part, own in parts]
    lengths = [np.nan] * len(parts) if _is_frame(X) else X.chunks[0]

    def joined(blocks: list[Any], empty: np.ndarray) -> Any:
        arrays = [
            dask.array.from_delayed(block, (length, *empty.shape[1:]), meta=empty)
            for block, length in zip(blocks, lengths, strict=True)
        ]
        return dask.array.concatenate(arrays)

    if isinstance(sample, tuple):
        return tuple(joined([r[k] for r in results], empty) for k, empty in enumerate(sample))
    return joined(results, sample)


def _series(method: Callable[..., Any], names: tuple[str, ...], part: Any, *given: Any) -> Any:
    import pandas

    return pandas.Series(
        _applied([method], part, **dict(zip(names, given, strict=True))), part.index
    )


def _applied(methods: list[Callable[..., Any]], part: Any, **given: Any) -> Any:
    with threads(1):  # Dask already runs a task on each processor
        return methods[0](part, **given)
