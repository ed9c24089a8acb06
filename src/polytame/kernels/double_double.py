"""Arithmetic on (high, low) pairs of floats, arrays or lanes, good to about 32 digits.

Each operation recovers its own rounding error exactly (Knuth's two-sum, and a fused multiply-add
for products) and carries it in the low part.
"""

from typing import Any

import numpy as np

from polytame.kernels.deferred import shared

Values = Any
Pair = Any  # a tuple, or an array of two rows

_LEADING_BITS = np.int64(-(2**27))  # the sign, the exponent and 26 significant bits


def _halves(a: Values) -> Pair:
    """Unlike Veltkamp's split, a mask cannot overflow."""
    high = (np.asarray(a, np.float64).view(np.int64) & _LEADING_BITS).view(np.float64)
    return high, a - high


def _product_error(a: Values, b: Values, product: Values) -> Values:
    """Dekker's, since NumPy has no fused multiply-add."""
    (a_high, a_low), (b_high, b_low) = _halves(a), _halves(b)
    return a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low


@shared("polytame.kernels.lanes:fused")
def fma(a: Values, b: Values, c: Values) -> Values:
    """a·b + c, with next to no error before the last rounding."""
    total, rest = two_sum(a * b, c)
    return total + (rest + _product_error(a, b, a * b))


@shared()
def two_sum(a: Values, b: Values) -> Pair:
    high = a + b
    from_b = high - a
    return high, (a - (high - from_b)) + (b - from_b)


@shared()
def add(a: Pair, b: Pair) -> Pair:
    high, error = two_sum(a[0], b[0])
    return high, error + (a[1] + b[1])


def _multiply(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, fma(a[0], b[1], fma(a[1], b[0], fma(a[0], b[0], -high)))


@shared(_multiply)
def multiply(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, _product_error(a[0], b[0], high) + a[1] * b[0] + a[0] * b[1]


@shared()
def add_small_product(total: Pair, a: Pair, b: Pair) -> Pair:
    """total + a·b in half the operations, if a·b is at most half as large as the total.

    The two high parts then differ by an exact float (Sterbenz's lemma). A sum that starts from a
    bias of four times its terms' sizes meets the condition throughout.
    """
    high = fma(a[0], b[0], total[0])
    error = fma(a[0], b[0], total[0] - high)
    return high, total[1] + fma(a[0], b[1], fma(a[1], b[0], error))


@shared()
def scale(a: Pair, power_of_two: float) -> Pair:
    return a[0] * power_of_two, a[1] * power_of_two


@shared()
def reciprocal(a: Pair) -> Pair:
    high = 1.0 / a[0]
    return high, high * (fma(-high, a[0], 1.0) - high * a[1])
