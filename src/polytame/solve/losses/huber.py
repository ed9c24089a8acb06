"""A curve under Huber's loss, by reweighting any least-squares fit."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.arrays import EPSILON, Array, frozen
from polytame.errors import warn
from polytame.functions.pieces.piecewise import CurveValue, curve_over
from polytame.noise.huber import EFFICIENCY, NORMAL_MAD, Huber
from polytame.noise.reweighting import Reweighting, Step
from polytame.noise.working import working_rows
from polytame.rows.chunk import Chunk, by_blocks
from polytame.rows.curve import CurveRows, Scaling, in_standard_units
from polytame.rows.order import median
from polytame.rows.rows import added
from polytame.solve.learning.spikes import spikes
from polytame.solve.solution import Solution

_MOST_ROUNDS, _MOST_ROUNDS_IF_ADAPTIVE = 200, 60
_PILOT_SAMPLE = 500  # rows, among which those of a smaller chunk are judged
# Squared standard errors that a last step may span. A fit that chooses its own smoothness is
# less sharply defined.
_SETTLED, _SETTLED_IF_ADAPTIVE = 1e-9, 1e-3
_ROUNDING = 1e-11  # of the curve's size

Solver = Callable[[CurveRows], Solution]


def solve_huber(solve: Solver, rows: CurveRows, adapts: bool) -> Solution:
    """`solve` is least squares. It `adapts` if it chooses its own smoothness from the rows."""
    fit = _HuberFit(solve, rows, adapts)
    pilot = solve(_pilot_rows(rows) if adapts else rows)
    curve, settled = fit.run(_curve_of(pilot), _MOST_ROUNDS_IF_ADAPTIVE if adapts else _MOST_ROUNDS)
    noise = replace(fit.summarise(curve), winsorises=True)
    solution = solve(working_rows(rows, noise, curve))
    last = Step(curve, noise, _curve_of(solution))
    if not settled and fit.overlap(last, last) * fit.tolerance > 1:
        warn("The Huber fit did not settle, and may be off by a standard error or more.")
    if rows.known_variance is not None:
        return replace(solution, noise_variance=solution.noise_variance / EFFICIENCY)
    # Huber's covariance, with his correction for few rows.
    within = rows.chunks.reduce(functools.partial(_count_within, noise, curve, rows.scaling), added)
    inside = max(within / rows.count, 0.5)
    correction = 1 + solution.effective_degrees / rows.count * (1 - inside) / inside
    return replace(solution, noise_variance=solution.noise_variance * (correction / inside) ** 2)


class _HuberFit(Reweighting[Huber]):
    """Estimates are polynomials in standard units, whose basis may change from round to round."""

    def __init__(self, solve: Solver, rows: CurveRows, adapts: bool) -> None:
        self._solve, self._rows, self._adapts = solve, rows, adapts
        self.tolerance = _SETTLED_IF_ADAPTIVE if adapts else _SETTLED

    def summarise(self, estimate: CurveValue) -> Huber:
        """Only the scale is needed here: the solver makes its own passes over the working rows."""
        rows = self._rows
        sizes = functools.partial(_residual_sizes, estimate, rows.scaling)
        scale = math.sqrt(rows.known_variance or 0.0) or median(rows.chunks, sizes) / NORMAL_MAD
        return Huber(max(scale, 1e-100), winsorises=self._adapts)

    def solve(self, estimate: CurveValue, sums: Huber) -> CurveValue:
        return _curve_of(self._solve(working_rows(self._rows, sums, estimate)))

    def overlap(self, step: Step[Huber], other: Step[Huber]) -> float:
        task = functools.partial(_products, step, other, self._rows.scaling)
        product, size = self._rows.chunks.reduce(task, added)
        return float(product / (self.tolerance * step.sums.scale**2 + _ROUNDING**2 * size))

    def swings(self, step: Step[Huber], last: Step[Huber]) -> bool:
        return self._adapts and super().swings(step, last)  # if not, every step lowers the loss


def _curve_of(solution: Solution) -> CurveValue:
    return curve_over(solution.basis, solution.coefficients)


def _residual_sizes(curve: CurveValue, scaling: Scaling, chunk: Chunk) -> Array:
    """No residual counts as smaller than the rounding of the curve."""
    x, y, weights = in_standard_units(chunk, scaling)
    fitted = curve(x)
    return np.asarray(np.maximum(np.abs(y - fitted), EPSILON * np.abs(fitted)) * np.sqrt(weights))


def _count_within(noise: Huber, curve: CurveValue, scaling: Scaling, chunk: Chunk) -> int:
    x, y, weights = in_standard_units(chunk, scaling)
    return int(np.count_nonzero(np.abs(y - curve(x)) <= noise.limits(weights)))


def _products(step: Step[Huber], other: Step[Huber], scaling: Scaling, chunk: Chunk) -> Array:
    """The weighted inner product of two steps, and the squared size of the curve."""

    def of_block(block: Chunk) -> Array:
        x, _, weights = in_standard_units(block, scaling)
        end = step.end(x)
        move = end - step.start(x)
        other_move = move if other is step else other.end(x) - other.start(x)
        return np.array([[(weights * move * other_move).sum()], [(weights * end * end).sum()]])

    return np.asarray(by_blocks(of_block, chunk).sum(axis=1))


def _pilot_rows(rows: CurveRows) -> CurveRows:
    pilot = CurveRows(**rows.field_values())
    pilot.chunks = rows.chunks.changed_with_sample(_without_spikes, _PILOT_SAMPLE)
    return pilot


def _without_spikes(sample: Chunk, chunk: Chunk) -> Chunk:
    """Leave out the rows far from a running median, which follows any curve but no lone outlier."""
    x, y = chunk.x, chunk.y
    if y.size < sample.y.size:
        others = ~np.isin(sample.x + 1j * sample.y, x + 1j * y)
        x, y = np.append(x, sample.x[others]), np.append(y, sample.y[others])
    # Ties are shuffled by the bits of y: not by its size, and not by the order of the rows.
    order = np.lexsort((y.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15), x))
    values, own = y[order], order.argsort()[: chunk.y.size]
    kept = ~spikes(values, np.ones(values.size), 0.0)[own]
    weights = kept * (chunk.weights if chunk.weights.size else 1.0)
    return Chunk(chunk.columns, frozen(np.where(kept, chunk.y, np.median(y))), frozen(weights))
