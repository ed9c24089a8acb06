"""Huber's loss: squares for residuals up to 1.345 robust SDs, and absolute values beyond."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.errors import warn
from polytame.solve.solution import Solution
from polytame.summary.rows import Rows

_THRESHOLD = 1.345  # 95% as efficient as least squares on normal noise
_NORMAL_MAD = 0.6744897501960817
_MOST_STEPS = 200
_PILOT_WINDOW = 7


def solve_huber(solve: Callable[[Rows], Solution], rows: Rows, adapts: bool) -> Solution:
    """`solve` is least squares. It `adapts` if it chooses its own smoothness from the rows."""
    rows = rows.in_memory()
    x, y, weights = rows.standard()
    roots = np.sqrt(weights)

    def fitted(solution: Solution) -> Array:
        return solution.basis.evaluate(solution.coefficients, x)

    def limits(curve: Array) -> Array:
        """The residual at which each row starts to count for less."""
        scale = math.sqrt(rows.known_variance or 0.0)
        scale = scale or float(np.median(np.abs(y - curve) * roots)) / _NORMAL_MAD
        return (
            _THRESHOLD * max(scale, EPSILON * float(np.abs(curve * roots).mean()), 1e-100) / roots
        )

    def pulled_in(curve: Array, limit: Array) -> Solution:
        return solve(rows.with_standard(curve + np.clip(y - curve, -limit, limit), weights))

    # Reweighting converges from anywhere, but an outlier's weighted square stays large, and a
    # flexible fit would bend to it. Pulling outliers in has the same fixed point and no such fault.
    suspect = _stand_out(x, y) if adapts else np.zeros(x.size, dtype=bool)
    curve = fitted(solve(rows.with_standard(y, weights, ~suspect)))
    for _ in range(_MOST_STEPS):
        limit, before = limits(curve), curve
        if adapts:
            curve = fitted(pulled_in(curve, limit))
        else:
            discounts = limit / np.maximum(np.abs(y - curve), limit)
            curve = fitted(solve(rows.with_standard(y, weights * discounts)))
        settled = (1e-3 if adapts else 1e-7) * limit + 1e-11 * np.abs(curve).max()
        if (np.abs(curve - before) <= settled).all():
            break
    else:
        if (np.abs(curve - before) > 0.1 * limit + settled).any():
            warn("The Huber fit did not settle, and may be off by a tenth of the noise or more.")

    limit = limits(curve)
    solution = pulled_in(curve, limit)
    if rows.known_variance is not None:
        return replace(solution, noise_variance=solution.noise_variance / 0.95)
    # Huber's covariance, with his correction for few rows.
    inside = max(float(np.mean(np.abs(y - curve) <= limit)), 0.5)
    correction = 1 + solution.effective_degrees / rows.count * (1 - inside) / inside
    return replace(solution, noise_variance=solution.noise_variance * (correction / inside) ** 2)


def _stand_out(x: Array, y: Array) -> np.ndarray:
    """The rows far from a running median, which follows any curve but no lone outlier."""
    # Ties are shuffled by the bits of y: not by its size, and not by the order of the rows.
    order = np.lexsort((y.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15), x))
    values, flagged = y[order], np.empty(x.size, dtype=bool)
    steps = np.abs(np.diff(values, append=values[-2]))
    usual = np.maximum(_running_median(steps), np.median(steps))
    flagged[order] = np.abs(values - _running_median(values)) > 5 * usual
    return flagged


def _running_median(values: Array) -> Array:
    window = min(_PILOT_WINDOW, values.size)
    medians = np.median(np.lib.stride_tricks.sliding_window_view(values, window), axis=1)
    return np.pad(medians, (window // 2, (window - 1) // 2), mode="edge")
