"""Horner's rule in integers, as the generated code does it, and what can be proved of it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.polynomial import polyval

from polytame.arrays import Array

LEAST, MOST = -(2**31), 2**31 - 1


@dataclass(frozen=True)
class FixedHorner:
    """A polynomial in t / 2^shift, which is below 1. t is a distance up to `span`, >> `drop`.

    Each step is y ← cₖ + (y·t >> shift). All coefficients but the constant have `extra` more bits
    of fraction, which the last step shifts away.
    """

    coefficients: tuple[int, ...]
    span: int
    drop: int = 0
    extra: int = 0

    @cached_property
    def shift(self) -> int:
        return (self.span >> self.drop).bit_length()

    @cached_property
    def _steps(self) -> list[tuple[int, int]]:
        """The coefficient and the shift of each."""
        lower = list(enumerate(self.coefficients[:-1]))[::-1]
        return [(value, self.shift + (0 if power else self.extra)) for power, value in lower]

    def __call__(self, distances: np.ndarray) -> np.ndarray:
        t = distances.astype(np.int64) >> self.drop
        y = np.full_like(t, self.coefficients[-1])
        for coefficient, shift in self._steps:
            y = coefficient + (y * t >> shift)
        return y

    def extents(self) -> tuple[int, int]:
        """The largest sizes of a sum or its terms, and of a product, by interval arithmetic."""
        low = high = self.coefficients[-1]
        end, sums, products = self.span >> self.drop, abs(high), 0
        for coefficient, shift in self._steps:
            low, high = min(low, 0) * end, max(high, 0) * end
            products = max(products, -low, high)
            low, high = coefficient + (low >> shift), coefficient + (high >> shift)
            sums = max(sums, abs(coefficient), -low, high)
        return sums, products

    def enclosure(self, distances: Array) -> tuple[Array, float]:
        """Smooth upper bounds on y, and how far below them it can be.

        Each shift loses less than 1, which later steps only shrink.
        """
        powers, unit = np.array(self.coefficients, float), 2.0 ** (self.shift + self.drop)
        powers[1:] /= 2.0**self.extra
        dropped = float(np.abs(powers) @ np.arange(powers.size)) * (2**self.drop - 1) / unit
        lost = sum(2.0 ** -(self.extra if step else 0) for step in range(powers.size - 1))
        return polyval(distances / unit, powers) + dropped, lost + 2 * dropped

    def is_proved_monotone(self, sign: int) -> bool:
        """The last shift keeps order, and the d − 1 before it lose less than d − 1 in all.

        So it is enough that the exact polynomial moves by d − 1 at each step of t. It does if no
        Bernstein coefficient of what is left of its slope is negative. All are exact integers,
        times a positive factor.
        """
        slope = [sign * power * value for power, value in enumerate(self.coefficients)][1:]
        if not slope:
            return True
        degree, end = len(slope) - 1, self.span >> self.drop
        slope[0] -= degree << self.shift
        scaled = [value * end**k << self.shift * (degree - k) for k, value in enumerate(slope)]
        return all(
            sum(math.comb(degree - k, j - k) * scaled[k] for k in range(j + 1)) >= 0
            for j in range(degree + 1)
        )
