"""Horner's rule in integers, as the generated code does it, and what can be proved of it."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial.polynomial import polyval

from polytame.arrays import Array

LEAST, MOST = -(2**31), 2**31 - 1


def bits_of(span: int, origin: int) -> int:
    """Of the power of two that scales the distances: above them all or, about a middle, nearest."""
    return round(math.log2(span - origin)) if origin else span.bit_length()


@dataclass(frozen=True)
class FixedHorner:
    """A polynomial in t / 2^shift, for inputs from 0 to `span`. t is (input − `origin`) >> `drop`.

    Each step is y ← cₖ + (y·t >> shift). All coefficients but the constant have `extra` more bits
    of fraction, which the last step shifts away.
    """

    coefficients: tuple[int, ...]
    span: int
    drop: int = 0
    extra: int = 0
    origin: int = 0

    @cached_property
    def shift(self) -> int:
        return bits_of(self.span, self.origin) - self.drop

    @property
    def _ends(self) -> tuple[int, int]:
        """Of t."""
        return -self.origin >> self.drop, self.span - self.origin >> self.drop

    @property
    def _growth(self) -> Array:
        """The most that the powers of t / 2^shift reach in size, or 1 if that is more."""
        low, high = self._ends
        reach = max(max(-low, high + 1) / 2**self.shift, 1.0)
        return np.asarray(reach ** np.arange(len(self.coefficients)))

    @cached_property
    def _steps(self) -> list[tuple[int, int]]:
        """The coefficient and the shift of each."""
        lower = list(enumerate(self.coefficients[:-1]))[::-1]
        return [(value, self.shift + (0 if power else self.extra)) for power, value in lower]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        t = inputs.astype(np.int64) - self.origin >> self.drop
        y = np.full_like(t, self.coefficients[-1])
        for coefficient, shift in self._steps:
            y = coefficient + (y * t >> shift)
        return y

    def extents(self) -> tuple[int, int]:
        """The largest sizes of a sum or its terms, and of a product, by interval arithmetic."""
        low = high = self.coefficients[-1]
        ends, sums, products = self._ends, abs(high), 0
        for coefficient, shift in self._steps:
            low, *_, high = sorted(y * t for y in (low, high) for t in ends)
            products = max(products, -low, high)
            low, high = coefficient + (low >> shift), coefficient + (high >> shift)
            sums = max(sums, abs(coefficient), -low, high)
        return sums, products

    def enclosure(self, inputs: Array) -> tuple[Array, float]:
        """Upper bounds on y, which are smooth on each side of the origin, and how far below them
        it can be.

        Each shift loses less than 1, which later steps multiply by a power of t / 2^shift. Where
        that is negative, the loss is a gain.
        """
        powers, unit = np.array(self.coefficients, float), 2.0 ** (self.shift + self.drop)
        losses = self._growth[:-1]
        for own in (powers, losses):
            own[1:] /= 2.0**self.extra
        steepest = float(np.abs(powers) * self._growth @ np.arange(powers.size))
        dropped = steepest * (2**self.drop - 1) / unit
        gained = losses[1::2].sum() * (inputs < self.origin)
        highest = polyval((inputs - self.origin) / unit, powers) + dropped + gained
        return highest, float(losses.sum()) + 2 * dropped

    def is_proved_monotone(self, sign: int) -> bool:
        """The last shift keeps order, and what those before it lose varies by a bounded amount.

        So it is enough that the exact polynomial moves by as much at each step of t. It does if no
        Bernstein coefficient of what is left of its slope is negative. All are exact integers,
        times a positive factor.
        """
        slope = [sign * power * value for power, value in enumerate(self.coefficients)][1:]
        if not slope:
            return True
        degree, (low, high) = len(slope) - 1, self._ends
        slope[0] -= math.ceil(self._growth[1:-1].sum()) << self.shift
        of_t = [value << self.shift * (degree - k) for k, value in enumerate(slope)]
        of_share = [
            sum(math.comb(j, k) * of_t[j] * low ** (j - k) for j in range(k, degree + 1))
            * (high - low) ** k
            for k in range(degree + 1)
        ]
        return all(
            sum(math.comb(degree - k, j - k) * of_share[k] for k in range(j + 1)) >= 0
            for j in range(degree + 1)
        )
