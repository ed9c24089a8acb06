"""Numbers written to the digits that matter."""

import decimal
import math
import re
from decimal import Decimal

_FLOAT_DIGITS = 17
_PLAIN_EXPONENTS = range(-4, 9)  # of numbers that are written with no power of ten
_EVERY_DIGIT = decimal.Context(prec=decimal.MAX_PREC)


def with_uncertainty(value: float, uncertainty: float, digits: int = 2) -> str:
    """The concise form of the GUM (7.2.2): the brackets hold the uncertainty of the last digits.

    Where the uncertainty is zero, unknown or finer than float64, the value has every digit.

    Examples
    --------
    >>> with_uncertainty(0.0021826977, 0.00066793877)
    '0.00218(67)'
    >>> with_uncertainty(2.440107e-5, 5.9004e-8), with_uncertainty(48210.0, 1260.0)
    ('2.4401(59)e-05', '4.82(13)e+04')
    """
    if not (math.isfinite(value) and 0 < uncertainty < math.inf):
        return repr(float(value))
    rounded = decimal.Context(prec=digits).create_decimal(float(uncertainty))
    place = rounded.adjusted() - digits + 1
    if value and Decimal(float(value)).adjusted() - place >= _FLOAT_DIGITS:
        return repr(float(value))
    shown = to_place(value, place)
    exponent = max(abs(shown), rounded).adjusted()
    brackets = f"({rounded.scaleb(-place):.0f})"
    if place <= 0 and exponent in _PLAIN_EXPONENTS:
        return f"{shown:f}{brackets}"
    return f"{shown.scaleb(-exponent):f}{brackets}e{exponent:+03d}"


def rounded_text(value: float, step: float) -> str:
    """To the coarsest decimal place that is no larger than `step`, with no trailing zeros.

    Examples
    --------
    >>> rounded_text(3.14159, 0.005), rounded_text(1999.7, 10), rounded_text(0.1, 0)
    ('3.142', '2000', '0.1')
    """
    if math.isfinite(value) and 0 < step < math.inf:
        value = float(to_place(value, math.floor(math.log10(step))))
    return repr(value).removesuffix(".0")


def beside_uncertainty(value: float, uncertainty: float, digits: int = 2) -> str:
    """The value alone, to the place of its uncertainty's last digit.

    Examples
    --------
    >>> beside_uncertainty(-0.14938, 0.0041), beside_uncertainty(48213.0, 1260.0)
    ('-0.1494', '48200')
    """
    text = re.sub(r"\(.*\)", "", with_uncertainty(value, uncertainty, digits))
    number = Decimal(text)
    return f"{number:f}" if number.is_finite() and number.adjusted() in _PLAIN_EXPONENTS else text


def to_place(value: float, place: int) -> Decimal:
    """The nearest multiple of 10 to this power. It is never a negative zero."""
    rounded = Decimal(float(value)).quantize(Decimal(1).scaleb(place), context=_EVERY_DIGIT)
    return rounded or abs(rounded)
