"""Data that comes in parts, as batches or as a cluster's partitions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from polytame.errors import InputError
from polytame.functions.axis import NUMBERS
from polytame.inputs.columns import EXACT_INTEGERS
from polytame.summary.checks import checked_rows, surveyed_source
from polytame.summary.rows import Rows
from polytame.summary.source import Source


class Outline(NamedTuple):
    """The least and greatest of each column. As two rows, they set the same units as all do."""

    ends: tuple[np.ndarray, ...]  # x, y and any weights or sigma; none if no row is usable
    given: int
    used: int


def merge_outlines(outlines: Sequence[Outline]) -> Outline:
    """If the first outline's ends hold all the others, the result has those very ends."""
    filled = [outline.ends for outline in outlines if outline.ends]
    given, used = sum(each.given for each in outlines), sum(each.used for each in outlines)
    if filled and all(_holds(filled[0], ends) for ends in filled[1:]):
        return Outline(filled[0], given, used)
    if len({(len(ends), "Mm".find(ends[0].dtype.kind)) for ends in filled}) > 1:
        raise InputError(
            "The parts of the data differ: all or none must have weights, and x must hold "
            "numbers throughout or times throughout."
        )
    columns = map(np.concatenate, zip(*filled, strict=True))
    ends = tuple(np.array([column.min(), column.max()], column.dtype) for column in columns)
    return Outline(ends, given, used)


def _holds(outer: tuple[np.ndarray, ...], inner: tuple[np.ndarray, ...]) -> bool:
    return len(outer) == len(inner) and all(
        a.dtype == b.dtype and a[0] <= b[0] and b[1] <= a[1]
        for a, b in zip(outer, inner, strict=True)
    )


@dataclass(frozen=True)
class Reading:
    """How to check a part, which is (x, y) or has weights or sigma as a third column."""

    noun: str  # what messages call a part
    third: str
    sigma: float | None  # one for every row
    missing: str
    log_x: bool
    weight: float | None = None  # one for every row

    def open(self, index: int, part: Any) -> tuple[Source, Outline]:
        try:
            if not isinstance(part, tuple | list) or len(part) not in (2, 3):
                raise InputError(f"it must be a pair (x, y) or a triple, not {part!r:.60}.")
            if len(part) == 3 and self.sigma is not None:
                raise InputError("give a third column or one sigma for all rows, not both.")
            x, y, third = part[0], part[1], part[2] if len(part) == 3 else self.weight
            source, lows, highs, used = surveyed_source(
                x, y, third, self.third, self.missing, self.log_x
            )
        except InputError as error:
            raise InputError(f"In {self.noun} {index} (counting from 0): {error}") from None
        if not used:
            return source, Outline((), source.x.size, 0)
        columns = [source.x, source.y] + ([] if source.weights is None else [source.weights])
        ends = []
        for k, column in enumerate(columns):
            # Logarithms, counted times and long integers do not turn back exactly.
            is_long = column.dtype.kind in "iuO" and max(-lows[k], highs[k]) >= EXACT_INTEGERS
            if is_long or (k == 0 and source.axis is not NUMBERS):
                usable = column[source.usable(slice(None))] if source.has_gaps else column
                # As objects, integers stay whole when they meet another part's type.
                kind = object if column.dtype.kind in "iu" else column.dtype
                ends.append(np.array([usable.min(), usable.max()], column.dtype).astype(kind))
            else:
                ends.append(np.array([lows[k], highs[k]], column.dtype))
        return source, Outline(tuple(ends), source.x.size, used)

    def rows_of(self, outline: Outline, domain: Any) -> Rows:
        """The units, axis and domain of all the rows. Passes over the result see only two."""
        if not outline.used:
            raise InputError(f"There are no rows to fit: no {self.noun} has a usable one.")
        x, y, *third = outline.ends
        weighting = {self.third: third[0]} if third else {"sigma": self.sigma}
        rows = checked_rows(x, y, domain=domain, log_x=self.log_x, **weighting)
        return replace(rows, given=outline.given, count=outline.used)


def in_units_of(whole: Source, part: Source) -> Source:
    """The part, with times and sigma counted as they are in the whole."""
    if part.axis is whole.axis and part.sigma_unit == whole.sigma_unit:
        return part
    return replace(part, axis=whole.axis, sigma_unit=whole.sigma_unit)
