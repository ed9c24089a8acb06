"""Solve many equations in one unknown at once, each within its own bracket."""

import itertools
from collections.abc import Callable

import numpy as np

from polytame.arrays import EPSILON, Array

_SECANT_STEPS = 8  # after these, every other step halves the bracket
_SMALLEST = float(np.finfo(np.float64).tiny)


def solve(
    gap: Callable[[Array, np.ndarray], Array],
    first: Array,
    second: Array,
    noise: Callable[[Array], Array] | None = None,
) -> Array:
    """The x between first[i] and second[i] where gap(x, i) is zero, by Anderson and Björck's rule.

    Each x is found to the rounding of its bracket's ends or, given the gap's rounding error
    `noise(x)`, as closely as that allows. Where rounding leaves both ends with one sign, the answer
    is the end nearer to zero.
    """
    rows: np.ndarray = np.arange(first.size)
    if not rows.size:
        return np.empty(0)
    old_gap, new_gap = gap(first, rows), gap(second, rows)
    roots = np.where(np.abs(old_gap) < np.abs(new_gap), first, second)
    old, new = np.where(np.sign(old_gap) * np.sign(new_gap) < 0, (first, second), roots)
    tolerance = _tolerance(np.maximum(np.abs(old), np.abs(new)))
    with np.errstate(all="ignore"):
        for step in itertools.count():
            width, share = old - new, new_gap / (new_gap - old_gap)
            # Dekker's least step: a flat gap must not pass for convergence, so close the bracket.
            least = (_tolerance(np.abs(new)) if noise else tolerance) / np.abs(width)
            halving = step > _SECANT_STEPS and step % 2
            x = new + width * (0.5 if halving else np.fmax(share, least))
            is_open = (least < 0.5) & (np.abs(new_gap) > (noise(new) if noise else 0.0))
            if (kept := is_open.nonzero()[0]).size < rows.size:
                roots[rows] = np.where(np.isfinite(share), new + width * share, new)
                if not kept.size:
                    break
                rows, old, new, x = rows[kept], old[kept], new[kept], x[kept]
                old_gap, new_gap, tolerance = old_gap[kept], new_gap[kept], tolerance[kept]
            here = gap(x, rows)
            ratio = here / new_gap
            crossed = np.signbit(ratio)
            old = np.where(crossed, new, old)
            old_gap = np.where(crossed, new_gap, old_gap * np.where(ratio < 1, 1 - ratio, 0.5))
            new, new_gap = x, here
    return roots


def _tolerance(size: Array) -> Array:
    return np.asarray(4 * EPSILON * size + _SMALLEST)
