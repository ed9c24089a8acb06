"""The classes in a Dask column, found on the workers, and the weights of classes."""

import functools
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.inputs.tables import label_of
from polytame.rows.chunk import Chunk
from polytame.rows.cluster import Partitions, flat_column
from polytame.rows.rows import ChangedRows, added
from polytame.rows.table import TableRows

ClassWeights = Literal["balanced"] | tuple[float, ...] | None  # by the index of the class

_MOST_CLASSES = 1000  # so that measurements, given as classes, do not all come to the client


def lazy_classes(y: Any) -> tuple[np.ndarray, Any]:
    """The sorted labels, and the index among them of each row's label, not yet computed."""
    y = flat_column(y, "y")
    classes = Partitions.of(y=y).reduce(_classes_in, _united)
    if classes is None:
        raise InputError("y has no rows.")
    codes = functools.partial(_codes, classes)
    if hasattr(y, "map_partitions"):
        return classes, y.map_partitions(codes, meta=(y.name, np.intp))
    return classes, y.map_blocks(codes, meta=np.empty(0, np.intp))


def class_weighted(table: TableRows, classes: int, given: ClassWeights) -> TableRows:
    """The rows, each times the weight of its class, which says how much it matters.

    That adds no evidence. So the weights are scaled for the null model's information to equal the
    variance of its score, and never to add up to more than they did.
    """
    if given is None:
        return table
    totals = table.chunks.reduce(functools.partial(_class_totals, classes), added)
    weights = 1 / np.where(totals > 0, totals, 1.0) if isinstance(given, str) else np.array(given)
    shares = weights * totals / (weights @ totals)
    variances = shares * (1 - shares)
    unit = weights @ totals / totals.sum()
    if variances.any():
        unit = max(unit, np.average(weights, weights=variances))
    weighted = ChangedRows(table.chunks, functools.partial(_weighted, weights / unit))
    return table._replace(chunks=weighted)


def _class_totals(classes: int, chunk: Chunk) -> Array:
    return np.asarray(np.bincount(chunk.y.astype(np.intp), chunk.weights, classes), float)


def _weighted(weights: Array, chunk: Chunk) -> Chunk:
    return chunk._replace(weights=chunk.weights * weights.take(chunk.y.astype(np.intp)))


def _classes_in(partition: tuple[Any]) -> np.ndarray | None:
    (part,) = partition
    labels = np.asarray(part)
    distinct = _few(set(labels.tolist()))
    if np.ma.is_masked(part) or any(label_of(label) is None for label in distinct):
        raise InputError("y is missing in some rows. Drop those rows.")
    return _united([np.array(list(distinct), labels.dtype)]) if distinct else None


def _united(found: Sequence[np.ndarray]) -> np.ndarray:
    return np.asarray(_few(np.unique(np.concatenate(found))))


def _few(classes: Any) -> Any:
    if len(classes) > _MOST_CLASSES:
        raise InputError(f"y holds over {_MOST_CLASSES} classes. For numbers, use a regressor.")
    return classes


def _codes(classes: np.ndarray, part: Any) -> Any:
    codes = np.searchsorted(classes, np.asarray(part))
    return type(part)(codes, part.index, name=part.name) if hasattr(part, "index") else codes
