"""A fit to weighted cells, restated for the rows that were kept and at the user's own weights."""

from dataclasses import replace

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import PiecewiseBasis
from polytame.noise.learned import Size
from polytame.solve.learning.cells import WeightedCells
from polytame.solve.learning.correlation import Neighbours
from polytame.solve.learning.trials import Trial, TrialFitter
from polytame.solve.solution import Solution

_GROUPS = 256  # of cells, for a covariance that changes slowly along x


def described(
    solution: Solution, fitter: TrialFitter, trial: Trial, size: Size, inflation: float
) -> Solution:
    """`solution` is the trial's own, or that under constraints.

    `size` has a mean square of 1 over the rows. `inflation` is what correlation does to the
    variance of a long mean, and so to the rows that each effective degree uses up.
    """
    weighted, variance, spread = trial.cells, solution.noise_variance, solution.spread
    assert weighted is not None
    cells = weighted.cells
    if fitter.known_variance(weighted) is None and trial.solution.noise_variance > 0:
        degrees, rows = trial.solution.effective_degrees, cells.rows.sum()
        spare = max(rows - max(degrees, min(degrees * inflation, rows / 2)), 1.0)
        own = cells.squares_about(trial.curve(cells.x)) @ size(cells.x) ** -2 / spare
        # Any lack of fit that the constraints add to the noise stays in it.
        factor = float(own / trial.solution.noise_variance) or 1.0
        spread = _sandwich(solution, weighted, size, inflation) if size.varies else spread
        variance, spread = variance * factor, spread / np.sqrt(factor)
    fitted = solution.basis.evaluate(solution.coefficients, cells.x)
    return replace(
        solution,
        spread=spread,
        noise_variance=variance,
        residual_sum=fitter.copies * float(cells.squares_about(fitted).sum()),
        total_sum=fitter.copies * float(cells.squares_about(cells.mean).sum()),
        mean_sum=fitter.copies * float(cells.weights.sum() * cells.mean**2),
    )


def tied_correlation(trial: Trial, x: Array) -> float:
    """Between neighbouring rows, if a correlated trial's cells are levels with replicates, or 0.

    `x` is of all the rows, or a sample.
    """
    if trial.cells is None or trial.correlation is None or not trial.cells.within:
        return 0.0
    rows = trial.cells.cells.rows
    if np.unique(x).size > min(rows.size, x.size / 1.5):
        return 0.0
    excess, replicates = max(Neighbours(trial, trial.cells).excess - 1, 0.0), float(rows.mean())
    intraclass = excess / (excess + replicates)
    return intraclass * (1 - (1 - trial.correlation) / replicates)


def _sandwich(solution: Solution, weighted: WeightedCells, size: Size, inflation: float) -> Array:
    cells = weighted.cells
    ratios = size(cells.x) ** 2 * weighted.precisions
    ratios /= np.average(ratios, weights=cells.rows)
    return sandwich(solution, cells.x, weighted.weights, ratios, inflation)


def sandwich(
    solution: Solution, at: Array, fitted: Array, ratios: Array, inflation: float
) -> Array:
    """The spread of a fit whose weights, `fitted`, are `ratios` times the noise's precisions."""
    basis, spread = PiecewiseBasis.of(solution.basis), solution.spread.copy()
    parts = fitted * np.array([np.ones(ratios.size), at, (ratios - 1) / inflation])
    for index, run in basis.shared_out(at):
        own, piece, root = parts[:, run], basis.pieces[index], spread[basis.places[index]]
        starts = np.arange(0, own.shape[1], -(-own.shape[1] // _GROUPS))
        weights, x, excess = np.add.reduceat(own, starts, axis=1)
        responses = piece.basis.combined(root, piece.variable(x / weights))
        values, vectors = np.linalg.eigh(responses.T * excess @ responses)
        root[:] = root @ vectors * np.sqrt(np.maximum(1 + values, ratios.min()))
    return spread
