"""Arithmetic on (high, low) pairs of floats or lanes, good to about 32 digits.

Each operation recovers its own rounding error exactly (Knuth's two-sum, and a fused multiply-add
for products) and carries it in the low part.
"""

from polytame.kernels.compiled import inline
from polytame.kernels.lanes import Lanes, fma

Pair = tuple[Lanes, Lanes]


@inline
def two_sum(a: Lanes, b: Lanes) -> Pair:
    high = a + b
    from_b = high - a
    return high, (a - (high - from_b)) + (b - from_b)


@inline
def add(a: Pair, b: Pair) -> Pair:
    high, error = two_sum(a[0], b[0])
    return high, error + (a[1] + b[1])


@inline
def multiply(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, fma(a[0], b[1], fma(a[1], b[0], fma(a[0], b[0], -high)))


@inline
def add_small_product(total: Pair, a: Pair, b: Pair) -> Pair:
    """total + a·b in half the operations, if a·b is at most half as large as the total.

    The two high parts then differ by an exact float (Sterbenz's lemma). A sum that starts from a
    bias of four times its terms' sizes meets the condition throughout.
    """
    high = fma(a[0], b[0], total[0])
    error = fma(a[0], b[0], total[0] - high)
    return high, total[1] + fma(a[0], b[1], fma(a[1], b[0], error))


@inline
def scale(a: Pair, power_of_two: float) -> Pair:
    return a[0] * power_of_two, a[1] * power_of_two


@inline
def reciprocal(a: Pair) -> Pair:
    high = 1.0 / a[0]
    return high, high * (fma(-high, a[0], 1.0) - high * a[1])
