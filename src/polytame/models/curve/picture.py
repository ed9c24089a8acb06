"""The arrays behind a plot of a fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.functions.axis import NUMBERS
from polytame.functions.space import Space
from polytame.io.reports.layout import abridged
from polytame.models.curve.intervals.bands import band
from polytame.models.curve.state import Curve
from polytame.plots.picture import CurvePicture
from polytame.polynomial.rounding import chebyshev_points
from polytame.rows.checks import checked_rows

_BRIEFEST_DATES = 0.01  # seconds
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def picture_of(curve: Curve, x: Any, y: Any, derivative: int, level: float | None) -> CurvePicture:
    axis, polynomial = curve.axis, curve.polynomial
    drawn = polynomial.derivative(derivative)
    numbers, values = _rows(curve, x, y) if not derivative else (np.empty(0), np.empty(0))
    grid = chebyshev_points(polynomial.domain, 600 + 4 * polynomial.degree)

    def shown(points: Array) -> np.ndarray:
        return points if _is_drawn_as_counted(curve) else axis.values(points)

    return CurvePicture(
        _labels(curve, derivative),
        axis.log,
        shown(grid),
        drawn(grid),
        _bands(curve, grid, derivative, level),
        shown(numbers),
        values,
        values - polynomial(numbers),
    )


def _is_drawn_as_counted(curve: Curve) -> bool:
    """Matplotlib has no durations or long integers, and rounds dates to about a microsecond."""
    axis, (low, high) = curve.axis, curve.polynomial.domain
    if axis.kind == "dates":
        return axis.unit == "seconds" and high - low < _BRIEFEST_DATES
    return axis.kind == "durations" or axis.has_integer_origin


def _rows(curve: Curve, x: Any, y: Any) -> tuple[Array, Array]:
    if (x is None) != (y is None):
        raise InputError('plot needs both x and y, or neither. A file goes in path="curve.png".')
    numbers = values = np.empty(0)
    if x is not None:
        curve.axis.checked(x)
        source = replace(checked_rows(x, y, missing="drop").source, axis=curve.axis)
        (numbers,), values, *_ = source.chunk()
    elif curve.sample is not None:
        numbers, values = curve.sample.x, curve.sample.y
    low, high = curve.polynomial.domain
    inside = (numbers >= low) & (numbers <= high)
    return numbers[inside], values[inside]


def _bands(
    curve: Curve, grid: Array, derivative: int, level: float | None
) -> dict[str, tuple[Array, Array]]:
    if level is None or curve.statistics.noise_sd is None or curve.model.loss == "minimax":
        return {}
    kinds = ["confidence"]
    if curve.statistics.weighting == "equal" and not derivative:
        kinds.insert(0, "prediction")
    space = Space((replace(curve.function.space.input, axis=NUMBERS),))
    over_numbers = replace(curve, function=replace(curve.function, space=space))
    limits = [
        band(over_numbers, grid, kind, level, False, derivative, None, None) for kind in kinds
    ]
    return {f"{100 * level:g}% {kind}": pair for kind, pair in zip(kinds, limits, strict=True)}


def _labels(curve: Curve, derivative: int) -> tuple[str, str]:
    (x, y), axis = map(abridged, curve.names), curve.axis
    if derivative:
        power = str(derivative).translate(_SUPERSCRIPTS) if derivative > 1 else ""
        variable = f"ln {x}" if axis.log else axis.unit or x
        y = f"d{power}({y}) / d({variable}){power}"
    return f"{x} ({axis.meaning})" if _is_drawn_as_counted(curve) else x, y
