"""The user's numbers exactly as given, for arithmetic beyond float64."""

import contextlib
import math
import numbers
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np

from polytame.errors import InputError, RowIndex
from polytame.inputs.columns import cells_of
from polytame.inputs.containers import unwrapped
from polytame.polynomial import exact
from polytame.polynomial.exact import Rational

_MOST_DIGITS = 20_000  # in a number or its exponent, so that 1e999999999 is never written out


def exact_column(values: Any, name: str) -> list[Rational | None]:
    """Floats, integers, Decimals, Fractions, mpmath numbers or decimal text; None if missing."""
    values = unwrapped(values, name)
    array = values if isinstance(values, np.ndarray) else cells_of(values)
    items = array.ravel().tolist()
    if array.dtype.kind == "f":
        ratio = exact.rational
        return [ratio(item) if item is not None and math.isfinite(item) else None for item in items]
    return [_exact_value(item, name, row) for row, item in enumerate(items)]


def _exact_value(item: Any, name: str, row: int) -> Rational | None:
    given = item
    if isinstance(item, str):
        with contextlib.suppress(InvalidOperation):
            item = Decimal(item)
    if item is None or item is np.ma.masked or type(item).__name__ == "NAType":
        return None
    if isinstance(item, numbers.Rational):
        return exact.ratio(int(item.numerator), int(item.denominator))
    if isinstance(item, Decimal) and item.is_finite():
        _, digits, exponent = item.as_tuple()
        _check_length(len(digits) + abs(int(exponent)), name, row)
    elif hasattr(item, "_mpf_"):
        sign, mantissa, exponent, bits = item._mpf_
        _check_length((abs(bits) + abs(exponent)) * 0.3, name, row)
        finite = mantissa or not exponent
        return (
            exact.ratio((-1) ** sign * int(mantissa), 1) * exact.ratio(2, 1) ** exponent
            if finite
            else None
        )
    elif not isinstance(item, Decimal | float | np.floating):
        place = RowIndex(row, remark="")
        raise InputError(f"{name} must hold real numbers, but ", place, f" is {given!r:.60}.")
    try:
        return exact.rational(item)
    except (ValueError, OverflowError):
        return None  # NaN or an infinity


def _check_length(digits: float, name: str, row: int) -> None:
    if digits > _MOST_DIGITS:
        place = RowIndex(row, "Row", remark="")
        raise InputError(place, f" of {name} has more than {_MOST_DIGITS:,} digits written out.")


def nearest_floats(values: Any, column: list[Rational | None]) -> Any:
    """The same column for the float64 checks, in its own shape and with its own mask."""
    values = unwrapped(values, "A column")
    if getattr(getattr(values, "dtype", None), "kind", "O") in "fiu":
        return values
    floats: np.ndarray = np.full(len(column), np.nan)
    floats[[value is not None for value in column]] = exact.rounded(
        v for v in column if v is not None
    )
    floats = floats.reshape(np.shape(np.array(values, dtype=object)))
    return np.ma.masked_array(floats, values.mask) if np.ma.isMaskedArray(values) else floats
