"""A surface at the rows that it keeps, or at others that users give."""

from typing import Any, NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.errors import InputError
from polytame.functions.function import Function
from polytame.functions.surface import SCALE, surface_space
from polytame.models.surface.state import SurfaceState
from polytame.rows.chunk import Chunk, joined
from polytame.rows.surface.checks import SurfaceReader
from polytame.solve.surface.values import relative_variances

_FULL_LEVERAGE = 1 - 1e-9  # such a row is fitted exactly, whatever its y


class FittedRows(NamedTuple):
    rows: Chunk  # whose columns are numbers
    fitted: Array

    @property
    def residuals(self) -> Array:
        return self.rows.y - self.fitted


def over_numbers(surface: SurfaceState) -> Function:
    """The same function, of the numbers that its axes make of dates and long integers."""
    extrapolate = surface.inputs[0].factors[SCALE].extrapolate
    space = surface_space(surface.exponents, surface.domain, surface.names, None, extrapolate)
    return Function(space, surface.function.coefficients)


def residuals_of(surface: SurfaceState, table: Any, y: Any) -> FittedRows | None:
    """At the complete rows of those given or, by default, at any that the surface kept."""
    rows = surface.sample
    if (table is None) != (y is None):
        raise InputError("Give both X and y, or neither.")
    if table is not None:
        reader = SurfaceReader(surface.names[:-1], surface.labels_in(table), "weights", "drop")
        points = reader.open(tuple(own.axis for own in surface.inputs), None, (table, y))
        rows = joined([points.sample(1.0)]) if points.count else None
    return None if rows is None else FittedRows(rows, over_numbers(surface)(*rows.columns))


def leave_one_out_error(surface: SurfaceState) -> float | None:
    """The root mean square error at each row of a fit to the others, if all the rows are kept.

    It is on the scale of `Statistics`.
    """
    rows = surface.sample
    if rows is None:
        return surface.saved_leave_one_out_error
    if rows.y.size < surface.statistics.rows_used or not surface.model.is_linear:
        return None
    function, weights = over_numbers(surface), rows.weights if rows.weights.size else 1.0
    leverages = weights * relative_variances(function.design, surface.spread, rows.columns)
    if leverages.max() > _FULL_LEVERAGE:
        return None
    errors = (rows.y - function(*rows.columns)) * np.sqrt(weights) / (1 - leverages)
    return float(np.hypot.reduce(np.abs(errors)) / np.sqrt(errors.size))
