"""Weights that say how much a row counts, as a survey's do, and not how precise it is.

The curve keeps them. The noise is learned at the power of them that its precision follows, and a
sandwich gives the curve's covariance.
"""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.functions.pieces.basis import CurveBasis
from polytame.kernels.passes.cells import cells_along
from polytame.noise.learned import TEXTBOOK, LearnedNoise, Size
from polytame.rows.chunk import Chunk
from polytame.rows.curve import CurveRows, Scaling, in_standard_units
from polytame.rows.rows import Rows, added
from polytame.solve.learning.statistics import sandwich
from polytame.solve.learning.trials import Solver
from polytame.solve.slips.misprints import ROUNDING
from polytame.solve.solution import Solution

_POWERS, _LOG_ODDS = np.array([1.0, 0.5, 0.0]), np.array([0.0, -3.0, -1.5])
_FEWEST_ROWS, _SAMPLE_ROWS, _ROWS_A_GROUP = 12, 4_000, 16
_FREEDOM, _EM_STEPS = 5.0, 3  # of the Student's t that weighs the powers, so that no slip decides
_MOST_LOG_WEIGHT = 4.0  # about its group's mean, so that no one weight decides either
_BINS = 2048
_NO_SLIP = 3.0  # standard deviations


def solve_with_weights(
    rows: CurveRows, learn: Callable[[CurveRows], tuple[Solution, Solver]], is_automatic: bool
) -> Solution:
    """`learn` takes weights for precisions. It also gives the textbook solver for its pieces."""
    solution = learn(rows)[0]
    is_stated = rows.weighting == "weights" and rows.source.rule is None
    if not is_stated or rows.count < _FEWEST_ROWS * (rows.copies or 1.0):
        return solution
    curve = _FittedCurve(solution.basis, solution.coefficients, rows.scaling)
    task = functools.partial(_likeliest_power, curve, rows.copies or 1.0)
    power, log_odds = rows.chunks.on_sample(min(_SAMPLE_ROWS / rows.count, 1.0), task)
    if power == 1:
        return solution
    factor = rows.scaling[2]
    precise, solve = learn(rows.changed(functools.partial(_at_power, power, factor, factor)))
    noise = precise.noise or TEXTBOOK
    noise = replace(noise, weight_power=power, log_odds=max(noise.log_odds, log_odds))
    noise = replace(noise, size=noise.size.times(math.sqrt(precise.noise_variance)))
    kept = _without_slips(
        rows, _FittedCurve(precise.basis, precise.coefficients, rows.scaling), noise
    )
    return _at_the_users_weights(kept, solve, noise, is_automatic)


@dataclass(frozen=True, eq=False)
class _FittedCurve:
    basis: CurveBasis
    coefficients: Array
    scaling: Scaling

    def residuals(self, chunk: Chunk) -> tuple[Array, Array]:
        """And the standard weights."""
        x, y, weights = in_standard_units(chunk, self.scaling)
        return y - self.basis.evaluate(self.coefficients, x), np.broadcast_to(weights, y.shape)

    def scores(self, noise: LearnedNoise, chunk: Chunk) -> Array:
        residuals, weights = self.residuals(chunk)
        return np.asarray(residuals * weights ** (noise.weight_power / 2) / noise.size(chunk.x))

    def are_outside(self, noise: LearnedNoise, low: float, high: float, chunk: Chunk) -> np.ndarray:
        scores = self.scores(noise, chunk)
        return np.asarray((scores <= low) | (scores >= high))

    def far_scores(self, noise: LearnedNoise, chunk: Chunk) -> Array:
        scores = self.scores(noise, chunk)
        return np.asarray(scores[np.abs(scores) >= _NO_SLIP])


def _likeliest_power(curve: _FittedCurve, copies: float, sample: Rows) -> tuple[float, float]:
    """With its log odds against 1. Rows are compared only with their neighbours along x, since
    the size of the noise takes up whatever changes along it."""
    chunk = sample.sample(1.0)
    residuals, weights = curve.residuals(chunk)
    if not np.median(np.abs(residuals)) > ROUNDING * np.abs(curve.coefficients).max():
        return 1.0, 0.0
    _, places, ties = np.unique(chunk.x, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(ties) - (ties + chunk.y.size) / 2) / (_ROWS_A_GROUP * copies)
    groups = np.unique(np.rint(ranks), return_inverse=True)[1][places]
    counts = np.bincount(groups)

    def group_means(values: Array) -> Array:
        return np.asarray((np.bincount(groups, values) / counts)[groups])

    logs = np.log(np.maximum(weights, 1e-300))
    logs = (logs - group_means(logs)).clip(-_MOST_LOG_WEIGHT, _MOST_LOG_WEIGHT)
    log_squares = 2 * np.log(np.maximum(np.abs(residuals), 1e-3 * np.median(np.abs(residuals))))
    log_weights = _LOG_ODDS + [
        _log_likelihood(log_squares + power * logs, group_means) / copies for power in _POWERS
    ]
    return float(_POWERS[log_weights.argmax()]), float(log_weights.max() - log_weights[0])


def _log_likelihood(log_squares: Array, group_means: Callable[[Array], Array]) -> float:
    """Of weighted residuals under Student's t with a scale for each group, Jacobian and all."""
    squares = np.exp(np.minimum(log_squares - group_means(log_squares), 200))
    variances = np.full(squares.size, 2.5)
    for _ in range(_EM_STEPS):
        variances = group_means((_FREEDOM + 1) * squares / (_FREEDOM + squares / variances))
    misfits = (_FREEDOM + 1) * np.log1p(squares / variances / _FREEDOM)
    return -float((np.log(variances) + misfits).sum()) / 2


def _at_power(power: float, factor: float, unit: float, chunk: Chunk) -> Chunk:
    """A power of the standard weights, which `factor` gives, in units of `unit`."""
    return chunk._replace(weights=frozen((chunk.weights * factor) ** power / unit))


def _without_slips(rows: CurveRows, curve: _FittedCurve, noise: LearnedNoise) -> CurveRows:
    """Positions cannot pick rows in a pass, but the scores of the rows that hold them can."""
    if not noise.outliers.size:
        return rows
    far = rows.chunks.marked(functools.partial(curve.are_outside, noise, -_NO_SLIP, _NO_SLIP))
    scores = rows.chunks.reduce(functools.partial(curve.far_scores, noise), np.concatenate)
    slips = scores[np.isin(far.positions, noise.outliers)]
    low, high = slips[slips < 0].max(initial=-np.inf), slips[slips > 0].min(initial=np.inf)
    count = np.count_nonzero((scores <= low) | (scores >= high))
    test = functools.partial(curve.are_outside, noise, low, high)
    return rows.over(rows.chunks.without(test, int(count)))


def _at_the_users_weights(
    rows: CurveRows, solve: Solver, noise: LearnedNoise, is_automatic: bool
) -> Solution:
    """`noise.size` is in the units of y. The result's is relative, like any other."""
    task = functools.partial(_binned, rows.domain, rows.scaling, noise.size, noise.weight_power)
    sums = rows.chunks.reduce(task, added)
    weights, x, variances, scores = sums[:, sums[0] > 0]
    variance = variances.sum() / rows.count
    # Kish's design effect. Errors that rows have in common add as much as at equal weights.
    effect = scores.sum() / weights.sum() / variance
    effect += 2 * noise.correlation / (1 - noise.correlation)
    if noise.shared:
        effect += noise.shared.share * (rows.count / weights.size - 1)
    if is_automatic:
        # The curve is as smooth as noise of that size calls for. A known size goes with weights
        # that are standard already.
        standard = rows.changed(functools.partial(_at_power, 1.0, rows.scaling[2], 1.0))
        solution = solve(replace(standard, known_variance=variance * effect))
        weights_used = weights / (rows.copies or 1.0)
    else:
        solution, weights_used = solve(rows), weights
    ratios = scores / weights / (scores.sum() / weights.sum())
    spread = sandwich(solution, x / weights, weights_used, ratios, 1.0) * math.sqrt(effect)
    noise = replace(noise, size=noise.size.times(variance**-0.5))
    return replace(solution, spread=spread, noise_variance=variance, noise=noise)


def _binned(domain: Domain, scaling: Scaling, size: Size, power: float, chunk: Chunk) -> Array:
    """In each bin along x, the sums of w, w·x, w·v and w²·v, for rows of variance v."""
    x, _, weights = in_standard_units(chunk, scaling)
    bins, variances = cells_along(frozen(x), domain, _BINS), size(x) ** 2 * weights ** (1 - power)
    columns = np.broadcast_to(weights, x.shape), weights * x, variances, weights * variances
    return np.array([np.bincount(bins, column, _BINS) for column in columns])
