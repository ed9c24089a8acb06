"""Segments in IEEE single precision: Horner's rule in t = (x − start)·gain."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import InputError, Message, Option
from polytame.functions.function import Function
from polytame.functions.space import Space
from polytame.io.export.device.reference import BETWEEN_SAMPLES, Reference
from polytame.io.export.device.table import Segment, SegmentTable
from polytame.polynomial.polynomial import Polynomial
from polytame.polynomial.rounding import rounded_up

ROUNDOFF = 2.0**-24
SMALLEST = 2.0**-126  # a processor may flush anything less to zero
_LARGEST = 2.0**126  # leaves room for the difference of two numbers
_PLAIN_POWERS = 64  # t is scaled only if its highest power would pass 2 to the ± this
_DEFAULT_TOLERANCE = 1e-6  # of the largest y, or of each y under relative error


class Singles:
    def nearest(self, x: Array) -> Array:
        return x.clip(-_LARGEST, _LARGEST).astype(np.float32).astype(float)

    def next(self, x: Array, side: int) -> Array:
        return np.nextafter(x.astype(np.float32), np.float32(side * np.inf)).astype(float)

    def show(self, x: float) -> str:
        return str(np.float32(x))

    def ends(self, domain: Domain) -> Domain:
        first, last = self.nearest(np.array(domain)).tolist()
        if max(-first, last) >= _LARGEST or last - first < SMALLEST / ROUNDOFF:
            raise InputError(
                f"A float cannot hold x from {domain[0]:.17g} to {domain[1]:.17g}. "
                "Shift or rescale x, and fit again."
            )
        return first, last

    def literal(self, x: float) -> str:
        return self.show(x) + "f"

    def inward(self, interval: Domain) -> Domain:
        """The outermost floats within it."""
        low, high = self.nearest(np.array(interval))
        low = self.next(low, 1) if low < interval[0] else low
        high = self.next(high, -1) if high > interval[1] else high
        return float(low), float(high)


SINGLES = Singles()


def require_held(size: float) -> None:
    if size >= _LARGEST or 0 < size < SMALLEST / ROUNDOFF:
        raise InputError(
            f"A float cannot hold y, whose size is {size:.3g}. Rescale y, and fit again."
        )


def arithmetic(function: Function, tolerance: float | None) -> "SinglePrecision":
    reference = Reference(function, SINGLES)
    require_held(reference.size)
    least = BETWEEN_SAMPLES * ROUNDOFF * reference.size
    if tolerance is not None and tolerance < least:
        raise InputError(
            Option("tolerance", tolerance),
            f" cannot be met in float, which rounds a y of {reference.size:.4g} by up to "
            f"{least:.2g}. Raise it, or leave it out.",
        )
    tolerance = tolerance or rounded_up(_DEFAULT_TOLERANCE * (reference.size or 1.0))
    return SinglePrecision(reference, tolerance, SINGLES.inward(reference.bounds))


def relative(function: Function, tolerance: float | None, zero_order: int) -> "SinglePrecision":
    """No sum keeps its relative error at a zero, so the table is of y / x^zero_order."""
    if zero_order:
        require_held(Reference(function, SINGLES).size)
        function = _divided(function, zero_order)
    reference = Reference(function, SINGLES)
    require_held(reference.size)
    require_held(float(np.abs(reference.y).min()))
    limits = SINGLES.inward(reference.bounds)
    return SinglePrecision(reference, tolerance or _DEFAULT_TOLERANCE, limits, True, zero_order)


def _divided(function: Function, zero_order: int) -> Function:
    own, whole = function.space.input, function.polynomial
    assert isinstance(whole, Polynomial)
    quotient = whole // Polynomial([0] * zero_order + [1], "power")
    factor = replace(function.space.factor, basis=quotient.frame)
    space = Space((replace(own, factors=dict.fromkeys(own.factors, factor)),))
    return replace(function, space=space, coefficients=quotient.coefficients[None])


@dataclass(frozen=True)
class SinglePrecision:
    reference: Reference
    tolerance: float
    limits: Domain
    is_relative: bool = False
    zero_order: int = 0  # the table's value is multiplied by x so many times

    scale: ClassVar[float] = 1.0
    c_type: ClassVar[str] = "float"

    @property
    def _refuses_outside(self) -> bool:
        return self.reference.function.space.factor.extrapolate == "raise"

    @property
    def headers(self) -> tuple[str, ...]:
        return ("math.h",) if self._refuses_outside else ()

    def segment(
        self, first: float, last: float, degree: int, previous: Segment | None
    ) -> Segment | None:
        shape = self.reference.interpolant(first, last, degree if last > first else 0)
        length, powers = (last - first) or 1.0, np.arange(shape.size)
        exponent, size = math.frexp(length)[1], math.frexp(self.reference.size)[1]
        is_plain = abs(exponent) * degree + abs(size) <= _PLAIN_POWERS
        gain = 1.0 if is_plain else 2.0 ** -max(exponent, -126)
        coefficients = SINGLES.nearest(shape / (length * gain) ** powers)
        coefficients[np.abs(coefficients) < SMALLEST] = 0.0
        x, y = self.reference.samples(first, last)
        values, rounding = _with_rounding(coefficients, (x - first) * gain, is_exact=not first)
        errors = (np.abs(values - y) + rounding) / self._units(y) + ROUNDOFF * self.zero_order
        error = BETWEEN_SAMPLES * float(errors.max())
        if not error <= self.tolerance:
            return None
        return Segment(first, last, coefficients.tolist(), {"gain": gain}, error)

    def _units(self, y: Array) -> Array | float:
        return np.abs(y) + SMALLEST if self.is_relative else 1.0

    def storage(self, values: Array) -> tuple[int, str]:
        return 4, "float"

    def literal(self, value: float) -> str:
        return SINGLES.literal(value)

    def evaluation(self, table: SegmentTable, fields: dict[str, str]) -> list[str]:
        distance = "x" if fields["start"] == "0.0f" else f"x - {fields['start']}"
        t = distance if fields["gain"] == "1.0f" else f"({distance}) * {fields['gain']}"
        return [
            f"const float t = {t};",
            f"float y = {fields[f'c{table.degree}']};",
            *(f"y = {fields[f'c{power}']} + y * t;" for power in range(table.degree)[::-1]),
            *["y *= x;"] * self.zero_order,
        ]

    def guards(self) -> list[str]:
        first, last = self.literal(self.reference.first), self.literal(self.reference.last)
        return [f"if (x < {first} || x > {last}) return NAN;"] if self._refuses_outside else []

    def remarks(self, table: SegmentTable) -> list[str]:
        reference = self.reference
        x = np.setdiff1d(reference.x[:-1], reference.breakpoints)
        y, sentences = reference(x), []
        moves = np.abs(reference(SINGLES.next(x, 1)) - y) / self._units(y)
        if (move := moves.max(initial=0.0) / 2 + ROUNDOFF * self.zero_order) > table.error:
            sentences.append(
                f"That is at the float given. Rounding x to a float moves y by up to {move:.2g}"
                f"{' (relative)' * self.is_relative}."
            )
        if self.zero_order:
            sentences.append(
                f"It is multiplied by x^{self.zero_order}, which keeps that error near 0, "
                "unless the result underflows."
            )
        return sentences

    def remedy(self) -> Message:
        return Message("Raise the tolerance.")


def _with_rounding(coefficients: Array, t: Array, is_exact: bool) -> tuple[Array, Array]:
    """The polynomial, and Wilkinson's running bound on its rounding, with t's unless it is exact.

    A fused multiply-add only leaves one of these roundings out, so the bound holds there too.
    """
    y, slope, bound = np.full_like(t, coefficients[-1]), np.zeros_like(t), np.zeros_like(t)
    for coefficient in coefficients[-2::-1]:
        slope, product = y + slope * t, y * t
        y = coefficient + product
        bound = bound * t + ROUNDOFF * (np.abs(product) + np.abs(y)) + 2 * SMALLEST
        bound[np.maximum(np.abs(product), np.abs(y)) >= _LARGEST] = _LARGEST
    return y, bound if is_exact else bound + ROUNDOFF * np.abs(slope) * t
