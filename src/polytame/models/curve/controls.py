"""Controls at x = 0 on a log scale, which must not bend a curve that cannot level off.

Such a curve is fitted to the doses alone. The controls have a parameter of their own: their
distance below the least dose, which is where the curve or its continuation has their level.
"""

import functools
import math
from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.errors import PolytameError
from polytame.models.curve.request import Request
from polytame.polynomial.polynomial import Polynomial
from polytame.rows.chunk import Chunk
from polytame.rows.curve import MOST_ROWS_KEPT, Controls, CurveRows
from polytame.rows.points import Points
from polytame.rows.rows import added
from polytame.solve.constraints.stated import CoefficientBounds
from polytame.solve.dispatch import solve
from polytame.solve.model import Model
from polytame.summary.passes import distinct_points

_LEAST_GAP, _GREATEST_GAP, _GAPS_TRIED = 1e-3, 30.0, 2000  # in ln x


def with_controls_apart(request: Request, rows: CurveRows) -> CurveRows:
    """The doses, on an axis that has placed the controls; or all rows, if the curve needs them."""
    if rows.axis.least_dose is None or not _is_rigid(request.model):
        return rows
    start = rows.axis.first_dose_number
    count: int = rows.chunks.reduce(functools.partial(_count_below, start), added)
    if not 0 < count < rows.count:
        return rows
    controls, doses = _split(rows, start, count)
    doses.domain = start, rows.domain[1]
    constant = replace(request.model, degree=0, terms=None, constraints=(), noise="even")
    try:
        mean = solve(constant, controls)
    except PolytameError:  # the fit to all rows will name any fault that remains
        return rows
    if (gap := _gap(request, doses, float(mean.coefficients[0]))) is None:
        return rows
    axis = replace(rows.axis, control_gap=gap)
    sample = controls.chunks.sample(min(MOST_ROWS_KEPT / rows.count, 1.0))
    sample = sample._replace(columns=(np.full(sample.y.size, axis.control_number),))
    domain, error = (axis.least_number, rows.domain[1]), float(np.linalg.norm(mean.spread))
    return replace(doses, axis=axis, domain=domain, controls=Controls(count, sample, error))


def _split(rows: CurveRows, start: float, count: int) -> tuple[CurveRows, CurveRows]:
    """The `count` controls, and the doses."""
    if isinstance(points := rows.chunks, Points):  # some losses read the source itself
        low, high = points.hiding(points.x != 0), points.hiding(points.x == 0)
        return replace(rows.over(low), source=low), replace(rows.over(high), source=high)
    controls = rows.chunks.without(functools.partial(_is_from, start), rows.count - count)
    doses = rows.chunks.without(functools.partial(_is_below, start), count)
    return rows.over(controls), rows.over(doses)


def _is_rigid(model: Model) -> bool:
    """Bounds on coefficients would change their meaning as the domain moved."""
    is_low = model.method == "plain" and model.degree in (1, 2) and not model.breakpoints
    return is_low and not any(isinstance(each, CoefficientBounds) for each in model.constraints)


def _gap(request: Request, doses: CurveRows, level: float) -> float | None:
    """None if the doses do not settle the curve, or if it has a say at the control already."""
    model, start = request.model, doses.domain[0]
    if len(distinct_points(doses, model.degree + 1)) <= model.degree:
        return None
    gaps = np.geomspace(_LEAST_GAP, _GREATEST_GAP, _GAPS_TRIED)
    inward = -np.geomspace(_LEAST_GAP, doses.domain[1] - start, _GAPS_TRIED)
    doses = replace(doses)  # placing a request changes its rows
    try:
        values = _fitted(replace(request, domain=None), doses, start - np.array([gaps, inward]))
    except PolytameError:
        return None
    if doses.domain[0] < start:  # it must pass through a point down there
        return None
    below, above = values
    # A level that the curve has among the doses means a turn below them, which a shape forbids.
    if (level - below[0]) * (below[1] - below[0]) < 0 and not model.constraints:
        gaps, values = inward, above
    else:
        values = below
    way = np.sign(values[1] - values[0])
    reached = np.maximum.accumulate(way * values)
    if model.degree > 1 and not reached[0] <= way * level <= reached[-1]:
        return None  # a parabola that misses the controls has to bend to them
    # Rounded for the formula's sake, and towards 0 so that it stays inside the domain.
    gap = math.trunc(1e5 * np.interp(way * level, reached, gaps)) / 1e5
    return gap if way and gap else 1.0


def _fitted(request: Request, rows: CurveRows, numbers: Array) -> Array:
    """In standard units, or on the link's scale."""
    solution = solve(request.placed_on(rows).model, rows)
    return np.asarray(Polynomial.over(solution.single_basis, solution.coefficients)(numbers))


def _is_below(start: float, chunk: Chunk) -> np.ndarray:
    return chunk.x < start


def _is_from(start: float, chunk: Chunk) -> np.ndarray:
    return chunk.x >= start


def _count_below(start: float, chunk: Chunk) -> int:
    return int(np.count_nonzero(_is_below(start, chunk)))
