"""Turn whatever holds the user's values into a NumPy array, without copying where one is there."""

import datetime
import numbers
import operator
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

import numpy as np

from polytame.errors import InputError, RowIndex
from polytame.inputs.containers import unwrapped

EXACT_INTEGERS = 2**53  # float64 holds every integer up to this size


def as_column(
    values: Any, name: str, dates_as_text: bool = False, long_integers: bool = False
) -> tuple[np.ndarray, np.ndarray | None]:
    """An array of real numbers or times, and the mask of entries to leave out, if any.

    With `long_integers`, those that no NumPy type holds, as beside a null, stay Python's own, in an
    array of objects that has NaN for missing values.
    """
    if type(values) is np.ndarray and values.dtype.kind in "fiu":
        return values, None
    if (plain := _plain_numbers(values)) is not None:
        return plain, None
    values, hidden = unwrapped(values, name), None
    if isinstance(values, np.ma.MaskedArray):
        hidden = np.ma.getmaskarray(values) if np.ma.is_masked(values) else None
        values = values.data
    array = _as_array(values, name)
    if array.dtype.kind not in "fiubMm":
        shown = array if hidden is None else np.where(hidden, None, array)  # type: ignore[call-overload]
        array = _from_objects(shown, name, dates_as_text)
    if long_integers and array.dtype.kind == "f" and _may_be_rounded(values, array):
        array = _with_integers_restored(values, array)
    if array.dtype.kind == "M" and np.datetime_data(array.dtype)[0] in ("Y", "M", "W"):
        array = array.astype("datetime64[D]")
    return array, hidden


def _plain_numbers(values: Any) -> np.ndarray | None:
    """Lists of floats and series of NumPy's numbers, which hide nothing and need no closer look."""
    kind = type(values)
    if kind is list:
        is_floats = operator.countOf(map(type, values), float) == len(values)
        return np.fromiter(values, float, len(values)) if is_floats else None
    if hasattr(kind, "iloc"):
        is_numpy = isinstance(getattr(values, "dtype", None), np.dtype)
        values = values.values if is_numpy else None
    return values if type(values) is np.ndarray and values.dtype.kind in "fiu" else None


def with_gaps(array: np.ndarray, hidden: np.ndarray | None) -> np.ndarray:
    """NaN or NaT in place of the hidden entries, with no other entry rounded."""
    if hidden is None:
        return array
    if array.dtype.kind in "iu" and is_long(array[~hidden]):
        array = array.astype(object)
    gap = np.array(None, array.dtype if array.dtype.kind in "Mm" else float)
    return np.where(hidden, gap, array)


def is_long(values: np.ndarray) -> bool:
    """Whether any is so large that float64 skips integers there."""
    return bool(np.count_nonzero(np.abs(values.astype(float, copy=False)) >= EXACT_INTEGERS))


def refuse_rounded(column: np.ndarray, hidden: np.ndarray | None, name: str) -> None:
    """Refuse integers that float64 would move by over 1e-9 of their span. Only x has an origin."""
    if column.dtype.kind not in "iuO" or not is_long(column):
        return
    shown = column if hidden is None else column[~hidden]
    whole = [value for value in shown.ravel().tolist() if isinstance(value, int)]
    error = max((abs(value - int(float(value))) for value in whole), default=0)
    if error and 0 < 1e-9 * (max(whole) - min(whole)) < error:
        raise InputError(
            f"{name} holds integers near {max(whole):.3g}, which float64 would round by up to "
            f"{error}. Subtract the first of them from all."
        )


def cells_of(values: Any) -> np.ndarray:
    """Python's own objects. NumPy would turn integers into floats around a null."""
    if hasattr(type(values), "iter_columns") or hasattr(type(values), "column_names"):
        columns = values.columns if hasattr(values, "column_names") else values.iter_columns()
        return np.column_stack([cells_of(column) for column in columns])
    for method in ("to_pylist", "to_list"):
        if hasattr(type(values), method):
            return np.array(getattr(values, method)(), object)
    return np.asanyarray(values.astype(object) if hasattr(values, "iloc") else values, object)


def _may_be_rounded(values: Any, floats: np.ndarray) -> bool:
    dtype = getattr(values, "dtype", getattr(values, "type", None))
    if isinstance(values, float) or getattr(dtype, "kind", None) == "f":
        return False
    declared = dtype is not None and str(dtype).lower().startswith(("float", "double"))
    return not declared and is_long(floats)


def _with_integers_restored(values: Any, floats: np.ndarray) -> np.ndarray:
    cells, restored = cells_of(values).ravel(), floats.astype(object).ravel()
    long = np.flatnonzero(np.isfinite(floats) & (np.abs(floats) >= EXACT_INTEGERS))
    if all(isinstance(cell, float | np.floating) for cell in cells[long]):
        return floats
    restored[long] = [int(cell) for cell in cells[long]]
    return restored.reshape(floats.shape)


def _as_array(values: Any, name: str) -> np.ndarray:
    dtype: Any = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and hasattr(type(values), "to_numpy"):
        return np.asarray(values.to_numpy())  # several times quicker than NumPy's own way in
    try:
        # pandas hands over zoned times as slow objects unless it is asked for UTC.
        array = np.asarray(values, f"M8[{dtype.unit}]" if hasattr(dtype, "tz") else None)
    except ValueError as error:
        raise InputError(f"{name} must be an array of numbers, but its rows are uneven.") from error
    if array.dtype.kind == "O" and not array.ndim and isinstance(array.item(), Iterable):
        raise InputError(
            f"{name} must be a list, an array or a series, not a {type(array.item()).__name__}. "
            "Convert it first."
        )
    return array


def _parsed_date(text: str, name: str) -> np.datetime64:
    try:
        date = _plain_value(datetime.datetime.fromisoformat(text), name, 0)
    except ValueError as error:
        raise InputError(f"{name} holds {text!r:.60}, not a date such as 2024-01-31.") from error
    finer = re.search(r"[.,]\d{6}(\d{1,3})", text)  # Python's dates stop at microseconds
    nanoseconds = int(finer[1].ljust(3, "0")) if finer else 0
    return np.datetime64(date + np.timedelta64(nanoseconds, "ns") if nanoseconds else date)


def _from_objects(array: np.ndarray, name: str, dates_as_text: bool) -> np.ndarray:
    items = array.ravel().tolist()
    if dates_as_text:
        items = [_parsed_date(item, name) if isinstance(item, str) else item for item in items]
    values = [_plain_value(item, name, row) for row, item in enumerate(items)]
    kinds = {type(value) for value in values if value is not None}
    if len(kinds) > 1:
        raise InputError(f"{name} mixes numbers, dates or durations. Give one kind of value.")
    return np.array(values, kinds.pop() if kinds else float).reshape(array.shape)


def _plain_value(item: Any, name: str, row: int) -> Any:
    """One entry as a float, datetime64 or timedelta64; None where it is missing."""
    if item is None or type(item).__name__ in ("NAType", "NaTType"):
        return None
    if type(item).__name__ in ("Timestamp", "Timedelta"):
        return item.to_numpy()  # pandas' own scalars, which hold nanoseconds
    if isinstance(item, datetime.datetime) and item.tzinfo is not None:
        item = item.astimezone(datetime.UTC).replace(tzinfo=None)
    if isinstance(item, datetime.date | np.datetime64):
        return np.datetime64(item)
    if isinstance(item, datetime.time):
        day = datetime.datetime.min
        item = datetime.datetime.combine(day, item, tzinfo=None) - day
    if isinstance(item, datetime.timedelta | np.timedelta64):
        return np.timedelta64(item)
    if not isinstance(item, numbers.Real | Decimal | np.bool_):
        raise InputError(
            f"{name} must hold real numbers, but ",
            RowIndex(row, remark=""),
            f" is the {type(item).__name__} {item!r:.60}. Convert it first.",
        )
    try:
        number = float(item)
    except (OverflowError, ValueError) as error:
        raise InputError(
            RowIndex(row, "Row", remark=""), f" of {name} does not fit in a float64."
        ) from error
    return None if number != number else number
