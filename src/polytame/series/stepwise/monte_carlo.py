"""Monte Carlo refits, all in one batch.

Both methods see y only through its projections on orthonormal functions. Independent normal noise
on the rows is independent normal noise on those, so that is where it is drawn: a refit costs
nothing per row. Refits are held as departures from the fit, in units of the noise, which float64
can do however many digits the fit has.
"""

from decimal import Decimal

import numpy as np

from polytame.arrays import Array
from polytame.series.stepwise.methods import CoefficientPath
from polytame.series.stepwise.system import Decimals, System

_BLOCK_ENTRIES = 2**20


def refits(
    system: System, path: CoefficientPath, noise: Decimal, repeats: int, seed: int
) -> tuple[Decimals, Array, Array]:
    """Each refit's departure, in a column, for the coefficients and for the curve.

    Returns the coefficients' units, their departures in those units times the noise, and the
    curve's departures along the orthonormal functions.
    """
    size = path.coefficients.shape[1]
    draws = np.random.default_rng(seed).standard_normal((size, repeats))
    if path.unclipped is None or path.bounds is None:
        inverse = system.inverse[:size, :size]
        units = abs(inverse).max(axis=1)
        return units, (inverse / units[:, None]).astype(float) @ draws, draws

    units = 1 / np.sqrt(system.gram.diagonal()[:size])
    factor = (system.factor[:size, :size] * units).astype(float)
    inner_products, gram, departures = factor.T @ draws, factor.T @ factor, np.zeros_like(draws)
    for step, unclipped in enumerate(path.unclipped if noise else []):
        k = step % size
        offsets = np.array([unclipped, *path.bounds[:, k]]) - path.coefficients[step, k]
        excess, low, high = (offsets / (units[k] * noise)).astype(float)
        moved = departures[k] + inner_products[k] - gram[k] @ departures
        departures[k] = np.clip(moved + excess, low, high)
    return units, departures, factor @ departures


def central_range(rows: Array, departures: Array, level: float) -> Array:
    """The lower and upper quantiles of each row of rows·departures, a block at a time."""
    ends, block = np.empty((2, len(rows))), max(1, _BLOCK_ENTRIES // departures.shape[1])
    for start in range(0, len(rows), block):
        part = slice(start, start + block)
        ends[:, part] = np.quantile(rows[part] @ departures, [0.5 - level / 2, 0.5 + level / 2], 1)
    return ends
