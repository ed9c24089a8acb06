"""The table that takes the fewest operations to evaluate, and then the fewest bytes."""

from collections.abc import Sequence

import numpy as np

from polytame.errors import InputError, Option
from polytame.io.export.device.table import (
    DeviceArithmetic,
    Segment,
    SegmentTable,
    cut_off_error,
    operations,
)

_HIGHEST_DEGREE, _MOST_COMPARISONS = 8, 10
_SETTLED = 0.01  # the share of its length by which a segment may fall short of the longest


def cheapest_table(arithmetics: Sequence[DeviceArithmetic]) -> SegmentTable:
    """The first arithmetic is the most precise. The others may give a smaller table."""
    precise, *others = arithmetics
    is_possible = cut_off_error(precise) <= precise.tolerance
    if not (table := is_possible and _table(precise, _HIGHEST_DEGREE, _MOST_COMPARISONS)):
        raise InputError(
            Option("tolerance", precise.tolerance),
            f" cannot be met in {precise.c_type} with up to {2**_MOST_COMPARISONS:,} pieces. ",
            precise.remedy(),
        )
    tables = [table]
    for degree in range(table.degree - 1, 0, -1):
        least = min(each.operations for each in tables)
        affordable = [k for k in range(_MOST_COMPARISONS + 1) if operations(degree, k) <= least]
        if lower := _table(precise, degree, max(affordable, default=0)):
            tables.append(lower)
    # Another arithmetic needs as many segments, but may do without 64-bit products.
    shapes = {(each.degree, each.comparisons) for each in tables}
    for if_narrow, shape in sorted((operations(*shape), shape) for shape in shapes):
        if if_narrow <= min(each.operations for each in tables):
            tables += filter(None, (_table(other, *shape) for other in others))
    return min(tables, key=lambda each: (each.operations, each.bytes, each.error))


def _table(arithmetic: DeviceArithmetic, degree: int, comparisons: int) -> SegmentTable | None:
    """Each segment in turn is made as long as it can be, which gives the fewest."""
    reference, segments = arithmetic.reference, list[Segment]()
    first, previous = reference.first, None
    while len(segments) < 2**comparisons:
        if (previous := _longest(arithmetic, degree, first, previous)) is None:
            break
        segments.append(previous)
        if previous.last == reference.last:
            return SegmentTable(arithmetic, segments)
        first = float(reference.lattice.next(np.array(previous.last), 1))
    return None


def _longest(
    arithmetic: DeviceArithmetic, degree: int, first: float, previous: Segment | None
) -> Segment | None:
    """From the length of the previous one, double until it fails, and then bisect."""
    reference, best = arithmetic.reference, None
    good, bad = first, np.inf
    trial = first + previous.last - previous.first if previous else reference.last
    while True:
        beyond = float(reference.lattice.next(np.array(good), 1))
        last = min(max(float(reference.lattice.nearest(np.array(trial))), beyond), reference.last)
        if not good < last < bad or bad - good <= _SETTLED * (good - first):
            break
        if found := arithmetic.segment(first, last, degree, previous):
            best, good = found, last
        else:
            bad = last
        trial = (good + bad) / 2 if bad < np.inf else first + 2 * (good - first)
    # What stopped it may be a jump or a corner, which it should reach exactly.
    for last in reference.breakpoints[
        (good < reference.breakpoints) & (reference.breakpoints < bad)
    ]:
        if not (found := arithmetic.segment(first, float(last), degree, previous)):
            break
        best = found
    return best or arithmetic.segment(first, first, degree, previous)
