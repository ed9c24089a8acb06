"""The classes in a Dask column, found on the workers."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from polytame.errors import InputError
from polytame.inputs.tables import label_of
from polytame.rows.cluster import Partitions, flat_column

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
