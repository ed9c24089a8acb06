"""From a surface's model to the solver that serves it."""

import math
from dataclasses import replace
from functools import partial

from polytame.arrays import Indices
from polytame.errors import warn
from polytame.functions.surface import graded_orders, term_count
from polytame.kernels.blas import serial_blas
from polytame.rows.copies import repeats_of_points
from polytame.rows.surface.rows import SurfaceRows
from polytame.solve.surface.automatic import AutomaticSurface
from polytame.solve.surface.learning.fitting import Solver, solve_learning
from polytame.solve.surface.least_squares import select_orders, solve_least_squares
from polytame.solve.surface.model import SurfaceModel
from polytame.solve.surface.penalised import solve_penalised
from polytame.solve.surface.shaped import shaped
from polytame.solve.surface.solution import SurfaceSolution
from polytame.solve.surface.values import with_sums
from polytame.special import f_tail

_PENALISED_DEGREE, _PENALISED_TERMS = 16, 500  # the most of each, where no degree is given
_NOTABLE, _NEGLIGIBLE = 0.2, 1e-4  # what shapes add: of the residual, and the total, sum of squares
_LEVEL = 0.001


def solve_surface(model: SurfaceModel, rows: SurfaceRows) -> SurfaceSolution:
    if model.is_plain:
        return _least_squares(model, rows)
    with serial_blas():  # threads only spin on matrices of this size
        repeats = repeats_of_points(rows.chunks)
        solver = _solver(model, rows, repeats.copies_of_a_point())
        if model.noise == "learned":
            solution, rows = solve_learning(rows, solver, not repeats.is_discrete())
        else:
            solution = solver(rows)
        return _with_shapes(model, rows, solution) if any(model.shapes) else solution


def _solver(model: SurfaceModel, rows: SurfaceRows, copies: float) -> Solver:
    if model.method == "automatic":
        return AutomaticSurface(rows, copies)
    if model.penalty is None:
        return partial(_least_squares, model)
    orders = _penalised_orders(rows) if model.orders is None else model.orders
    copies = copies if model.penalty.alpha is None else 1.0
    return partial(solve_penalised, orders=orders, penalty=model.penalty, copies=copies)


def _least_squares(model: SurfaceModel, rows: SurfaceRows) -> SurfaceSolution:
    orders, candidates = select_orders(rows) if model.orders is None else (model.orders, ())
    return replace(solve_least_squares(rows, orders), candidates=candidates)


def _penalised_orders(rows: SurfaceRows) -> Indices:
    caps = tuple(max(count - 1, 1) for count in rows.distinct(_PENALISED_DEGREE + 1))
    totals = range(_PENALISED_DEGREE + 1)
    return graded_orders(max(k for k in totals if term_count(k, caps) <= _PENALISED_TERMS), caps)


def _with_shapes(model: SurfaceModel, rows: SurfaceRows, free: SurfaceSolution) -> SurfaceSolution:
    """Any lack of fit that the shapes add counts as noise."""
    found = with_sums(rows, shaped(free, model.shapes))
    added = max(found.residual_sum - free.residual_sum, 0.0)
    if _is_contradicted(free, added, rows.count):
        warn(_contradiction(model, rows, free, found))
    if rows.known_variance is not None or math.isnan(free.noise_variance):
        return found
    return replace(found, noise_variance=free.noise_variance + added / rows.count)


def _is_contradicted(free: SurfaceSolution, added: float, count: int) -> bool:
    """If the truth has the shapes, the free fit is no further from them than from the truth."""
    if added <= _NOTABLE * free.residual_sum + _NEGLIGIBLE * free.total_sum:
        return False
    if not free.noise_variance > 0:
        return True
    size = free.effective_degrees
    return f_tail(added / size / free.noise_variance, size, max(count - size, 1.0)) < _LEVEL


def _contradiction(
    model: SurfaceModel, rows: SurfaceRows, free: SurfaceSolution, found: SurfaceSolution
) -> str:
    asked = " and ".join(
        f"{shape.kind} in {name!r:.60}"
        for name, shapes in zip(rows.names, model.shapes, strict=True)
        for shape in shapes
    )
    before, after = (
        math.sqrt(each.residual_sum / rows.count) / rows.y_scale for each in (free, found)
    )
    return (
        f"The rows go against the request that the surface be {asked}. It keeps to the request, "
        f"which takes its RMS residual from {before:.3g} to {after:.3g}."
    )
