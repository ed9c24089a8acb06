"""A curve's rows in parts, as batches or partitions, and the units that all the parts share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from polytame.errors import InputError
from polytame.functions.axis import NUMBERS, Axis
from polytame.inputs.columns import EXACT_INTEGERS
from polytame.inputs.weight_rules import WeightRule
from polytame.rows.checks import checked_rows, least_dose_of, surveyed_source
from polytame.rows.curve import CurveRows
from polytame.rows.points import Points


class Outline(NamedTuple):
    """The least and greatest of each column. As two rows, they set the same units as all do."""

    ends: tuple[np.ndarray, ...]  # x, y and any weights or sigma; none if no row is usable
    given: int
    used: int
    least_dose: float = math.inf  # the least positive x, on a log scale


def merge_outlines(outlines: Sequence[Outline]) -> Outline:
    """If the first outline's ends hold all the others, the result has those very ends."""
    filled = [outline.ends for outline in outlines if outline.ends]
    given, used = sum(each.given for each in outlines), sum(each.used for each in outlines)
    least_dose = min(outline.least_dose for outline in outlines)
    if filled and all(_holds(filled[0], ends) for ends in filled[1:]):
        return Outline(filled[0], given, used, least_dose)
    if len({tuple("Mm".find(each.dtype.kind) for each in ends) for ends in filled}) > 1:
        raise InputError(
            "The parts of the data differ: all or none must have weights, and x must hold "
            "numbers throughout or times throughout."
        )
    columns = map(np.concatenate, zip(*filled, strict=True))
    ends = tuple(np.array([column.min(), column.max()], column.dtype) for column in columns)
    return Outline(ends, given, used, least_dose)


def _holds(outer: tuple[np.ndarray, ...], inner: tuple[np.ndarray, ...]) -> bool:
    return len(outer) == len(inner) and all(
        a.dtype == b.dtype and a[0] <= b[0] and b[1] <= a[1]
        for a, b in zip(outer, inner, strict=True)
    )


@dataclass(frozen=True)
class PartReader:
    """How to check a part, which is (x, y) or has weights or sigma as a third column."""

    third: str
    sigma: float | None  # one for every row
    missing: str
    log_x: bool
    rule: WeightRule | None = None
    prepare: Callable[[Any], Any] | None = None  # what is done to each part first, if anything

    def outlined(self, part: Any) -> tuple[Points, Outline]:
        source, lows, highs = self._surveyed(part)
        if not source.count:
            return source, Outline((), source.x.size, 0)
        ends = [
            ends_of(source, column, lows[k], highs[k], NUMBERS if k else source.axis)
            for k, column in enumerate(_given_columns(source))
        ]
        if self.rule is not None:
            ends.append(np.array([lows[2], highs[2]]))
        least_dose = least_dose_of(source) if self.log_x else math.inf
        return source, Outline(tuple(ends), source.x.size, source.count, least_dose)

    def outline(self, part: Any) -> Outline:
        return self.outlined(part)[1]

    def columns(self, part: Any) -> tuple[np.ndarray, ...]:
        """The part as checked arrays, which can be read as a part again."""
        source = self._surveyed(part)[0]
        x, y, *third = _given_columns(source)
        return x, y if source.hidden is None else np.ma.masked_array(y, source.hidden), *third

    def rows_of(self, outline: Outline | None, domain: Any) -> CurveRows:
        """The units, axis and domain of all the rows. As yet, passes see only two."""
        if outline is None or not outline.used:
            raise InputError("There are no rows to fit: no part of the data has a usable one.")
        x, y, *third = outline.ends
        weighting = {self.third: third[0]} if third else {"sigma": self.sigma}
        rows = checked_rows(
            x, y, domain=domain, log_x=self.log_x, least_dose=outline.least_dose, **weighting
        )
        return replace(rows, given=outline.given, count=outline.used)

    def open(self, whole: Points, part: Any) -> Points:
        return in_units_of(whole, self._surveyed(part)[0])

    def _surveyed(self, part: Any) -> tuple[Points, list[float], list[float]]:
        part = part if self.prepare is None else self.prepare(part)
        if not isinstance(part, tuple | list) or len(part) not in (2, 3):
            raise InputError(f"it must be a pair (x, y) or a triple, not {part!r:.60}.")
        x, y, third = (*part, None)[:3]
        if third is not None and self.sigma is not None:
            raise InputError("give a third column or one sigma for all rows, not both.")
        if third is not None and self.rule is not None:
            raise InputError("give a third column or a rule for the weights, not both.")
        return surveyed_source(x, y, self.rule or third, self.third, self.missing, self.log_x)


def ends_of(source: Points, column: np.ndarray, low: float, high: float, axis: Axis) -> np.ndarray:
    """The least and greatest usable value of a column, whose numbers on `axis` are low and high."""
    # Logarithms, counted times and long integers do not turn back exactly.
    is_long = column.dtype.kind in "iuO" and max(-low, high) >= EXACT_INTEGERS
    if not is_long and axis is NUMBERS:
        return np.array([low, high], column.dtype)
    usable = column[source.usable(slice(None))] if source.has_gaps else column
    # As objects, integers stay whole when they meet another part's type.
    kind = object if column.dtype.kind in "iu" else column.dtype
    return np.array([usable.min(), usable.max()], column.dtype).astype(kind)


def _given_columns(source: Points) -> list[np.ndarray]:
    if source.weights is None or source.rule is not None:
        return [source.x, source.y]
    return [source.x, source.y, source.weights]


def in_units_of(whole: Points, part: Points) -> Points:
    """The part, with times and sigma counted as they are in the whole."""
    if part.axis is whole.axis and part.sigma_unit == whole.sigma_unit:
        return part
    return replace(part, axis=whole.axis, sigma_unit=whole.sigma_unit)
