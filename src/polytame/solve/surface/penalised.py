"""A surface under a penalty, at the user's strength or the one that the rows favour (REML)."""

import math

import numpy as np

from polytame.arrays import EPSILON, Indices
from polytame.errors import InputError
from polytame.kernels.solvers.dense import upper_inverse
from polytame.priors.penalties import Penalty, Ridge
from polytame.priors.surface.penalties import penalty_triangle
from polytame.rows.surface.rows import SurfaceRows
from polytame.solve.evidence.penalised import LOG_STRENGTH_LIMIT
from polytame.solve.evidence.spectrum import Spectrum
from polytame.solve.solution import noise_variance
from polytame.solve.surface.least_squares import solve_least_squares
from polytame.solve.surface.solution import SurfaceSolution
from polytame.summary.surface import summarise


def solve_penalised(
    rows: SurfaceRows, orders: Indices, penalty: Penalty, copies: float = 1.0
) -> SurfaceSolution:
    triangle = penalty_triangle(penalty, orders)
    if not triangle.size or penalty.alpha == 0:
        return solve_least_squares(rows, orders)
    summary, free = summarise(rows, orders), len(orders) - len(triangle)
    factor, offset = summary.factor, 0.0 if _shrinks_constant(penalty) else rows.offset
    if np.linalg.matrix_rank(factor[:free, :free], tol=1e-13 * abs(factor[0, 0])) < free:
        raise InputError(
            f"{penalty} leaves {free} coefficients free, more than the rows can determine. "
            "Use a lower order."
        )
    target = (summary.projection + (rows.offset - offset) * factor[:, 0])[:, None]
    # In the unknowns u, with c = standard·u, the penalty is a plain ridge over balance².
    standard = np.eye(len(orders))
    standard[free:, free:] = upper_inverse(triangle)
    balance = abs(factor[0, 0]) * np.abs(standard[free:, free:]).max()
    standard[free:, free:] /= balance
    spectrum, log_unit = (
        Spectrum.of(factor @ standard, free),
        2 * math.log(rows.root_scale / balance),
    )
    if penalty.alpha is None:
        remainder = np.array([summary.remainder + np.square(EPSILON * target).sum() + 1e-300])
        known = rows.known_variance and rows.known_variance * copies
        log_ridge = spectrum.likeliest_log_ridges(target, remainder, rows.count / copies, known)[0]
    else:
        log_ridge = math.log(penalty.alpha) + log_unit
    ridge = np.exp(np.clip([log_ridge], -LOG_STRENGTH_LIMIT, LOG_STRENGTH_LIMIT))
    coefficients = standard @ spectrum.solutions(target, ridge)[:, 0]
    squares = np.square(spectrum.singular_values)
    degrees = free + float(np.sum(squares / (squares + ridge)))
    residual_sum = summary.remainder + float(np.square(target[:, 0] - factor @ coefficients).sum())
    coefficients[0] += offset
    return SurfaceSolution(
        orders,
        coefficients,
        standard @ spectrum.root * spectrum.scales(ridge).T * math.sqrt(copies),
        noise_variance(residual_sum, rows.count - degrees * copies, rows.known_variance),
        degrees,
        residual_sum,
        summary.total_sum,
        alpha=penalty.alpha or math.exp(min(log_ridge - log_unit, 709.0)),
    )


def _shrinks_constant(penalty: Penalty) -> bool:
    return penalty.shrink_constant if isinstance(penalty, Ridge) else not penalty.order
