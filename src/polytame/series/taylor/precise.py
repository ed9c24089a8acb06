"""Taylor coefficients to any number of digits: narrow the grid until two fits agree."""

import bisect
import itertools
import math
from typing import Any

from mpmath import ldexp, mag, mp, mpf

from polytame.errors import warn
from polytame.series.taylor.function import NoSeriesError, SampledFunction, TooFewDigitsError
from polytame.series.taylor.grids import Grid, differences, joint_fit, nested_fit

# Intervals of 2**-depth, in absolute terms and relative to the point, that may show smoothness.
_DEPTHS = (2, 8, 16, 32, 64, 128, 256, 384)
_ROUNDS = 4
_MOST_SPARE_BITS = 40_000


def precise_series(
    f: SampledFunction, at: Any, order: int, digits: int, nested: bool
) -> tuple[list[Any], list[Any]]:
    """The coefficients up to `order`, and their errors."""
    bits = math.ceil(digits * math.log2(10)) + 8
    _refuse_rounded_values(f, at, bits)
    grid, depth = _smooth_grid(f, at)
    fit = nested_fit if nested else joint_fit
    aim, spare = bits + 16, 64 + order * order.bit_length()
    earlier = None
    for _ in range(_ROUNDS):
        rough = fit(grid, order, depth, aim, spare, 1)
        values = fit(grid, order, depth + 1, aim, spare + order + 32, 1 if grid.side else -1)
        errors = [2 * abs(a - b) for a, b in zip(rough, values, strict=True)]
        lacking = _lacking_bits(values, errors, bits)
        if not lacking:
            break
        if earlier and any(errors[k] >= earlier[k] > 0 for k in lacking):
            raise NoSeriesError
        earlier, aim = errors, 2 * aim
        spare = min(2 * spare + max(lacking.values()), _MOST_SPARE_BITS)
    else:
        warn(f"Coefficient {min(lacking)} did not reach {digits} digits. See its error estimate.")
    with mp.workprec(bits):
        kept = [+v if abs(v) > e else mpf(0) for v, e in zip(values, errors, strict=True)]
    return kept, [
        error + (ldexp(abs(value), 1 - bits) if rounded else abs(value))
        for value, rounded, error in zip(values, kept, errors, strict=True)
    ]


def _lacking_bits(values: list[Any], errors: list[Any], bits: int) -> dict[int, int]:
    """How far each unfinished coefficient falls short.

    One that cannot be told from zero is measured against the size that its neighbours suggest.
    """
    sizes = {k: mag(value) for k, value in enumerate(values) if abs(value) > errors[k]}
    known = list(sizes)
    lacking = {}
    for k, error in enumerate(errors):
        place = bisect.bisect(known, k)
        if k in sizes or not known:
            size = sizes.get(k, 0)
        elif place < len(known) or place == 1:
            size = min(sizes[j] for j in known[max(place - 1, 0) : place + 1])
        else:
            before, last = known[-2:]
            size = sizes[last] + min(sizes[last] - sizes[before], 0) * (k - last) // (last - before)
        if error and mag(error) > size - bits:
            lacking[k] = mag(error) - size + bits
    return lacking


def _smooth_grid(f: SampledFunction, at: Any) -> tuple[Grid, int]:
    """A grid, and a depth from which f behaves like a polynomial on it."""
    magnitude = mag(mp.convert(at) or 1)
    depths = sorted({*_DEPTHS, *(depth - magnitude for depth in _DEPTHS)})
    if magnitude > 0:
        depths = [depth for depth in depths if depth < 0 or depth in _DEPTHS]
    for side in (0, 1, -1):
        defined = False
        for with_centre in (True, False):
            grid = Grid(f, at, side, with_centre)
            for depth in depths:
                with mp.workprec(8 * max(depth + max(magnitude, 0), 0) + 320):
                    smooth = _is_smooth(grid, depth)
                if smooth:
                    return grid, depth + 1
            defined |= smooth is not None
        if defined:
            raise NoSeriesError
    raise f.undefined()


def _is_smooth(grid: Grid, depth: int) -> bool | None:
    """Whether eighth differences fall as the eighth power of the step; None if f is undefined."""
    sizes, levels = [], []
    for closer in (0, 3, 6):
        values = grid.values(grid.nodes(10), grid.unit(10, depth + closer))
        if values is None:
            return None
        sizes.append(mag(max(map(abs, values))))
        levels.append(mag(max(map(abs, differences(values, 8)))))
    if all(level <= size - mp.prec + 64 for level, size in zip(levels, sizes, strict=True)):
        return True
    falling = all(after <= before - 22 for before, after in itertools.pairwise(levels))
    # A steep exponential falls fast too, but neither from a low level nor by a steady factor.
    steady = abs(sizes[0] - 2 * sizes[1] + sizes[2]) <= 2
    return bool(falling and (levels[0] < sizes[0] - 16 or steady))


def _refuse_rounded_values(f: SampledFunction, at: Any, bits: int) -> None:
    """Notice float64 inside f: differences then stop falling as the step shrinks.

    The look is taken a little off the point, where a kink cannot be mistaken for rounding.
    """
    with mp.workprec(bits + 400):
        centre = +mp.convert(at)
        scale = max(abs(centre), 1) / mp.e  # steps that no float holds exactly
        for side in (1, -1):
            start = centre + side * scale / 128
            points = list(itertools.accumulate([scale] * 6, initial=mpf(0)))
            levels = []
            for depth in range(14, 55, 8):
                values = f.precise(start + ldexp(point, -depth) for point in points)
                if values is None:
                    break
                if rest := max(map(abs, differences(values, 5))):
                    levels.append(mag(max(map(abs, values))) - mag(rest))
            for before, after in itertools.pairwise(levels):
                if 16 < after < bits + 200 and abs(after - before) < 8:
                    carried = round((after + 3) * math.log10(2))
                    raise TooFewDigitsError(
                        f"f keeps only about {carried}, as when a part of it works in float64"
                    )
            if values is not None:
                return
    if isinstance(f.failure, TypeError):
        raise TooFewDigitsError(f"f does not take mpmath numbers ({f.failure})")
