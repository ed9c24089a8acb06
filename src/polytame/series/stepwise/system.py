"""The small system on which every step is taken, in as many digits as it needs.

Its numbers are Decimals in NumPy arrays of objects: their arithmetic runs in C, and their
precision, unlike mpmath's or flint's, belongs to one thread.
"""

import decimal
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError

Decimals = np.ndarray

ZERO = Decimal(0)
FLOAT_DIGITS = 16
_GUARD_DIGITS = 20
_MOST_PRECISION = 26_000
_MOST_WORK = 2e12  # terms³ × precision²: about half a minute


def decimal_precision(precision: int) -> AbstractContextManager[decimal.Context]:
    """Decimal arithmetic at this many digits, whatever the caller's own settings are."""
    traps = [decimal.InvalidOperation, decimal.DivisionByZero]
    limits = decimal.MIN_EMIN, decimal.MAX_EMAX
    return decimal.localcontext(
        decimal.Context(precision, decimal.ROUND_HALF_EVEN, *limits, traps=traps)
    )


def from_rationals(values: Iterable[Any]) -> Decimals:
    return np.array([Decimal(int(value.p)) / int(value.q) for value in values], dtype=object)


def from_floats(values: Array) -> Decimals:
    return np.asarray(np.frompyfunc(Decimal.from_float, 1, 1)(values))


@dataclass(frozen=True)
class CrossProducts:
    """What the steps need to know of the rows, whichever way they were read."""

    # At the precision in force: the weighted inner products among g₀, g₁, … and y, and Σ weights.
    sums: Callable[[], tuple[Decimals, Decimal]]
    rows: int
    data_digits: int
    lost_digits: int  # a guess at the digits that cancel among the functions
    independent: bool  # if this is not known, a greater loss means that they are not
    known_noise: bool  # the weights are 1/sigma²


@dataclass(frozen=True)
class System:
    """The sum of squares of coefficients a is ‖projection − factor·a‖² + remainder."""

    gram: Decimals
    factor: Decimals
    inverse: Decimals
    projection: Decimals
    remainder: Decimal
    total_weight: Decimal
    spare_rows: int
    known_noise: bool
    data_digits: int
    precision: int

    @property
    def total(self) -> Decimal:
        return Decimal(self.gram[-1, -1])

    @property
    def noise_variance(self) -> Decimal | None:
        """At weight 1. It comes from the joint fit, since one pass's bias is not noise."""
        if self.known_noise:
            return Decimal(1)
        return self.zero_if_round_off(self.remainder) / self.spare_rows if self.spare_rows else None

    def zero_if_round_off(self, residual_sum: Decimal) -> Decimal:
        """Zero, where a sum is only the round-off of its own subtraction."""
        return residual_sum if residual_sum > self.total.scaleb(-3 * self.data_digits) else ZERO


def factorised(cross_products: CrossProducts, size: int) -> System:
    """Cholesky's factor, at a precision that is raised until it covers the digits that cancel."""
    allowed_loss = cross_products.lost_digits
    while True:
        # A residual as small as the data's last digit is squared, and must still keep its digits.
        precision = 3 * cross_products.data_digits + 2 * allowed_loss + _GUARD_DIGITS
        if precision > _MOST_PRECISION or size**3 * precision**2 > _MOST_WORK:
            raise InputError(
                f"These {size} terms would need arithmetic in {precision:,} digits, which takes "
                "too long. Use fewer terms or digits or, if x lies far from zero, subtract its "
                "centre."
            )
        with decimal_precision(precision):
            gram, total_weight = cross_products.sums()
            upper, inverse = _cholesky(gram, allowed_loss)
            if len(upper) == size:
                projection = upper[:, -1]
                return System(
                    gram,
                    upper[:, :-1],
                    inverse,
                    projection,
                    gram[-1, -1] - projection @ projection,
                    total_weight,
                    cross_products.rows - size,
                    cross_products.known_noise,
                    cross_products.data_digits,
                    precision,
                )
        if not cross_products.independent:
            raise InputError(
                f"On these x, functions[{len(upper)}] is zero or a combination of those before "
                f"it, to {allowed_loss} digits. Leave it out, or give more distinct x values."
            )
        allowed_loss *= 2


def _cholesky(gram: Decimals, allowed_loss: int) -> tuple[Decimals, Decimals]:
    """The factor's rows, up to the first function that loses too many digits, and its inverse."""
    size = len(gram) - 1
    upper, inverse = np.full((size, size + 1), ZERO), np.full((size, size), ZERO)
    for k in range(size):
        row = gram[k, k:] - upper[:k, k] @ upper[:k, k:]
        if row[0] <= 0:
            return upper[:k], inverse
        upper[k, k:] = row / row[0].sqrt()
        inverse[k, k] = 1 / upper[k, k]
        inverse[:k, k] = inverse[:k, :k] @ upper[:k, k] * -inverse[k, k]
        if max(inverse[:, k] ** 2 * gram.diagonal()[:-1]) > Decimal(100) ** allowed_loss:
            return upper[:k], inverse
    return upper, inverse
