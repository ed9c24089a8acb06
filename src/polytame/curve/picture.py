"""The arrays behind a plot of a fit."""

from dataclasses import replace
from typing import Any

import numpy as np

from polytame.curve.state import Curve
from polytame.errors import InputError
from polytame.plots.picture import CurvePicture
from polytame.polynomial.rounding import chebyshev_points
from polytame.summary.checks import checked_rows


def picture_of(curve: Curve, x: Any, y: Any) -> CurvePicture:
    if (x is None) != (y is None):
        raise InputError('plot needs both x and y, or neither. A file goes in path="curve.png".')
    numbers = values = np.empty(0)
    if x is not None:
        curve.axis.checked(x)
        source = replace(checked_rows(x, y, missing="drop").source, axis=curve.axis)
        numbers, values, _ = source.chunk(slice(None))
    elif curve.sample is not None:
        numbers, values = curve.sample.x, curve.sample.y
    polynomial = curve.polynomial
    inside = (numbers >= polynomial.domain[0]) & (numbers <= polynomial.domain[1])
    numbers, values = numbers[inside], values[inside]
    grid = chebyshev_points(polynomial.domain, 600 + 4 * polynomial.degree)
    x_name, y_name = curve.names
    return CurvePicture(
        (f"{x_name} ({curve.axis.unit})" if curve.axis.kind == "durations" else x_name, y_name),
        curve.axis.values(grid) if curve.axis.kind == "dates" else grid,
        polynomial(grid),
        curve.axis.values(numbers) if curve.axis.kind == "dates" else numbers,
        values,
        values - polynomial(numbers),
    )
