"""The curve whose worst weighted error on the rows is least.

This is a linear programme in the change δ from least squares and the worst error t. Projecting a
point far below the current t onto the feasible set solves it in a few steps (the proximal point
method), so the solver for shapes serves here too. Rows join as they are found to bind.
"""

import math
from dataclasses import replace

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import PolytameError
from polytame.kernels.solvers.exchange import Region, project
from polytame.polynomial.basis import Basis
from polytame.rows.curve import CurveRows, in_standard_units
from polytame.solve.constraints.constrainer import Constrainer
from polytame.solve.solution import Solution, noise_variance

_DROP = 1e4  # how far below, in worst errors of least squares
_TIGHTEST, _LOOSEST = 1e-8, 1e-3  # tolerances; rows that barely determine the curve need the loose
_MOST_ROUNDS = 200
_ROWS_PER_TERM = 10


def solve_minimax(squares: Solution, rows: CurveRows, constrainer: Constrainer) -> Solution:
    """`squares` is the least-squares solution under the same constraints."""
    x, y, weights = in_standard_units(rows.source.chunk(), rows.scaling)
    weights = np.broadcast_to(weights, y.shape)
    basis, roots = squares.single_basis, np.sqrt(weights)
    errors = (y - basis.evaluate(squares.coefficients, x)) * roots
    unit, solution = float(np.abs(errors).max()), squares
    if unit > 16 * EPSILON:
        shapes = constrainer.inequalities(basis)
        spread, region = squares.spread * np.linalg.norm(roots), _recentred(shapes, squares, unit)
        change = least_worst(basis, spread, x, errors / unit, roots, region)
        solution = replace(
            squares, coefficients=squares.coefficients + unit * change, low_parts=None
        )
        if constrainer.constraints:
            solution = constrainer.proved(solution, math.sqrt(squares.total_sum / weights.sum()))
        errors = (y - basis.evaluate(solution.coefficients, x)) * roots
    residual_sum, spare = float(np.square(errors).sum()), rows.count - squares.effective_degrees
    return replace(
        solution,
        residual_sum=residual_sum,
        noise_variance=noise_variance(residual_sum, spare, rows.known_variance),
        worst_error=float(np.abs(errors).max()),
    )


def _recentred(region: Region, squares: Solution, unit: float) -> Region:
    """The same constraints on (δ, t, 1), with δ in units of the worst error so far."""

    def widened(matrix: Array) -> Array:
        at_start = (matrix @ squares.coefficients / unit)[..., None]
        return np.concatenate([matrix, np.zeros_like(at_start), at_start], axis=-1)

    normals, floors, maps, levels, spans = region
    return Region(widened(normals), floors / unit, widened(maps), levels / unit, spans)


def least_worst(
    basis: Basis, spread: Array, x: Array, errors: Array, roots: Array, region: Region
) -> Array:
    """The change of coefficients, among the columns of `spread`, that leaves the least error.

    The worst of `errors` is about 1, and so is the typical effect of each column on them.
    """
    size = basis.size
    directions = np.zeros((spread.shape[1] + 1, size + 2))
    directions[:-1, :size], directions[-1, size] = spread.T, 1.0
    point, left, level = np.r_[np.zeros(size), 1.0, 1.0], errors, 0.0
    settled = _TIGHTEST
    for _ in range(_MOST_ROUNDS):
        # The worst row alone would do, but a spread of the others saves many rounds (Clarkson).
        over = np.flatnonzero(np.abs(left) > level + settled)
        new = np.r_[np.abs(left).argmax(), over[:: 1 + over.size // (_ROWS_PER_TERM * size)]]
        sides = np.where(left[new] < 0, -1.0, 1.0)
        normals = basis.rows(x[new]) * (sides * roots[new])[:, None]
        normals = np.column_stack([normals, np.ones(new.size), -sides * errors[new]])
        region = region._replace(
            normals=np.vstack([normals, region.normals]),
            floors=np.r_[np.zeros(new.size), region.floors],
        )
        start = point - _DROP * directions[-1]
        state, count = project(start, directions, region, 1.0, settled / 1e-10, 0.0)
        if count < 0:
            if (settled := 30 * settled) > _LOOSEST:
                break
            continue
        moved, point = abs(state.point[size] - point[size]), state.point
        left, level = errors - basis.evaluate(point[:size], x) * roots, point[size]
        if moved <= settled and np.abs(left).max() <= level + settled:
            return point[:size]
    raise PolytameError(
        f"The minimax fit did not settle at degree {basis.degree}. Use a lower one."
    )
