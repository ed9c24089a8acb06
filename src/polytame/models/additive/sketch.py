"""Small mergeable sketches of columns, from which their encodings are learned."""

import functools
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.functions.axis import UNIT_SECONDS, Axis
from polytame.functions.inputs import CategoryInput, Distribution, Input, NumberInput
from polytame.functions.shapes import Shape
from polytame.inputs.columns import EXACT_INTEGERS
from polytame.inputs.tables import Labels, Values
from polytame.models.additive.column import factors_over, refuse_infinity
from polytame.models.additive.scales.ranks import Spacing, evenly
from polytame.rows.chunk import Chunk

_DRAWN = 128  # values at which a model keeps a column's distribution
_KEPT = 4096  # numbers in a sketch
_FEW_LEVELS, _MOST_LEVELS = 50, 1_000_000
_BRIEF_SECONDS = 60  # as days since 1970, dates are rounded to about 0.3 microseconds
_TIME_AXES = {"M": Axis("dates", "days"), "m": Axis("durations", "days")}


@dataclass(frozen=True)
class Quantiles:
    """Rising values, the weight at or just below each, and the weight of the missing ones."""

    axis: Axis
    values: Array
    masses: Array
    missing: float


Sketch = Quantiles | Counter[str | None]


def sketch_columns(names: tuple[str, ...], chunk: Chunk) -> list[Sketch]:
    return [_sketch(v, chunk.weights, name) for v, name in zip(chunk.columns, names, strict=True)]


def merge_sketches(parts: Sequence[list[Sketch]]) -> list[Sketch]:
    return [
        _tallied(column) if isinstance(column[0], Counter) else functools.reduce(_merged, column)
        for column in zip(*parts, strict=True)
    ]


def _axis_for(values: np.ndarray) -> Axis:
    """Times count days. Long integers, and dates in a brief span, count from their least."""
    own = Axis.suiting(values, None)
    if own.kind == "dates" and own.unit == "seconds":
        seconds = own.numbers(values)
        # Most dates are whole seconds, and those lose nothing.
        if (seconds % 1 > 0).any() and np.nanmax(seconds) < _BRIEF_SECONDS:
            return replace(own, unit="days")
    return _fixed_axis(values) if own.is_time else own


def _fixed_axis(values: np.ndarray) -> Axis:
    """One that is the same for every chunk."""
    return _TIME_AXES.get(values.dtype.kind, Axis())


def bits_of(values: Values) -> np.ndarray:
    """64 bits for each value, the same in every chunk."""
    if isinstance(values, Labels):
        return values.mapped(_checksum, np.uint64)
    numbers = _fixed_axis(values).numbers(values)
    # Every NaN becomes one value, and so do both zeros.
    bits = np.asarray(np.fmin(numbers, np.inf) + 0.0).view(np.uint64)
    if values.dtype.kind in "iuO" or values.dtype == "M8[ns]":  # add what float64 rounds away
        whole = values.view(np.int64) if values.dtype.kind == "M" else values
        long = np.abs(whole.astype(float)) > EXACT_INTEGERS
        if long.any():
            bits[long] ^= (whole[long] % 2**16).astype(np.uint64) << 32
    return bits


def _checksum(level: str | None) -> int:
    return zlib.crc32(ascii(level).encode())


def is_identifier(sketch: Sketch, rows: int) -> bool:
    """Whether there are many levels, and no two rows share one."""
    if not isinstance(sketch, Counter) or len(sketch) <= _FEW_LEVELS:
        return False
    return len(sketch) == rows or (len(sketch) > _MOST_LEVELS and max(sketch.values()) <= 1)


def abridged(sketch: Sketch) -> Sketch:
    """Just one of an identifier's levels, since a model has no use for them."""
    return Counter(dict(sketch.most_common(1))) if isinstance(sketch, Counter) else sketch


def _sketch(values: Values, weights: Array, name: str) -> Sketch:
    if isinstance(values, Labels):
        masses = np.bincount(values.codes, weights, len(values.levels))
        present = np.flatnonzero(masses).tolist()
        levels = map(values.levels.__getitem__, present)
        return _capped(Counter(dict(zip(levels, masses[present].tolist(), strict=True))))
    axis = _axis_for(values)
    x = axis.numbers(values)
    refuse_infinity(x, name)
    if not (absent := np.isnan(x)).any():
        return _quantiles(axis, x, weights, 0.0)
    return _quantiles(axis, x[~absent], weights[~absent], float(weights[absent].sum()))


def _tallied(parts: Sequence[Counter[str | None]]) -> Counter[str | None]:
    total = Counter[str | None]()
    for part in parts:
        total.update(part)
    return _capped(total)


def _merged(a: Quantiles, b: Quantiles) -> Quantiles:
    axes = [each.axis for each in (a, b) if each.values.size] or [a.axis]
    axis = min(axes, key=lambda each: (each.origin != 0, each.origin))
    unit = UNIT_SECONDS[axis.unit] if axis.unit else 1
    values = [each.values + float((each.axis.origin - axis.origin) / unit) for each in (a, b)]
    return _quantiles(
        axis, np.concatenate(values), np.r_[a.masses, b.masses], a.missing + b.missing
    )


def _capped(masses: Counter[str | None]) -> Counter[str | None]:
    """One level past the limit is enough to show that there are too many."""
    is_over = len(masses) > _MOST_LEVELS + 1
    return Counter(dict(masses.most_common(_MOST_LEVELS + 1))) if is_over else masses


def _commonest_first(masses: Counter[str | None]) -> tuple[str | None, ...]:
    by_name = [*sorted(level for level in masses if level is not None), *masses.keys() & {None}]
    return tuple(sorted(by_name, key=masses.__getitem__, reverse=True))


def _quantiles(axis: Axis, x: Array, weights: Array, missing: float) -> Quantiles:
    if not x.size:
        return Quantiles(axis, x, weights, missing)
    if weights.min() == weights.max():
        x = np.sort(x)
    else:
        order = np.argsort(x)
        x, weights = x[order], weights[order]
    last = np.flatnonzero(np.append(x[1:] != x[:-1], True))
    x, below = x[last], np.cumsum(weights)[last]
    if x.size > _KEPT:
        picks = evenly(below, _KEPT)
        x, below = x[picks], below[picks]
    return Quantiles(axis, x, np.diff(below, prepend=0.0), missing)


def column_of(
    sketch: Sketch, name: str, shapes: tuple[str, ...], straight: bool, unit: float
) -> Input:
    """`straight` asks for effects that continue along their tangents. A row weighs `unit`."""
    if isinstance(sketch, Counter):
        if shapes:
            raise InputError(
                f"Column {name!r} holds categories in no order, which cannot be {shapes[0]}. "
                "Order them with pandas.Categorical(values, levels, ordered=True) or "
                f"polars.Enum(levels), or on the command line with --ordered {name}=low,mid,high."
            )
        if len(sketch) > _MOST_LEVELS:
            raise InputError(
                f"Column {name!r} has over {_MOST_LEVELS:,} categories, which is the limit. "
                "Merge the rare ones, or drop the column."
            )
        levels = _commonest_first(sketch)
        masses = np.array([sketch[level] for level in levels], float)
        return CategoryInput(name, levels, masses / masses.sum())
    x, masses = (sketch.values, sketch.masses) if sketch.values.size else (np.zeros(1), np.ones(1))
    below = np.cumsum(masses)
    extends = straight or "convex" in shapes or "concave" in shapes
    return NumberInput(
        name,
        factors_over(*Spacing(x, masses / unit).scale(), extends),
        sketch.axis,
        tuple(map(Shape, shapes)),
        filler=float(x[np.searchsorted(below, below[-1] / 2)]),
        missing_share=float(sketch.missing / (sketch.missing + sketch.masses.sum())),
        distribution=_distribution(x, below / below[-1]),
    )


def _distribution(x: Array, up_to: Array) -> Distribution:
    """At every value if there are few, or else at enough to draw both the bulk and the tails."""
    picks = np.arange(x.size)
    if x.size > _DRAWN:
        picks = evenly(up_to + (0.5 * x - 0.5 * x[0]) / (0.5 * x[-1] - 0.5 * x[0]), _DRAWN)
    return Distribution(x[picks], np.r_[0.0, up_to][picks], up_to[picks])


def spacings_of(sketches: Sequence[Sketch], unit: float) -> dict[int, Spacing]:
    """Of each column whose numbers vary. A row weighs `unit`."""
    return {
        index: Spacing(sketch.values, sketch.masses / unit)
        for index, sketch in enumerate(sketches)
        if isinstance(sketch, Quantiles) and sketch.values.size > 1
    }
