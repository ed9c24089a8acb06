"""What a function knows of each of its inputs."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np

from polytame.arrays import Array, frozen
from polytame.errors import InputError, Option, RowIndex
from polytame.functions.axis import NUMBERS, Axis
from polytame.functions.factor import Factor
from polytame.functions.shapes import Shape
from polytame.inputs.tables import Labels, Values

Missing = Literal["raise", "drop"]


@dataclass(frozen=True, eq=False)
class Distribution:
    """The shares of the rows `below` each of some rising values, and `up_to` it inclusive."""

    values: Array
    below: Array
    up_to: Array

    @property
    def rises(self) -> bool:
        if not self.values.shape == self.below.shape == self.up_to.shape == (self.values.size,):
            return False
        shares = np.r_[0.0, np.c_[self.below, self.up_to].ravel(), 1.0]
        return bool((self.values[1:] > self.values[:-1]).all() and (np.diff(shares) >= 0).all())

    def shares_nearest(self, points: Array) -> Array:
        """Of the rows that are nearest to each of these rising points. A tie goes up."""
        steps, shares = self.values.repeat(2), np.c_[self.up_to, self.below][::-1].ravel()
        # Mirrored, so that a heap at an edge does not count as below it.
        below = np.interp(-(0.5 * points[:-1] + 0.5 * points[1:]), -steps[::-1], shares)
        return np.asarray(np.diff(below, prepend=0.0, append=1.0))


@dataclass(frozen=True, eq=False)
class NumberInput:
    """Numbers, or times that `axis` turns into numbers.

    `factors` holds its polynomials by the name of their scale. Its one indicator, on the scale
    "missing", marks missing values, which were `missing_share` of the rows. In the polynomials
    they stand at `filler`; without one, they are refused or give NaN, as `missing` says.
    """

    name: str
    factors: dict[str, Factor]
    axis: Axis = NUMBERS
    shapes: tuple[Shape, ...] = ()
    missing: Missing = "raise"
    filler: float | None = None
    missing_share: float = 0.0
    distribution: Distribution | None = None  # of the others; an additive model's tables use it

    indicator_scale: ClassVar[str] = "missing"

    @property
    def shares(self) -> Array:
        return np.array([self.missing_share])

    def numbers(self, values: Values) -> Array:
        assert isinstance(values, np.ndarray)
        x = self.axis.numbers(values)
        if self.filler is None or not (missing := np.isnan(x)).any():
            return x
        return frozen(np.where(missing, self.filler, x))

    def codes(self, values: Values) -> Array:
        """0 for a missing value, and otherwise 1."""
        assert isinstance(values, np.ndarray)
        return 1.0 - np.isnan(self.axis.numbers(values))

    def unknown(self, values: Values) -> np.ndarray:
        """Which rows are missing, if none was in training."""
        return np.asarray((self.codes(values) == 0) & (self.missing_share == 0))


@dataclass(frozen=True, eq=False)
class CategoryInput:
    """`levels` come commonest first, with None for missing. `shares` are parts of the rows.

    It has no polynomials, and an indicator of each level on the scale "levels".
    """

    name: str
    levels: tuple[str | None, ...]
    shares: Array

    indicator_scale: ClassVar[str] = "levels"

    @property
    def factors(self) -> dict[str, Factor]:
        return {}

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return ()

    def codes(self, values: Values) -> Array:
        """The index of each row's level, or −1 for one that the function lacks."""
        assert isinstance(values, Labels)
        return values.mapped(self.code_of, float)

    def unknown(self, values: Values) -> np.ndarray:
        """Which rows hold a level that the function lacks."""
        return self.codes(values) < 0

    def code_of(self, level: str | None) -> int:
        """A number is also the level that it rounds to, or was rounded from, in float32."""
        if (code := self._codes.get(level, -1)) >= 0 or (number := _fraction(level)) is None:
            return code
        rounded = _as_float32(number)
        alike = self._by_float32.get(rounded, ())
        return next((code for code, known in alike if rounded in (known, number)), -1)

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _by_float32(self) -> dict[float, list[tuple[int, float]]]:
        found: dict[float, list[tuple[int, float]]] = {}
        for code, number in enumerate(map(_fraction, self.levels)):
            if number is not None:
                found.setdefault(_as_float32(number), []).append((code, number))
        return found


@dataclass(frozen=True, eq=False)
class OrderedInput(CategoryInput):
    """Categories that also have polynomials, and shapes, in their `positions` along an `order`.

    In these, missing and unseen levels stand at the filler.
    """

    order: tuple[str, ...]
    positions: NumberInput

    @property
    def factors(self) -> dict[str, Factor]:
        return self.positions.factors

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return self.positions.shapes

    @cached_property
    def places(self) -> Array:
        """The position of each level and, last, of an unseen one."""
        known: dict[str | None, int] = {level: place for place, level in enumerate(self.order)}
        return frozen([known.get(level, self.positions.filler) for level in (*self.levels, None)])

    def numbers(self, values: Values) -> Array:
        return frozen(self.places[self.codes(values).astype(np.intp)])


Input = NumberInput | CategoryInput


def missing_x_error(position: int | np.integer) -> InputError:
    """For a prediction by a model that was fitted to refuse missing values."""
    return InputError(
        "x is missing or infinite at ",
        RowIndex(position, "position"),
        ". Mend it, or fit with ",
        Option("missing", "drop"),
        " to get NaN there.",
    )


def _fraction(level: str | None) -> float | None:
    """The float that a level names. Whole numbers are codes, which only match exactly."""
    try:
        number = float(level or "")
    except ValueError:
        return None
    return number if number % 1 > 0 and repr(number) == level else None


def _as_float32(number: float) -> float:
    return float(np.float32(number))
