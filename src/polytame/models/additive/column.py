"""What a model knows of one column, and how its values become the arguments of its bases."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from polytame.arrays import Array, frozen
from polytame.errors import InputError
from polytame.functions.axis import Axis
from polytame.inputs.tables import Labels, Values, column_values
from polytame.kernels.tensor import interpolated


@dataclass(frozen=True, eq=False)
class CategoryColumn:
    """`levels` come commonest first, with None for missing. `shares` are parts of the rows."""

    name: str
    levels: tuple[str | None, ...]
    shares: Array

    def checked(self, given: Any) -> Values:
        return column_values(given, self.name, categorical=True)

    def positions(self, values: Values, scale: str) -> Array:
        """The index of each row's level, or −1 for one that the model lacks."""
        assert isinstance(values, Labels)
        return np.array(list(map(self.code_of, values.levels)), float).take(values.codes)

    def code_of(self, level: str | None) -> int:
        """A number is also the level that it rounds to, or was rounded from, in float32."""
        if level in self._codes or (number := _fraction(level)) is None:
            return self._codes.get(level, -1)
        single = _single(number)
        alike = self._by_single.get(single, ())
        return next((code for code, known in alike if single in (known, number)), -1)

    @cached_property
    def _codes(self) -> dict[str | None, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _by_single(self) -> dict[float, list[tuple[int, float]]]:
        found: dict[float, list[tuple[int, float]]] = {}
        for code, number in enumerate(map(_fraction, self.levels)):
            if number is not None:
                found.setdefault(_single(number), []).append((code, number))
        return found

    def unknown(self, values: Values) -> np.ndarray:
        """Which rows hold a level that the model lacks."""
        return self.positions(values, "levels") < 0

    def grid(self, count: int) -> np.ndarray:
        return np.array(self.levels, object)


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """Numbers, or times that `axis` turns into numbers.

    `knots` rise over the training range, and `ranks` rise with them from 0 to 1. A missing value
    stands at the `median`; `shares` holds the part of the rows that were missing. Outside the
    range, effects follow their tangents if the column `extends`, and otherwise stay level.
    """

    name: str
    axis: Axis
    knots: Array
    ranks: Array
    median: float
    shares: Array
    shapes: tuple[str, ...]
    extends: bool

    @property
    def centre(self) -> float:
        return float(0.5 * self.knots[0] + 0.5 * self.knots[-1])

    @property
    def half_width(self) -> float:
        return float(0.5 * self.knots[-1] - 0.5 * self.knots[0]) or 1.0

    def checked(self, given: Any) -> Values:
        if self.axis.kind == "dates" and not np.ma.isMaskedArray(given):
            given = self.axis.checked(given, f"Column {self.name!r}")[0]  # which may be text
        values = column_values(given, self.name, categorical=False)
        values = self.axis.checked(values, f"column {self.name!r}")[0]
        refuse_infinity(values, self.name)
        return values

    def positions(self, values: Values, scale: str) -> Array:
        """The argument of the polynomials on the "own" or "rank" scale, or the "missing" code."""
        assert isinstance(values, np.ndarray)
        x = numbers_of(values, self.axis)
        missing = np.isnan(x)
        if scale == "missing":
            return 1.0 - missing
        if missing.any():
            x = np.where(missing, self.median, x)
        if scale == "rank":
            # Tₖ(−cos πu) = ±cos kπu, which resolves all ranks u alike.
            ranks = interpolated(frozen(x), frozen(self.knots), frozen(self.ranks))
            return np.asarray(-np.cos(np.pi * ranks))
        t = (x - self.centre) / self.half_width
        return t if self.extends else np.clip(t, -1.0, 1.0)

    def unknown(self, values: Values) -> np.ndarray:
        """Which rows are missing, if none was in training."""
        return np.asarray((self.positions(values, "missing") == 0) & (self.shares[0] == 0))

    def grid(self, count: int) -> np.ndarray:
        """Points over the training range, closer where the rows were."""
        points = np.interp(np.linspace(0, 1, count), self.ranks, self.knots)
        return self.axis.values(np.unique(points))


Column = CategoryColumn | NumberColumn


def _fraction(level: str | None) -> float | None:
    """The float that a level names. Whole numbers are codes, which only match exactly."""
    try:
        number = float(level or "")
    except ValueError:
        return None
    return number if number % 1 > 0 and repr(number) == level else None


def _single(number: float) -> float:
    return float(np.float32(number))


def numbers_of(values: np.ndarray, axis: Axis) -> Array:
    """Flat numbers, with NaN for missing values."""
    if not axis.is_time:
        return axis.numbers(values)
    return np.where(np.isnat(values), np.nan, axis.numbers(values))


def refuse_infinity(values: np.ndarray, name: str) -> None:
    if values.dtype.kind in "fO" and np.isinf(values.astype(float, copy=False)).any():
        raise InputError(f"Column {name!r} holds infinity. Replace it with a number, or with NaN.")
