"""What NumPy would silently lose from other libraries' containers: units, nulls, masks, indexes."""

import itertools
import operator
from typing import Any

import numpy as np

from polytame.errors import InputError

_BARE_CELLS = {float, int, bool, str, type(None), np.float64, np.int64}
_BARE = _BARE_CELLS | {np.ndarray}
_UNLABELLED = _BARE | {list}


def unwrapped(values: Any, name: str) -> Any:
    """The same values, in a form that NumPy reads rightly. Quantities are refused."""
    if type(values) in _BARE:
        return values
    if isinstance(values, list | tuple):
        if set(map(type, values)) <= _BARE:
            return values
        return _with_masks([unwrapped(item, name) for item in values])
    refuse_units(values, name)
    if type(getattr(values, "dtype", None)).__name__ in ("Int128", "UInt128"):
        return values.to_list()  # Polars has integers that NumPy lacks
    if is_dictionary(values):
        # NumPy's own way in turns each null into the last level.
        arrow = arrow_dictionary(values)
        return arrow.cast(arrow.type.value_type)
    if hasattr(type(values), "column_names") and any(map(is_dictionary, values.columns)):
        columns = [unwrapped(column, name) for column in values.columns]
        return type(values).from_arrays(columns, names=values.column_names)
    return values


def is_table(values: Any) -> bool:
    """Whether it has several columns: as an array, a data frame, a dict or a list of rows."""
    if isinstance(values, list | tuple):
        first = values[0] if values else None
        is_row = isinstance(first, list | tuple) or getattr(first, "ndim", 0) == 1
        return is_row and operator.length_hint(first) > 1
    if isinstance(values, dict):
        return len(values) > 1 and all(np.ndim(column) == 1 for column in values.values())
    if hasattr(type(values), "divisions"):  # a Dask frame's shape is lazy
        return values.ndim == 2 and len(values.columns) > 1
    shape: tuple[int, ...] = getattr(values, "shape", ())
    return len(shape) == 2 and shape[1] > 1


def _with_masks(items: list[Any]) -> Any:
    """A list that holds masked rows or cells, as one masked array."""
    if not any(map(np.ma.isMaskedArray, items)):
        return items
    shapes = {np.shape(item) for item in items}
    if len(shapes) > 1:
        return items  # uneven rows, which the caller refuses
    if shapes == {()}:
        data = np.array([None if item is np.ma.masked else item for item in items], object)
    else:
        data = np.array([np.ma.getdata(item) for item in items])
    return np.ma.masked_array(data, [np.ma.getmaskarray(item) for item in items])


def is_dictionary(column: Any) -> bool:
    """Whether this is Arrow's kind of categorical column, alone or inside a pandas series."""
    if _is_pandas(column):
        return hasattr(getattr(getattr(column, "dtype", None), "pyarrow_dtype", None), "index_type")
    return hasattr(getattr(column, "type", None), "index_type")


def arrow_dictionary(column: Any) -> Any:
    """Arrow's own array, out of any pandas series that holds it."""
    return column.array.__arrow_array__() if _is_pandas(column) else column


def refuse_units(values: Any, name: str) -> None:
    """A model keeps no units, so it could not tell 300 cm from 300 m later."""
    if (unit := _unit_of(values)) is not None:
        raise InputError(
            f"{name} is a quantity in {str(unit) or 'dimensionless units':.60}, but a model keeps "
            'no units. Give plain numbers, always in the same unit: q.m_as("m") in pint, '
            'q.to_value("m") in Astropy.'
        )


def _unit_of(values: Any) -> Any:
    if _is_pandas(values):  # whose own `unit` is a column, or the resolution of times
        dtypes = values.dtypes if getattr(values, "ndim", 0) == 2 else [getattr(values, "dtype", 0)]
        return next((dtype.units for dtype in dtypes if hasattr(dtype, "units")), None)
    if isinstance(values, np.ndarray) or hasattr(values, "magnitude") or hasattr(values, "value"):
        unit = getattr(values, "units", getattr(values, "unit", None))
        return _unit_of(values.data) if unit is None and np.ma.isMaskedArray(values) else unit
    return _unit_of(values.data) if hasattr(type(values), "coords") else None  # xarray


def _is_pandas(values: Any) -> bool:
    return type(values).__module__.startswith("pandas")


def _has_index(values: Any) -> bool:
    return hasattr(type(values), "iloc") or hasattr(type(values), "divisions")


def check_same_order(**columns: Any) -> None:
    """Rows are paired by position, which is a mistake if pandas' labels pair them otherwise."""
    if _UNLABELLED.issuperset(map(type, columns.values())):
        return
    labelled = {name: each for name, each in columns.items() if _has_index(each)}
    if len(labelled) < 2 or not any(map(_is_pandas, labelled.values())):
        return  # Dask pairs its own collections by label
    indexes = {n: c.index if _is_pandas(c) else c.index.compute() for n, c in labelled.items()}
    for (first, a), (second, b) in itertools.combinations(indexes.items(), 2):
        if a is b or a.equals(b) or (len(a), a.nlevels) != (len(b), b.nlevels):
            continue
        if a.isin(b).all() and b.isin(a).all():
            raise InputError(
                f"{first} and {second} have the same index labels in different orders. Pair "
                "their rows by label with .reindex(), or by position with .to_numpy()."
            )
