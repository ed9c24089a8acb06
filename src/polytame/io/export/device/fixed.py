"""Segments in 32-bit fixed point.

Sums have `guard` bits of fraction below a unit of the result, which a last shift rounds away.
"""

import math
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from polytame.arrays import EPSILON, Array, Domain
from polytame.errors import InputError, Message, Option, warn
from polytame.functions.function import Function
from polytame.io.export.device.horner import LEAST, MOST, FixedHorner, bits_of
from polytame.io.export.device.reference import BETWEEN_SAMPLES, Reference
from polytame.io.export.device.table import Segment, SegmentTable
from polytame.polynomial.rounding import rounded_up

_TYPES = ("int8", "uint8", "int16", "uint16", "int32")
_HEADROOM = 3  # bits, since a coefficient can be larger than any value
_RESOLUTION = 2.0**-24  # of the largest result: a default tolerance that leaves room for rounding
_LISTED = 2**12  # a segment with no more inputs is run on each of them
_DROPPED_SHARE = 1 / 16  # of the tolerance
_FEW_INTEGERS = 16
_SCALING = ("origin", "shift", "drop", "extra")


class Integers:
    def nearest(self, x: Array) -> Array:
        return np.rint(x)

    def next(self, x: Array, side: int) -> Array:
        return x + side

    def show(self, x: float) -> str:
        return str(int(x))

    def ends(self, domain: Domain) -> Domain:
        first, last = _inward(domain)
        first, last = max(first, LEAST), min(last, MOST)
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
        if count < _FEW_INTEGERS:
            warn(shortage)
        return first, last


def arithmetics(function: Function, scale: float, tolerance: float | None) -> list["FixedPoint"]:
    """With as many guard bits as there is room for, and with the few that may be enough."""
    reference = Reference(function, Integers())
    if not (largest := reference.size * scale) <= MOST:
        raise InputError(
            Option("scale", scale),
            f" takes y, which reaches {reference.size:.4g} in size, past 32 bits. Use ",
            Option("scale", 10.0 ** math.floor(math.log10(MOST / reference.size))),
            " or less.",
        )
    if tolerance is None:
        _warn_of_few_results(reference, scale)
    tolerance = tolerance or max(1 / scale, rounded_up(_RESOLUTION * reference.size))
    most = max(31 - _HEADROOM - math.frexp(max(largest, 1.0))[1], 0)
    least = max(3 - math.frexp(tolerance * scale)[1], 0)
    guards = sorted({min(least + more, most) for more in (0, 1, 2, 4)})
    low, high = reference.bounds
    limits = _inward((max(low * scale, LEAST), min(high * scale, MOST)))
    finest = FixedPoint(reference, tolerance, limits, scale, most, is_finest=True)
    return [finest, *(replace(finest, guard=guard, is_finest=False) for guard in guards)]


def _warn_of_few_results(reference: Reference, scale: float) -> None:
    extent = float(np.ptp(reference.y))
    if _RESOLUTION * reference.size < extent < _FEW_INTEGERS / scale:
        warn(
            f"Results are rounded to steps of {1 / scale:g} in y, which varies by only "
            f"{extent:.3g}. For finer steps, give a larger ",
            Option("scale"),
            ".",
        )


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
    is_finest: bool  # whether coefficients fill their 32 bits

    c_type: ClassVar[str] = "int32_t"
    is_relative: ClassVar[bool] = False
    headers: ClassVar[tuple[str, ...]] = ("stdint.h",)

    @property
    def _gain(self) -> float:
        """From y to the coefficients' unit."""
        return self.scale * 2.0**self.guard

    def segment(
        self, first: float, last: float, degree: int, previous: Segment | None
    ) -> Segment | None:
        if (span := int(last - first)) > MOST:
            return None
        degree, origin = min(degree, span), 0
        if (first, last) == (self.reference.first, self.reference.last):
            # With no table its middle costs nothing to store, and keeps the coefficients small.
            origin = span // 2
            shape = self.reference.near_minimax(first + origin, degree) * self._gain
        else:
            shape = self.reference.interpolant(first, last, degree) * self._gain
        # With half a unit added, the last shift rounds to the nearest.
        nearest = math.floor(shape[0] + 2.0**self.guard / 2)
        constant, terms = self._continuing(nearest, first, previous), shape[1:]
        if move := constant - nearest:
            # Aim at the curve's end all the same, or such moves would add up from piece to piece.
            is_behind = abs(terms.sum()) > abs(move)
            terms = np.r_[terms[0] - move, terms[1:]] if is_behind else np.zeros(0)
        # Where the curve is nearly level, rounding could turn it back. Steps of several inputs
        # rise by more, and a line cannot turn at all.
        steepest = float(np.abs(shape) @ np.arange(shape.size)) / max(span, 1)
        stride = _DROPPED_SHARE * self.tolerance * self._gain / max(steepest, EPSILON)
        drop = min(math.frexp(stride)[1], bits_of(span, origin)) - 1
        line = terms.sum(keepdims=True)
        for own_terms, own_drop in [(terms, 0), *[(terms, drop)] * (drop > 0), (line, 0)]:
            horner = self._rounded(constant, own_terms, span, origin, own_drop)
            sums, products = horner.extents()
            if sums > MOST:
                return None
            error, is_ordered = self._examined(horner, first, last)
            if not error <= self.tolerance:
                return None
            if is_ordered:
                scaling = {name: getattr(horner, name) for name in _SCALING}
                result = int(horner(np.array(span))) >> self.guard
                is_wide = products > MOST or self.is_finest
                return Segment(first, last, [*horner.coefficients], scaling, error, result, is_wide)
        return None

    def _rounded(
        self, constant: int, terms: Array, span: int, origin: int, drop: int
    ) -> FixedHorner:
        """`terms` go with the powers of distance / span, from the first."""
        unit, powers = 2.0 ** bits_of(span, origin), np.arange(1, terms.size + 1)
        terms = terms * (unit / max(span, 1)) ** powers
        largest = np.abs(terms) @ max((span - origin) / unit, 1.0) ** powers
        room = 30 - math.frexp(max(largest, 1.0))[1]
        extra = max(room, 0) if self.is_finest else 0
        terms *= 2**extra
        rest = np.trim_zeros(np.rint(terms), "b")
        rest[:-1] = np.ceil(terms[: rest.size][:-1])  # up, since a shift rounds their sums down
        return FixedHorner((constant, *map(int, rest)), span, drop, extra, origin)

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

    def _examined(self, horner: FixedHorner, first: float, last: float) -> tuple[float, bool]:
        """The worst error, and whether the results keep the curve's direction."""
        reference, directions = self.reference, self.reference.directions(first, last)
        if horner.span < _LISTED:
            distances = np.arange(horner.span + 1)
            results = horner(distances) >> self.guard
            error = np.abs(results / self.scale - reference(first + distances.astype(float))).max()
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
        limits = (np.iinfo(name) for name in _TYPES)
        fitting = next(own for own in limits if own.min <= values.min() <= values.max() <= own.max)
        return fitting.bits // 8, f"{fitting.dtype}_t"

    def literal(self, value: float) -> str:
        return "INT32_MIN" if value == LEAST else str(int(value))

    def evaluation(self, table: SegmentTable, fields: dict[str, str]) -> list[str]:
        origin = fields["start"]
        if middle := int(fields["origin"]):
            origin = self.literal(self.reference.first + middle)
        distance = "x" if origin == "0" else f"x - {origin}"
        t = distance if fields["drop"] == "0" else f"({distance}) >> {fields['drop']}"
        product = "(int32_t)(((int64_t)y * t) >> {})" if table.is_wide else "((y * t) >> {})"
        shifts = [fields["shift"]] * table.degree
        if fields["extra"] != "0":
            shifts[0] = f"({fields['shift']} + {fields['extra']})"
        return [
            f"const int32_t t = {t};",
            f"int32_t y = {fields[f'c{table.degree}']};",
            *(
                f"y = {fields[f'c{power}']} + {product.format(shifts[power])};"
                for power in reversed(range(table.degree))
            ),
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
