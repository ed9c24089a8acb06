"""Slips in a precise table: far beyond its noise, though no larger than its steps from row to row.

No running median shows them, but a polynomial through their neighbours misses them.
"""

import numpy as np

from polytame.arrays import Array, Indices, running_median
from polytame.kernels.solvers.segments import divided_differences
from polytame.solve.slips.leaps import leaps

ROUNDING = 1e-13  # of the curve's size: smaller residuals are no noise
_ORDER, _WINDOW, _STANDS_OUT = 3, 25, 6.0  # of the differences, and over their running median
_NEIGHBOURS, _FEWEST_ROWS, _MOST_TRIED = 10, 10, 64
_LEAST_TERMS, _MOST_TERMS = 3, 5
_FAR = 10.0  # a deleted studentised residual


def misprints(x: Array, y: Array, root_weights: Array, step: float) -> np.ndarray:
    """The rows are in order of x, and y is read to the nearest `step`."""
    found = np.zeros(y.size, bool)
    if y.size < _FEWEST_ROWS or not (x[1:] > x[:-1]).all():
        return found
    resolution = max(step, ROUNDING * float(np.abs(y).max()), 1e-200)
    differences = _differences(x, y, root_weights)
    usual = np.maximum(running_median(differences, _WINDOW), resolution * root_weights[_ORDER:])
    starts = np.flatnonzero(differences > _STANDS_OUT * usual)
    if not starts.size:
        return found
    starts = starts[np.argsort(-differences[starts])[:_MOST_TRIED]]
    rows, sizes = np.unique(starts[:, None] + np.arange(_ORDER + 1)), np.zeros(y.size + 2)
    deleted, sds = _deleted_residuals(x, y, root_weights, resolution, rows)
    # Beside a jump, the neighbours are no smoother without the row.
    are_smooth = sds * root_weights[rows] < _STANDS_OUT * usual.take(rows, mode="clip")
    sizes[rows + 1] = (deleted * are_smooth).max(axis=0)
    # A slip at an end bends the polynomial that predicts the next row.
    return np.asarray(sizes[1:-1] > np.maximum(np.maximum(sizes[:-2], sizes[2:]), _FAR))


def misprinted_end(x: Array, y: Array, root_weights: Array, step: float) -> np.ndarray:
    """The first or last row, if it is the most abrupt of all and its neighbours foretell no leap.

    A fit cannot judge it, since a curve may turn sharply at an end at little cost in evidence.
    """
    found = np.zeros(y.size, bool)
    if y.size < _FEWEST_ROWS:
        return found
    ends = {0: 0, y.size - _ORDER - 1: y.size - 1}
    if (row := ends.get(int(_differences(x, y, root_weights).argmax()))) is not None:
        found[row] = misprints(x, y, root_weights, step)[row]
    return np.asarray(found & ~leaps(x[:, None], y, root_weights, found, np.flatnonzero(found)))


def _differences(x: Array, y: Array, roots: Array) -> Array:
    return np.asarray(np.abs(divided_differences(x / 2, y.copy(), 1 / roots, _ORDER)))


def _deleted_residuals(
    x: Array, y: Array, roots: Array, resolution: float, rows: Indices
) -> tuple[Array, Array]:
    """The sizes of the studentised ones, and the neighbours' SDs, for each local polynomial."""
    count = min(_NEIGHBOURS, y.size - 1)
    near = np.clip(rows - count // 2, 0, y.size - count - 1)[:, None] + np.arange(count)
    near += near >= rows[:, None]
    offsets = x[near] / 2 - x[rows, None] / 2
    offsets /= np.abs(offsets).max(axis=1, keepdims=True)
    relative = roots[near] / roots[rows, None]
    rises = (y[near] - y[rows, None]) * relative
    sizes, sds = [], []
    for terms in range(_LEAST_TERMS, _MOST_TERMS + 1):
        # The constant term, which is the miss at the row, comes last.
        powers = offsets[:, :, None] ** np.arange(terms)[::-1] * relative[:, :, None]
        factor = np.asarray(np.linalg.qr(np.dstack([powers, rises]), "r"))
        pivot, miss, misfit = factor[:, -2, -2], factor[:, -2, -1], factor[:, -1, -1]
        sds.append(np.maximum(np.abs(misfit) / np.sqrt(count - terms), resolution))
        sizes.append(np.abs(miss) / (sds[-1] * np.hypot(pivot, 1.0)))
    return np.array(sizes), np.array(sds)
