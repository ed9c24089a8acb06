"""Controls at x = 0 have no place on a log scale, so they must not bend a polynomial in ln x.

The doses alone give the curve, and the controls alone its level at 0, which a `Function` bridges.
Only the automatic fit, which can level off towards them, takes the controls as rows.
"""

import functools
import math
from dataclasses import replace

import numpy as np

from polytame.errors import InputError, Option
from polytame.functions.axis import Axis
from polytame.functions.shapes import Shape
from polytame.models.curve.request import Request
from polytame.rows.chunk import Chunk
from polytame.rows.curve import MOST_ROWS_KEPT, Controls, CurveRows
from polytame.rows.points import Points
from polytame.rows.rows import added
from polytame.solve.constraints.stated import Constraint, Through, claims_of
from polytame.solve.dispatch import solve
from polytame.solve.distance.stated import StatedErrors
from polytame.solve.model import Model
from polytame.summary.passes import distinct_points


def with_controls_apart(request: Request, rows: CurveRows) -> tuple[Request, CurveRows]:
    """What is asked of the doses, and their rows, which carry the `controls`."""
    model, axis = request.model, rows.axis
    is_constant = model.method == "plain" and not (model.degree or model.breakpoints)
    if axis.least_dose is None or model.method == "automatic" or is_constant:
        return request, rows
    count: int = rows.chunks.reduce(functools.partial(_count_below, axis.first_dose_number), added)
    points = [(_x_of(each, axis), each) for each in model.constraints if isinstance(each, Through)]
    pins = [point for x, point in points if x == 0]
    if not (count or pins):
        return request, rows
    if model.family:
        rows.drop_units()
    constraints = tuple(_from_the_doses(each) for each in model.constraints if each not in pins)
    request = replace(request, model=replace(model, constraints=constraints))
    controls, doses = _split(rows, count)
    _check_doses(request.model, doses)
    least = min([axis.least_dose, *(x for x, _ in points if x > 0)])  # a point counts as a dose
    doses.axis = axis = replace(axis, least_dose=least)
    doses.domain = axis.first_dose_number, rows.domain[1]
    level, *errors = (_pinned_level(pins), 0.0) if pins else _level(model, controls)
    sample = controls.chunks.sample(min(MOST_ROWS_KEPT / rows.count, 1.0)) if count else None
    sample = sample and sample._replace(columns=(np.full(sample.y.size, axis.control_number),))
    doses.controls = Controls(count, sample, level, *errors)
    return _meeting(request, doses, level) if pins else request, doses


def errors_of_doses(errors: StatedErrors, rows: CurveRows, doses: CurveRows) -> StatedErrors:
    """What the controls' errors share goes into that of their level."""
    if doses.controls is None:
        return errors
    chunk = rows.source.chunk()
    is_control = _is_below(rows.axis.first_dose_number, chunk)
    if errors.y_correlation is not None and doses.controls.error:
        roots = is_control * (np.sqrt(chunk.weights) if chunk.weights.size else 1.0)
        inflation = math.sqrt(roots @ errors.y_correlation @ roots / (roots @ roots))
        doses.controls = doses.controls._replace(error=doses.controls.error * inflation)
    return errors.taking(~is_control)


def _x_of(point: Through, axis: Axis) -> float:
    """NaN for one that will be refused when it is placed."""
    x = axis.checked(point.x, "a constraint's x")[0]
    return float(x.item()) if x.size == 1 else math.nan


def _from_the_doses(constraint: Constraint) -> Constraint:
    """A shape that starts with the doses is kept by the bridge too."""
    if isinstance(constraint, Shape) and np.array_equal(constraint.on[0], 0):
        return Shape(constraint.kind, (None, constraint.on[1]))
    return constraint


def _split(rows: CurveRows, count: int) -> tuple[CurveRows, CurveRows]:
    """The `count` controls, and the doses."""
    if isinstance(points := rows.chunks, Points):  # some losses read the source itself
        low, high = points.hiding(points.x != 0), points.hiding(points.x == 0)
        return replace(rows.over(low), source=low), replace(rows.over(high), source=high)
    start = rows.axis.first_dose_number
    controls = rows.chunks.without(functools.partial(_is_from, start), rows.count - count)
    doses = rows.chunks.without(functools.partial(_is_below, start), count)
    return rows.over(controls), rows.over(doses)


def _check_doses(model: Model, doses: CurveRows) -> None:
    is_bare = model.method == "plain" and not (model.constraints or model.terms)
    needed = model.degree + 1 if is_bare else 2
    if (distinct := len(distinct_points(doses, needed)) if doses.count else 0) < needed:
        raise InputError(
            Option("degree", model.degree) if is_bare else "A curve",
            f" needs {needed} distinct doses besides the control at 0, which has no logarithm, but "
            f"the rows have {distinct}. Lower the degree, or leave it out.",
        )


def _level(model: Model, controls: CurveRows) -> tuple[float, float, float]:
    """By the fit's own loss or family, with its error in units of the noise's SD, and the variance.

    Controls are too few to learn their noise from, so Huber's loss guards against a slip.
    """
    loss = "huber" if model.noise == "learned" and model.loss == "squared" else model.loss
    found = solve(Model("plain", loss=loss, quantile=model.quantile, family=model.family), controls)
    level, error = found.coefficients[0] / controls.y_scale, np.linalg.norm(found.spread)
    return float(level), float(error), 0.0 if model.noise == "even" else found.noise_variance


def _pinned_level(pins: list[Through]) -> float:
    if any(pin.derivative for pin in pins):
        raise InputError("On a log scale the curve has a level at x = 0, but no derivative there.")
    if len(levels := sorted({pin.y for pin in pins})) > 1:
        raise InputError("The constraints give the curve more than one value at x = 0. Keep one.")
    return levels[0]


def _meeting(request: Request, doses: CurveRows, level: float) -> Request:
    """A curve that rises from a given level cannot start below it, so there it starts at it."""
    rows = replace(doses)  # placing a request changes its rows
    model, start = request.placed_on(rows).model, doses.domain[0]
    claims = [
        each for each in claims_of(model.constraints, rows.domain) if each.interval[0] == start
    ]
    if any(each.order == 0 and each.sign * (level - each.level) < 0 for each in claims):
        raise InputError("The value that a constraint gives at x = 0 is outside the bounds.")
    if not (signs := [each.sign for each in claims if each.order == 1]):
        return request
    trial = solve(model, rows)
    first = trial.basis.evaluate(trial.coefficients, np.array([start]))[0] / rows.y_scale
    if signs[0] * (first - level) >= 0:
        return request
    constraints = (*request.model.constraints, Through(doses.axis.least_dose, level))
    return replace(request, model=replace(request.model, constraints=constraints))


def _is_below(start: float, chunk: Chunk) -> np.ndarray:
    return chunk.x < start


def _is_from(start: float, chunk: Chunk) -> np.ndarray:
    return chunk.x >= start


def _count_below(start: float, chunk: Chunk) -> int:
    return int(np.count_nonzero(_is_below(start, chunk)))
