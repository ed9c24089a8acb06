"""Checks at the door, shared by everything that takes a degree, a basis, a domain or numbers."""

import math
import numbers
import reprlib
import sys
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError, Option, RowIndex
from polytame.inputs.containers import unwrapped
from polytame.polynomial.basis import BASES

DEGREE_LIMIT = 5_000


def checked_degree(value: Any, limit: int = DEGREE_LIMIT, name: str = "degree") -> int:
    """A whole number from 0 to `limit`."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < 0:
        raise InputError(Option(name), f" must be an integer from 0 up, not {reprlib.repr(value)}.")
    if value > limit:
        raise InputError(
            Option(name, int(value)), f" is above the limit of {limit:,}. Use a lower {name}."
        )
    return int(value)


def checked_basis(name: Any) -> str:
    return checked_choice(name, "basis", BASES)


def checked_domain(pair: Any) -> Domain:
    """Two finite numbers in rising order."""
    ends = real_array(pair, "domain")
    if ends.shape != (2,):
        raise InputError(
            Option("domain"), f" must be a pair (low, high), not {reprlib.repr(pair)}."
        )
    low, high = ends.tolist()
    if not -math.inf < low < high < math.inf:
        raise InputError(
            Option("domain"), f" needs finite ends with low < high, not ({low}, {high})."
        )
    if high - low < 2 * sys.float_info.min:
        raise InputError(f"The domain ({low}, {high}) is too narrow for float64. Rescale x.")
    return low, high


def real_array(values: Any, name: str) -> Array:
    """Real numbers of any shape as float64, copied only where they must be.

    NaN and infinities pass. None and masked entries become NaN.
    """
    values = unwrapped(values, name)
    try:
        array = np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of unequal length. Give a regular array.") from None
    if array.dtype.kind == "O":
        for value in array.flat:
            if value is not None and not isinstance(value, numbers.Real | Decimal | np.bool_):
                raise InputError(f"{name} must hold real numbers, not {reprlib.repr(value)}.")
    elif array.dtype.kind not in "biuf":
        kinds = {"c": "complex numbers", "U": "text", "S": "text", "T": "text"}
        found = kinds.get(array.dtype.kind, f"{array.dtype} values")
        raise InputError(f"{name} must hold real numbers, not {found}. Convert it first.")
    try:
        floats = array.astype(np.float64, copy=False)
    except OverflowError:
        raise InputError(f"{name} holds a number too large for float64. Rescale it.") from None
    if array is not values and isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, np.nan, floats)
    return floats


def finite_array(values: Any, name: str) -> Array:
    """`real_array`, with NaN and infinities refused."""
    array = real_array(values, name)
    finite = np.isfinite(array)
    if not finite.all():
        first = int(finite.argmin())
        raise InputError(
            f"{name} must be finite, but holds {array.flat[first]} at ",
            RowIndex(first, "position", remark=""),
            ". Remove or replace such values.",
        )
    return array


def checked_number(value: Any, name: str) -> float:
    """One finite real number."""
    number = real_array(value, name)
    if number.ndim or not math.isfinite(number):
        subject = Option(name) if name.isidentifier() else name  # or a phrase, such as "A factor"
        raise InputError(subject, f" must be one finite number, not {reprlib.repr(value)}.")
    return float(number)


def checked_count(value: Any, name: str, least: int, most: int) -> int:
    """A whole number from `least` to `most`."""
    if isinstance(value, int | np.integer) and value < least:
        raise InputError(Option(name), f" must be at least {least}, not {value}.")
    return checked_degree(value, most, name)


def checked_seed(seed: Any) -> int:
    return checked_degree(seed, 2**128, "seed")


def checked_level(level: Any) -> float:
    if not 0 < (number := checked_number(level, "level")) < 1:
        raise InputError(
            Option("level"), f" must lie between 0 and 1, such as 0.95, not {level!r}."
        )
    return number


def checked_choice(value: Any, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            Option(name), f" must be one of {', '.join(choices)}, not {reprlib.repr(value)}."
        )
    return str(value)
