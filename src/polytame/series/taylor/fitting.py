"""`pt.taylor`, its result, and the choice of arithmetic."""

import contextlib
import math
import reprlib
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import mpmath
import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import InputError, Option
from polytame.io.reports.text import text_table
from polytame.polynomial.checks import checked_choice, checked_count, checked_degree
from polytame.series.mpmath_precision import KeepsDigits, mpmath_digits
from polytame.series.taylor.floats import float_series
from polytame.series.taylor.function import SampledFunction, TooFewDigitsError
from polytame.series.taylor.precise import precise_series
from polytame.series.taylor.windows import TINY

ORDER_LIMITS = {"joint": 500, "nested": 60}
DIGITS_LIMIT = 2_000
WORK_LIMITS = {"joint": 200_000, "nested": 12_000}  # of order × digits: about half a minute


@dataclass(frozen=True, repr=False, eq=False)
class TaylorSeries(KeepsDigits):
    """The result of `taylor`.

    Attributes
    ----------
    coefficients, errors
        For ascending powers of x - at: read-only float64 arrays or, with `digits`, tuples of
        mpmath numbers. Each error is an estimated bound on the distance from the true value.
    at, digits, method
        As given.
    """

    coefficients: Any
    errors: Any
    at: Any
    digits: int | None
    method: str

    def as_text(self) -> list[str]:
        """Each coefficient in decimal, to the digits asked for."""
        if self.digits is None:
            return [repr(value) for value in self.coefficients.tolist()]
        return [mpmath.nstr(value, self.digits) for value in self.coefficients]

    def __repr__(self) -> str:
        rows = [["power", " coefficient", "error"]]
        for power, (text, error) in enumerate(zip(self.as_text(), self.errors, strict=True)):
            bound = mpmath.nstr(mpmath.mpf(error), 2, min_fixed=0, max_fixed=0)
            rows.append([str(power), text if text[0] == "-" else f" {text}", bound])
        lines = text_table(rows, left=[1, 2], gap=2, widest=2 * DIGITS_LIMIT)
        return "\n".join([f"Taylor series at {self.at}", *lines])


def taylor(
    f: Callable[[Any], Any], at: Any, order: int, digits: int | None = None, method: str = "joint"
) -> TaylorSeries:
    """Find the Taylor coefficients of a real function, each with an error estimate.

    Parameters
    ----------
    f
        A function of one number. Where it also takes complex numbers, more digits survive.
    at
        The point: a float, an integer, a `Fraction`, a `Decimal`, decimal text or an mpmath
        number. With `digits` it is taken exactly.
    order
        The highest power.
    digits
        Significant digits for every coefficient. f must then compute with mpmath.
    method
        "joint" fits all powers at once. "nested" fits one at a time, each on its own interval.

    Raises
    ------
    InputError
        If no series exists at the point, or f cannot give the digits asked for.

    Examples
    --------
    >>> import math, mpmath
    >>> taylor(math.exp, 0, 3).coefficients.round(10)
    array([1.        , 1.        , 0.5       , 0.16666667])
    >>> taylor(mpmath.log, 3, 1, digits=25).as_text()
    ['1.098612288668109691395245', '0.3333333333333333333333333']
    """
    if not callable(f):
        raise InputError(f"f must be a function, such as math.exp, not {reprlib.repr(f)}.")
    checked_choice(method, "method", ORDER_LIMITS)
    order = checked_degree(order, ORDER_LIMITS[method], "order")
    if digits is not None:
        digits = checked_count(digits, "digits", 1, DIGITS_LIMIT)
        if order * digits > (most := WORK_LIMITS[method]):
            raise InputError(
                f"order × digits is {order * digits:,}, above the limit of {most:,}. "
                f"Use order {most // digits} or less, or {most // order} digits or fewer."
            )
    function, nested = SampledFunction(f), method == "nested"
    with _own_arithmetic():
        point = _checked_point(at)
        if digits is None:
            return TaylorSeries(*_in_float64(function, point, order, nested), at, None, method)
        coefficients, errors = precise_series(function, point, order, digits, nested)
    return TaylorSeries(tuple(coefficients), tuple(errors), at, digits, method)


@contextlib.contextmanager
def _own_arithmetic() -> Iterator[None]:
    """Borrow mpmath's precision, and hush f about the points outside its domain that we try."""
    with mpmath_digits(19), np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        yield


def _checked_point(at: Any) -> Any:
    point = at.item() if isinstance(at, np.generic | np.ndarray) and at.size == 1 else at
    try:
        value = mpmath.mpmathify(point)
        if not value.imag and (not value or 1e-308 <= abs(value) <= 1e308):
            return point if hasattr(value, "_mpf_") else value.real
    except (TypeError, ValueError, AttributeError, ArithmeticError):
        pass
    raise InputError(
        Option("at"),
        f" must be a real number, zero or of size 1e-308 to 1e308, not {reprlib.repr(at)}.",
    )


def _in_float64(f: SampledFunction, at: Any, order: int, nested: bool) -> tuple[Array, Array]:
    point = float(mpmath.mpmathify(at))
    found = None
    sample = f.first_value(point)
    if sample is None or isinstance(sample, mpmath.mpf | mpmath.mpc):
        with contextlib.suppress(TooFewDigitsError):
            found = np.array(precise_series(f, at, order, 18, nested), float)
    if found is None:
        estimate = float_series(f, point, order, nested)
        coefficients, errors = estimate.coefficients, estimate.errors
    else:
        coefficients, errors = found[0], found[1] + EPSILON / 2 * np.abs(found[0]) + TINY
    for power, value in enumerate(coefficients):
        if not math.isfinite(value):
            raise InputError(
                f"Coefficient {power} is too large for float64. Use a lower order, or ",
                Option("digits", 17),
                ".",
            )
    coefficients.flags.writeable = errors.flags.writeable = False
    return coefficients, errors
