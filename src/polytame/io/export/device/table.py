"""A table of segments, and what it needs of an arithmetic."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

import numpy as np

from polytame.arrays import Array, Domain
from polytame.errors import Message
from polytame.io.export.device.reference import Reference


class Segment(NamedTuple):
    """A polynomial in the distance from `first`, which serves the inputs up to `last`."""

    first: float
    last: float
    coefficients: list[float]  # from the constant up
    scaling: dict[str, float]  # of the distance, by the names that the code gives these numbers
    error: float  # in the units of y, or a share of it
    last_result: int = 0  # in fixed point; a monotone curve must not step back from it
    is_wide: bool = False  # whether a product needs 64 bits


class DeviceArithmetic(Protocol):
    c_type: ClassVar[str]

    @property
    def reference(self) -> Reference: ...

    @property
    def tolerance(self) -> float: ...

    @property
    def is_relative(self) -> bool:
        """Whether the tolerance and the errors are shares of y."""

    @property
    def scale(self) -> float:
        """Results are y times this."""

    @property
    def limits(self) -> Domain:
        """Results are cut off at these."""

    @property
    def headers(self) -> tuple[str, ...]: ...

    def segment(
        self, first: float, last: float, degree: int, previous: Segment | None
    ) -> Segment | None:
        """One of at most this degree that meets the tolerance, if there is one."""

    def storage(self, values: Array) -> tuple[int, str]:
        """The bytes and name of the narrowest type that holds these."""

    def literal(self, value: float) -> str: ...

    def evaluation(self, table: "SegmentTable", fields: dict[str, str]) -> list[str]:
        """Statements that set y. `fields` has the text for each column of the table."""

    def guards(self) -> list[str]:
        """Statements that refuse an x outside the domain. With none, it is brought inside."""

    def remarks(self, table: "SegmentTable") -> list[str]:
        """Sentences for the comment."""

    def remedy(self) -> Message:
        """What to do if the tolerance cannot be met."""


@dataclass(frozen=True)
class SegmentTable:
    arithmetic: DeviceArithmetic
    segments: list[Segment]

    @property
    def degree(self) -> int:
        return max(1, *(len(segment.coefficients) - 1 for segment in self.segments))

    @property
    def comparisons(self) -> int:
        """Those that bisection takes to find a segment."""
        return (len(self.segments) - 1).bit_length()

    @property
    def operations(self) -> int:
        return operations(self.degree, self.comparisons, self.is_wide)

    @property
    def is_wide(self) -> bool:
        return any(segment.is_wide for segment in self.segments)

    @cached_property
    def columns(self) -> dict[str, Array]:
        coefficients = np.zeros((self.degree + 1, len(self.segments)))
        for column, segment in zip(coefficients.T, self.segments, strict=True):
            column[: len(segment.coefficients)] = segment.coefficients
        return (
            {"start": np.array([segment.first for segment in self.segments])}
            | {
                name: np.array([segment.scaling[name] for segment in self.segments])
                for name in self.segments[0].scaling
            }
            | {f"c{power}": values for power, values in enumerate(coefficients)}
        )

    @cached_property
    def stored(self) -> dict[str, tuple[int, str]]:
        """The bytes and type of each column that varies; widest first, which needs no padding."""
        varying = {name: values for name, values in self.columns.items() if np.ptp(values)}
        types = {name: self.arithmetic.storage(values) for name, values in varying.items()}
        return dict(sorted(types.items(), key=lambda item: -item[1][0]))

    @property
    def bytes(self) -> int:
        """Of the table or, with none, of the numbers in the code."""
        sizes = [size for size, _ in self.stored.values()]
        if not sizes:
            return sum(self.arithmetic.storage(values)[0] for values in self.columns.values())
        alignment = max(sizes)
        return len(self.segments) * -(-sum(sizes) // alignment) * alignment

    @property
    def error(self) -> float:
        worst = max(segment.error for segment in self.segments)
        return max(worst, cut_off_error(self.arithmetic))


def operations(degree: int, comparisons: int, is_wide: bool = False) -> int:
    """About the instructions that one evaluation takes.

    A step of Horner's rule takes three, and two more for a 64-bit product. A comparison takes
    four. A table adds a load to each step, and three for the rest of a segment's row.
    """
    loads = degree + 3 if comparisons else 0
    return (5 if is_wide else 3) * degree + 4 * comparisons + loads


def cut_off_error(arithmetic: DeviceArithmetic) -> float:
    """Limits are bounds rounded inwards, so the curve itself may pass them."""
    y, (low, high) = arithmetic.reference.y, np.divide(arithmetic.limits, arithmetic.scale)
    return float(max(low - y.min(), y.max() - high, 0.0))
