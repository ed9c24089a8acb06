"""`pt.stepwise`, and the checks of its options."""

import math
import reprlib
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from polytame.errors import InputError, Option
from polytame.polynomial.checks import checked_choice, checked_count, checked_degree
from polytame.polynomial.claims import checked_pair
from polytame.rows.checks import checked_rows
from polytame.series.stepwise import methods
from polytame.series.stepwise.digits import Digits, checked_decimal, in_digits
from polytame.series.stepwise.floats import Floats, Functions, in_floats
from polytame.series.stepwise.result import Stepwise
from polytame.series.stepwise.system import Decimals, decimal_precision, factorised

METHODS = ("orthogonal", "one-pass")
MOST_DEGREE = 100
MOST_DIGITS = 1_000
MOST_STEPS = 100_000


def stepwise(
    x: Any,
    y: Any,
    degree: int | None = None,
    method: Literal["orthogonal", "one-pass"] = "orthogonal",
    digits: int | None = None,
    *,
    functions: Functions | None = None,
    sweeps: int = 1,
    bounds: tuple[Any, Any] | None = None,
    stop_early: bool = False,
    weights: Any = None,
    sigma: Any = None,
    missing: str = "raise",
) -> Stepwise:
    """Fit one coefficient at a time, and keep the error after each step.

    Parameters
    ----------
    x, y : array_like
        As for `fit`. With `digits` they are taken exactly, and may hold Decimals, Fractions,
        decimal text or mpmath numbers.
    degree : int
        The highest power. It may be left out when `functions` is given.
    method : {"orthogonal", "one-pass"}
        "orthogonal" equals the joint least-squares fit at every step. "one-pass" sets
        aₖ = ⟨residual, xᵏ⟩/⟨xᵏ, xᵏ⟩ and leaves the rest alone. That is biased however exact the
        data are: on a narrow interval about 0 it finds 4/9 of the true a₂.
    digits : int, optional
        Give mpmath numbers with this many digits, in place of float64.
    functions : sequence of callables, optional
        g₀, g₁, … in place of 1, x, …. They are given arrays or, with `digits`, mpmath numbers.
    sweeps : int
        How many times "one-pass" goes through the coefficients.
    bounds : (low, high), optional
        Limits on the coefficients of "one-pass". Each side is None, a number, or one for each.
    stop_early : bool
        End at the step that the stopping rule chooses.
    weights, sigma, missing
        As for `fit`.

    Examples
    --------
    >>> steps = stepwise([-2, -1, 0, 1, 2], [3, 1, 1, 3, 7], 3)
    >>> steps.coefficients, steps.stop
    (array([1., 1., 1., 0.]), 2)
    >>> steps.errors.round(2)
    array([2.19, 1.67, 0.  , 0.  ])
    >>> import mpmath
    >>> mpmath.nstr(stepwise([0, 3], [0, 1], 1, digits=30).coefficients[1], 30)
    '0.333333333333333333333333333333'
    """
    checked_choice(method, "method", METHODS)
    functions = None if functions is None else _checked_functions(functions)
    size = _checked_size(degree, functions)
    sweeps = checked_count(sweeps, "sweeps", 1, MOST_STEPS // size)
    if method == "orthogonal" and (sweeps != 1 or bounds is not None):
        raise InputError(
            "sweeps and bounds belong to ",
            Option("method", "one-pass"),
            ". One orthogonal sweep is already the least-squares fit.",
        )

    data = x, y, weights, sigma, missing
    form: Floats | Digits
    if digits is None:
        cross_products, form = in_floats(checked_rows(*data), missing, size, functions)
    else:
        digits = checked_count(digits, "digits", 1, MOST_DIGITS)
        cross_products, form = in_digits(*data, size, functions, digits)
    system = factorised(cross_products, size)
    with decimal_precision(system.precision):
        if method == "orthogonal":
            path = methods.orthogonal(system)
        else:
            path = methods.one_pass(system, sweeps, _checked_bounds(bounds, size))
        stop = methods.stopping_step(system, path)
    return Stepwise(method, digits, stop, system, path.until(stop) if stop_early else path, form)


def _checked_functions(functions: Any) -> Functions:
    listed = tuple(functions) if np.iterable(functions) else ()
    if not listed or not all(map(callable, listed)):
        raise InputError(
            "functions must be a list of functions of x, such as [lambda x: 1, np.sin], "
            f"not {reprlib.repr(functions)}."
        )
    if len(listed) > MOST_DEGREE + 1:
        raise InputError(f"{len(listed)} functions are above the limit of {MOST_DEGREE + 1}.")
    return listed


def _checked_size(degree: Any, functions: Functions | None) -> int:
    if degree is None:
        if functions is None:
            raise InputError("stepwise needs a degree, or functions to use in place of powers.")
        return len(functions)
    size = checked_degree(degree, MOST_DEGREE) + 1
    if functions is not None and len(functions) != size:
        raise InputError(
            Option("degree", degree),
            f" needs {size} functions, but there are {len(functions)}. "
            "Leave degree out to use them all.",
        )
    return size


def _checked_bounds(bounds: Any, size: int) -> Decimals:
    """A row of lows and a row of highs, infinite where a side is open."""
    sides = (None, None) if bounds is None else checked_pair(bounds, "bounds")
    limits = np.empty((2, size), dtype=object)
    for row, side, infinity in zip(limits, sides, (-math.inf, math.inf), strict=True):
        ends = np.array(side, dtype=object)
        if ends.shape not in ((), (size,)):
            raise InputError(
                f"Each side of bounds must be None, one number or {size} numbers, one for each "
                f"coefficient, not {reprlib.repr(side)}."
            )
        row[:] = [
            Decimal(infinity) if end is None or end == infinity else checked_decimal(end, "bounds")
            for end in ends.flat
        ]
    if (crossed := limits[0] > limits[1]).any():
        raise InputError(
            f"bounds contradicts itself: low is above high for coefficient {crossed.argmax()}."
        )
    return limits
