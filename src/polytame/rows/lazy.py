"""Predictions for a Dask table, made a partition at a time when they are asked for."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from polytame.errors import InputError
from polytame.kernels.threads import threads
from polytame.rows.cluster import Partitions, is_frame


def without_rows(X: Any) -> Any:
    """An empty array or data frame in memory, with the columns of a Dask one."""
    if X.ndim != 2 or not (is_frame(X) or X.shape[1] >= 0):
        raise InputError(
            "X must be a Dask data frame, or a Dask array of rows by a known number of columns. "
            "X.to_frame() or X[:, None] makes one column."
        )
    if not is_frame(X):
        return np.empty((0, X.shape[1]), X.dtype)
    from dask.dataframe.utils import make_meta

    return make_meta(X)


def lazily(method: Callable[..., Any], X: Any, **given: Any) -> Any:
    """`method` of each partition, as a Dask array; as several, if it gives a tuple.

    The given columns are its next arguments, in order.
    One value for each row of a frame makes a series, whose index keeps it paired with its row.
    """
    import dask.array

    sample = method(without_rows(X))  # the wrong columns are refused at once
    indexed = all(is_frame(v) or v is None or np.isscalar(v) for v in (X, *given.values()))
    if indexed and isinstance(sample, np.ndarray) and sample.ndim == 1:
        task = functools.partial(_series, method)
        return X.map_partitions(task, *given.values(), meta=_series(method, without_rows(X)))
    shared, parts = dask.delayed([method], traverse=False), Partitions.of(X=X, **given).parts
    results = [dask.delayed(_applied)(shared, *part) for part in parts]
    lengths = [np.nan] * len(parts) if is_frame(X) else X.chunks[0]

    def joined(blocks: list[Any], empty: np.ndarray) -> Any:
        arrays = [
            dask.array.from_delayed(block, (length, *empty.shape[1:]), meta=empty)
            for block, length in zip(blocks, lengths, strict=True)
        ]
        return dask.array.concatenate(arrays)

    if isinstance(sample, tuple):
        return tuple(joined([r[k] for r in results], empty) for k, empty in enumerate(sample))
    return joined(results, sample)


def _series(method: Callable[..., Any], part: Any, *given: Any) -> Any:
    import pandas

    return pandas.Series(_applied([method], part, *given), part.index)


def _applied(methods: list[Callable[..., Any]], *arguments: Any) -> Any:
    with threads(1):  # Dask already runs a task on each processor
        return methods[0](*arguments)
