"""A fit to weighted cells, restated for the rows that were kept and at the user's own weights."""

from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.noise.learned import Size
from polytame.solve.learning.cells import WeightedCells
from polytame.solve.learning.trials import Fitter
from polytame.solve.solution import Solution

_GROUPS = 256  # of cells, for a covariance that changes slowly along x


def described(
    solution: Solution, fitter: Fitter, weighted: WeightedCells, size: Size, inflation: float
) -> Solution:
    """`size` has a mean square of 1 over the rows. `inflation` is what correlation does to the
    variance of a long mean, and so to the rows that each effective degree uses up."""
    cells, variance = weighted.cells, solution.noise_variance
    fitted = solution.basis.evaluate(solution.coefficients, cells.x)
    squares, total = cells.squares_about(fitted), cells.weights.sum()
    mean, spread = cells.weights @ fitted / total, solution.spread
    if fitter.known_variance(weighted) is None:
        degrees, rows = solution.effective_degrees, cells.rows.sum()
        spare = max(rows - max(degrees, min(degrees * inflation, rows / 2)), 1.0)
        variance = float(squares @ size(cells.x) ** -2 / spare) or variance
        if size.varies:
            spread = _sandwich(solution, weighted, size, inflation)
        spread = spread * np.sqrt(solution.noise_variance / variance if variance else 1.0)
    return replace(
        solution,
        spread=spread,
        noise_variance=variance,
        residual_sum=fitter.copies * float(squares.sum()),
        total_sum=fitter.copies * float(squares.sum() + cells.weights @ (fitted - mean) ** 2),
        mean_sum=fitter.copies * float(total * mean**2),
    )


def _sandwich(solution: Solution, weighted: WeightedCells, size: Size, inflation: float) -> Array:
    """The spread of a fit whose weights are not the noise's precisions."""
    cells = weighted.cells
    ratios = size(cells.x) ** 2 * weighted.precisions
    ratios /= np.average(ratios, weights=cells.rows)
    starts = np.arange(0, cells.x.size, -(-cells.x.size // _GROUPS))
    parts = weighted.weights * np.array([np.ones(ratios.size), cells.x, (ratios - 1) / inflation])
    weights, x, excess = np.add.reduceat(parts, starts, axis=1)
    responses = solution.basis.rows(x / weights) @ solution.spread
    values, vectors = np.linalg.eigh(responses.T * excess @ responses)
    return np.asarray(solution.spread @ vectors * np.sqrt(np.maximum(1 + values, ratios.min())))
