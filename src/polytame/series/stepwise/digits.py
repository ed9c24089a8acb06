"""Rows taken exactly, and results as mpmath numbers."""

import math
import reprlib
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, getcontext
from typing import Any

import numpy as np

from polytame.errors import InputError, Option
from polytame.inputs.containers import check_same_order
from polytame.polynomial.exact import Rational
from polytame.rows.checks import checked_rows
from polytame.rows.rationals import exact_column, nearest_floats
from polytame.series.mpmath_precision import mpmath_digits
from polytame.series.stepwise.floats import Functions, at_point, check_missing
from polytame.series.stepwise.system import (
    FLOAT_DIGITS,
    ZERO,
    CrossProducts,
    Decimals,
    from_rationals,
)

_MOST_DATA_DIGITS = 2_000
_BLOCK_ROWS = 2**10
_SHORT_BITS = 40  # a float with fewer is taken to be exact, as 1.0 and 0.5 are


@dataclass(frozen=True)
class Digits:
    """Turns working numbers into mpmath results. Without `functions`, the terms are powers."""

    functions: Functions | None
    digits: int
    missing: str

    def numbers(self, values: Decimals) -> np.ndarray:
        return _to_mpmath(values, self.digits)

    def check(self, coefficients: Decimals) -> None:
        """The user chose the digits, and no exponent overflows."""

    def values(self, x: Any, columns: Decimals) -> Decimals:
        """Σ cₖ·gₖ(x) for each column c, along a last axis."""
        points = _column(x, "x")
        known = np.array([point is not None for point in points], dtype=bool)
        hidden = np.ma.getmaskarray(x).ravel() if np.ma.isMaskedArray(x) else False
        check_missing(self.missing, ~(known | hidden))
        out = np.full((len(points), columns.shape[1]), Decimal("NaN"))
        flat = from_rationals(point for point in points if point is not None)
        out[known] = _matrix(self.functions, len(columns), flat) @ columns
        return out.reshape(*np.array(x, dtype=object).shape, columns.shape[1])


def checked_decimal(value: Any, name: str) -> Decimal:
    """One finite number, at the precision in force."""
    column = exact_column(value, name)
    if len(column) != 1 or column[0] is None:
        raise InputError(f"{name} must be one finite number, not {reprlib.repr(value)}.")
    return Decimal(from_rationals(column)[0])


def in_digits(
    x: Any,
    y: Any,
    weights: Any,
    sigma: Any,
    missing: str,
    size: int,
    functions: Functions | None,
    digits: int,
) -> tuple[CrossProducts, Digits]:
    xs, ys, ws = _complete_rows(x, y, weights, sigma, missing)
    data_digits = min(max(digits, FLOAT_DIGITS, *map(_length, xs + ys)), _MOST_DATA_DIGITS)
    lost = data_digits if functions else _lost_among_powers(xs, size - 1)

    def sums() -> tuple[Decimals, Decimal]:
        gram, total_weight = np.full((size + 1, size + 1), ZERO), ZERO
        for start in range(0, len(xs), _BLOCK_ROWS):
            x, y, w = (from_rationals(c[start : start + _BLOCK_ROWS]) for c in (xs, ys, ws))
            gram += _products(_matrix(functions, size, x), y, w, of_powers=not functions)
            total_weight += w.sum()
        return gram, total_weight

    cross_products = CrossProducts(
        sums, len(xs), data_digits, lost, not functions, sigma is not None
    )
    return cross_products, Digits(functions, digits, missing)


def _column(values: Any, name: str) -> list[Rational | None]:
    if getattr(getattr(values, "dtype", None), "kind", None) in ("M", "m"):
        raise InputError(f"With digits, {name} must hold numbers, not dates or times.")
    return exact_column(values, name)


def _complete_rows(x: Any, y: Any, weights: Any, sigma: Any, missing: str) -> list[list[Rational]]:
    """x, y and weights, once their nearest floats have passed the checks of `pt.fit`."""
    given = {"x": x, "y": y, "weights": weights, "sigma": sigma}
    check_same_order(**given)
    columns = {n: _column(v, n) for n, v in given.items() if v is not None or n in ("x", "y")}
    floats = {name: nearest_floats(given[name], column) for name, column in columns.items()}
    checked_rows(**floats, missing=missing)
    third = columns.get("weights") or columns.get("sigma") or exact_column(1, "weights")
    third = third * len(columns["x"]) if len(third) == 1 else third
    rows = [
        (x, y, w if sigma is None else 1 / w**2)
        for x, y, w in zip(columns["x"], columns["y"], third, strict=True)
        if x is not None and y is not None and w
    ]
    return [list(column) for column in zip(*rows, strict=True)]


def _length(value: Rational) -> int:
    """About how many significant digits a number was given with."""
    numerator = int(value.p)
    odd_part = numerator // (numerator & -numerator) if numerator else 0
    return math.ceil(odd_part.bit_length() * math.log10(2))


def _lost_among_powers(xs: list[Rational], degree: int) -> int:
    distinct: set[Rational] = set()
    for x in xs:
        distinct.add(x)
        if len(distinct) > degree:
            break
    else:
        raise InputError(
            Option("degree", degree),
            f" needs {degree + 1} distinct x values, but there are {len(distinct)}. Use ",
            Option("degree", len(distinct) - 1),
            ".",
        )
    low, high = min(xs), max(xs)
    offset = int((8 * max(-low, high) / (high - low)).ceil()) if degree else 1
    return 5 + math.ceil(degree * math.log10(offset))


def _products(matrix: Decimals, y: Decimals, weights: Decimals, of_powers: bool) -> Decimals:
    columns = np.c_[matrix, y]
    size, weighted = matrix.shape[1], columns.T * weights
    gram = np.empty((size + 1, size + 1), dtype=object)
    gram[-1] = gram[:, -1] = weighted @ y
    if of_powers:  # Σ w·xʲ·xᵏ depends on j + k alone
        moments = np.r_[weighted[:-1].sum(axis=1), weighted[1:-1] @ matrix[:, -1]]
        gram[:-1, :-1] = moments[np.add.outer(range(size), range(size))]
    else:
        for k in range(size):
            gram[k, k:-1] = gram[k:-1, k] = weighted[k] @ matrix[:, k:]
    return gram


def _matrix(functions: Functions | None, size: int, x: Decimals) -> Decimals:
    matrix = np.full((len(x), size), Decimal(1))
    if functions is None:
        for k in range(1, size):
            matrix[:, k] = matrix[:, k - 1] * x
        return matrix
    points = _to_mpmath(x, precision := getcontext().prec)
    with mpmath_digits(precision):
        for k, function in enumerate(functions[:size]):
            matrix[:, k] = [_value(function, f"functions[{k}]", point) for point in points]
    return matrix


def _value(function: Callable[[Any], Any], name: str, point: Any) -> Decimal:
    remedy = "With digits, functions must work on mpmath numbers: use mpmath.sin, not math.sin."
    try:
        value = at_point(function, name, point)
    except TypeError as error:
        raise InputError(f"{name} fails on an mpmath number ({error}). {remedy}") from error
    if isinstance(value, float) and (math.frexp(value)[0] * 2**_SHORT_BITS) % 1 > 0:
        raise InputError(f"{name} gives a float64, which has only 16 digits. {remedy}")
    return checked_decimal(value, f"{name} at x = {float(point):.12g}")


def _to_mpmath(values: Decimals, digits: int) -> np.ndarray:
    """Ordinary mpmath numbers, made without reading or setting mpmath's own precision."""
    from mpmath import libmp, mp

    bits = libmp.dps_to_prec(digits)

    def convert(value: Decimal) -> Any:
        if value.is_nan():
            return mp.nan
        return mp.make_mpf(libmp.from_rational(*value.as_integer_ratio(), bits, "n"))

    # Sweeps change one coefficient a step, so most of a history repeats.
    made = {value: convert(value) for value in set(values.flat)}
    return np.array([made[value] for value in values.flat], dtype=object).reshape(values.shape)
