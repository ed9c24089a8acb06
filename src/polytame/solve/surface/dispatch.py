"""From a surface's model to the solver that serves it."""

from dataclasses import replace

from polytame.errors import InputError
from polytame.rows.surface.rows import SurfaceRows
from polytame.solve.surface.least_squares import select_orders, solve_least_squares
from polytame.solve.surface.model import SurfaceModel
from polytame.solve.surface.solution import SurfaceSolution


def solve_surface(model: SurfaceModel, rows: SurfaceRows) -> SurfaceSolution:
    orders, candidates = select_orders(rows) if model.degree == "select" else (model.orders, ())
    if orders is None or not model.is_plain:
        raise InputError("A surface is fitted by plain least squares, at a given degree.")
    return replace(solve_least_squares(rows, orders), candidates=candidates)
