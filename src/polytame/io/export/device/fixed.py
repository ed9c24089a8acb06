"""Segments in 32-bit fixed point.

With t = (x − start) >> drop, each step of Horner's rule is y ← cₖ + (y·t >> shift). Coefficients
count 2^−guard of a unit of the result, so that the result is y >> guard.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.polynomial.polynomial import polyval

from polytame.arrays import EPSILON, Array, Domain
from polytame.errors import InputError, Message, Option, warn
from polytame.functions.function import Function
from polytame.io.export.device.reference import BETWEEN_SAMPLES, Reference
from polytame.io.export.device.table import Segment, SegmentTable
from polytame.polynomial.polynomial import Polynomial

_LEAST, _MOST = -(2**31), 2**31 - 1
_TYPES = ("int8", "uint8", "int16", "uint16", "int32")
_HEADROOM = 3  # bits, since a coefficient can be larger than any value
_RESOLUTION = 2.0**-24  # of the largest result: a default tolerance that leaves room for rounding
_LISTED = 2**12  # a segment with no more inputs is run on each of them
_DROPPED_SHARE = 1 / 16  # of the tolerance
_FEW_INPUTS = 16


class Integers:
    def nearest(self, x: Array) -> Array:
        return np.rint(x)

    def next(self, x: Array, side: int) -> Array:
        return x + side

    def ends(self, domain: Domain) -> Domain:
        first, last = _inward(domain)
        first, last = max(first, _LEAST), min(last, _MOST)
        count = int(max(last - first + 1, 0))
        shortage = Message(
            Option("number", "int32"),
            f" takes x as a 32-bit integer, and the domain, {domain[0]:.12g} to {domain[1]:.12g}, "
            f"holds {count or 'none'} of those. Fit with x as the device reads it, such as a "
            "converter's counts, or use ",
            Option("number", "float32"),
            ".",
        )
        if count < 2:
            raise InputError(shortage)
        if count < _FEW_INPUTS and (first, last) != domain:
            warn(shortage)
        return first, last


def arithmetics(function: Function, scale: float, tolerance: float | None) -> list["FixedPoint"]:
    """With as many guard bits as there is room for, and with the few that may be enough."""
    reference = Reference(function, Integers())
    if not (largest := reference.size * scale) <= _MOST:
        raise InputError(
            Option("scale", scale),
            f" takes y, which reaches {reference.size:.4g} in size, past 32 bits. Use ",
            Option("scale", 10.0 ** math.floor(math.log10(_MOST / reference.size))),
            " or less.",
        )
    tolerance = tolerance or max(1 / scale, _RESOLUTION * reference.size)
    most = max(31 - _HEADROOM - math.frexp(max(largest, 1.0))[1], 0)
    least = max(3 - math.frexp(tolerance * scale)[1], 0)
    guards = [most, *(guard for guard in (least, least + 2, least + 4) if guard < most)]
    low, high = reference.bounds
    limits = _inward((max(low * scale, _LEAST), min(high * scale, _MOST)))
    return [FixedPoint(reference, tolerance, limits, scale, guard) for guard in guards]


def _inward(interval: Domain) -> Domain:
    """The outermost integers, with room for the rounding of a logarithm or a product."""
    low, high = interval
    slack = 64 * EPSILON
    return float(np.ceil(low - slack * abs(low))), float(np.floor(high + slack * abs(high)))


@dataclass(frozen=True)
class FixedPoint:
    reference: Reference
    tolerance: float
    limits: Domain
    scale: float
    guard: int

    c_type: ClassVar[str] = "int32_t"
    headers: ClassVar[tuple[str, ...]] = ("stdint.h",)

    @property
    def _gain(self) -> float:
        """From y to the coefficients' unit."""
        return self.scale * 2.0**self.guard

    def segment(
        self, first: float, last: float, degree: int, previous: Segment | None
    ) -> Segment | None:
        if (span := int(last - first)) > _MOST:
            return None
        # Where the curve is nearly level, rounding could turn it back. Steps of several inputs
        # rise by more, and a line cannot turn at all.
        shape = self._shape(first, last, min(degree, span))
        steepest = np.abs(shape) @ np.arange(shape.size) / max(span, 1)
        stride = _DROPPED_SHARE * self.tolerance * self._gain / max(steepest, EPSILON)
        drop = min(math.frexp(stride)[1], span.bit_length()) - 1
        attempts = [(shape.size - 1, 0), *[(shape.size - 1, drop)] * (drop > 0), (1, 0)]
        for own_degree, own_drop in attempts:
            own = shape if own_degree == shape.size - 1 else self._shape(first, last, own_degree)
            coefficients, shift = self._rounded(own, span, own_drop)
            coefficients[0] = self._continuing(coefficients[0], first, previous)
            horner = _FixedHorner(coefficients, shift, own_drop, span)
            if horner.widest_sum > _MOST:
                return None
            error, is_ordered = self._examined(horner, first, last)
            if not error <= self.tolerance:
                return None
            if is_ordered:
                scaling = {"shift": float(shift), "drop": float(own_drop)}
                result = int(horner(np.array(span))) >> self.guard
                is_wide = horner.widest_product > _MOST
                return Segment(first, last, [*coefficients], scaling, error, result, is_wide)
        return None

    def _shape(self, first: float, last: float, degree: int) -> Array:
        return self.reference.interpolant(first, last, degree) * self._gain

    def _rounded(self, shape: Array, span: int, drop: int) -> tuple[list[int], int]:
        """Coefficients in t / 2^shift, which is below 1, and the shift."""
        shift = (span >> drop).bit_length()
        stretched = shape * (2.0 ** (shift + drop) / max(span, 1)) ** np.arange(shape.size)
        # With half a unit added, the last shift rounds to the nearest.
        coefficients = [math.floor(shape[0] + 2.0**self.guard / 2), *map(round, stretched[1:])]
        while coefficients[1:] and not coefficients[-1]:
            coefficients.pop()
        return coefficients, shift

    def _continuing(self, constant: int, first: float, previous: Segment | None) -> int:
        """Moved, if need be, so that a monotone curve does not step back from the last segment."""
        if previous is None:
            return constant
        directions = self.reference.directions(previous.last, first)
        if 1 in directions:
            constant = max(constant, previous.last_result << self.guard)
        if -1 in directions:
            constant = min(constant, (previous.last_result + 1 << self.guard) - 1)
        return constant

    def _examined(self, horner: "_FixedHorner", first: float, last: float) -> tuple[float, bool]:
        """The worst error, and whether the results keep the curve's direction."""
        reference, directions = self.reference, self.reference.directions(first, last)
        if horner.span < _LISTED:
            distances = np.arange(horner.span + 1)
            results = horner(distances) >> self.guard
            error = np.abs(results / self.scale - reference(first + distances)).max()
            is_ordered = all((sign * np.diff(results) >= 0).all() for sign in directions)
            return float(error) + reference.rounding, is_ordered
        x, y = reference.samples(first, last)
        highest, shortfall = horner.enclosure(x - first)
        shortfall += 2**self.guard - 1
        middle = highest - shortfall / 2 - y * self._gain
        bound = (BETWEEN_SAMPLES * np.abs(middle).max() + shortfall / 2) / self._gain
        bound = float(bound) + reference.rounding
        return bound, bound <= self.tolerance and all(map(horner.is_proved_monotone, directions))

    def storage(self, values: Array) -> tuple[int, str]:
        limits = map(np.iinfo, _TYPES)
        fitting = next(own for own in limits if own.min <= values.min() <= values.max() <= own.max)
        return fitting.bits // 8, f"{fitting.dtype}_t"

    def literal(self, value: float) -> str:
        return "INT32_MIN" if value == _LEAST else str(int(value))

    def evaluation(self, table: SegmentTable, fields: dict[str, str]) -> list[str]:
        distance = "x" if fields["start"] == "0" else f"x - {fields['start']}"
        t = distance if fields["drop"] == "0" else f"({distance}) >> {fields['drop']}"
        product = "(int32_t)(((int64_t)y * t) >> {})" if table.is_wide else "((y * t) >> {})"
        product = product.format(fields["shift"])
        return [
            f"const int32_t t = {t};",
            f"int32_t y = {fields[f'c{table.degree}']};",
            *(f"y = {fields[f'c{power}']} + {product};" for power in range(table.degree)[::-1]),
            *([f"y >>= {self.guard};"] if self.guard else []),
        ]

    def guards(self) -> list[str]:
        return []

    def remarks(self, table: SegmentTable) -> list[str]:
        sentences, whole = ["No x makes it overflow."], (self.reference.first, self.reference.last)
        for interval, sign in self.reference.monotone:
            where = "" if interval == whole else " from {:.0f} to {:.0f}".format(*_inward(interval))
            sentences.append(f"It never {'falls' if sign > 0 else 'rises'} as x rises{where}.")
        return sentences

    def remedy(self) -> Message:
        if self.tolerance * self.scale < 1:
            return Message(
                f"Results are rounded to steps of {1 / self.scale:g} in y. Raise ",
                Option("scale"),
                " or the tolerance.",
            )
        return Message("Raise the tolerance.")


class _FixedHorner:
    """The generated arithmetic, at distances from 0 to `span`."""

    def __init__(self, coefficients: list[int], shift: int, drop: int, span: int) -> None:
        self.coefficients, self.shift, self.drop, self.span = coefficients, shift, drop, span
        # Interval arithmetic, in Python's exact integers, covers every t at once.
        low = high = coefficients[-1]
        self.widest_sum, self.widest_product = abs(high), 0
        for coefficient in coefficients[-2::-1]:
            low, high = min(low, 0) * (span >> drop), max(high, 0) * (span >> drop)
            self.widest_product = max(self.widest_product, -low, high)
            low, high = coefficient + (low >> shift), coefficient + (high >> shift)
            self.widest_sum = max(self.widest_sum, abs(coefficient), -low, high)

    def __call__(self, distances: np.ndarray) -> np.ndarray:
        t = distances.astype(np.int64) >> self.drop
        y = np.full_like(t, self.coefficients[-1])
        for coefficient in self.coefficients[-2::-1]:
            y = coefficient + (y * t >> self.shift)
        return y

    def enclosure(self, distances: Array) -> tuple[Array, float]:
        """Smooth upper bounds on y, and how far below them it can be.

        Each shift loses less than 1, which later steps only shrink.
        """
        powers, unit = np.array(self.coefficients, float), 2.0 ** (self.shift + self.drop)
        dropped = float(np.abs(powers) @ np.arange(powers.size)) * (2**self.drop - 1) / unit
        return polyval(distances / unit, powers) + dropped, powers.size - 1 + 2 * dropped

    def is_proved_monotone(self, sign: int) -> bool:
        """The last shift keeps order, and the d − 1 before it lose less than d − 1 in all.

        So it is enough that the exact polynomial moves by d − 1 at each step of t.
        """
        _, *rest = self.coefficients
        if not rest:
            return True
        rest[0] -= sign * (len(rest) - 1 << self.shift)
        shape, end = "increasing" if sign > 0 else "decreasing", self.span >> self.drop
        return bool(Polynomial([0, *rest]).certify(shape, on=(0, end / 2**self.shift)))
