"""Passes over a table with a curve in each column, and what they fill in. It loads no Numba.

The plain equivalent of fitting curves in lanes is a loop of single fits, so the plain forms of
those passes decline, and leave every curve to that loop.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array, Domain, frozen
from polytame.kernels.deferred import deferred
from polytame.kernels.threads import map_chunks

_LANES = 32  # a multiple of `lanes.WIDTH`


class SharedRows(NamedTuple):
    x: Array
    y: Array
    weights: Array


class Curves(NamedTuple):
    """One column for each curve. `moments` are Σ w·Tₖ, up to twice the degree."""

    coefficients: Array
    low_parts: Array
    moments: Array
    facts: Array

    @classmethod
    def empty(cls, size: int, count: int) -> "Curves":
        return cls(*(np.empty((height, count)) for height in (size, size, 2 * size - 1, 9)))


# The rows of `facts`.
LOW, HIGH, COUNT, LARGEST_Y, LIGHTEST, HEAVIEST, AMPLIFICATION, RESIDUAL_SUM, TOTAL_SUM = range(9)


def _seconds_of_a_loop(table: SharedRows, span: Domain, steps: Array, limit: float) -> float:
    return 1e-3 * int(table.y.shape[1])


@deferred(_seconds_of_a_loop, "polytame.kernels.passes.many:fit_each", compile_seconds=10.0)
def fit_each(table: SharedRows, span: Domain, steps: Array, limit: float) -> Curves | None:
    """Least squares for each column. `steps` are the Chebyshev basis's, up to twice the degree.

    A curve's domain is `span`, widened to hold its x. (∞, −∞) leaves it to x alone.
    A curve whose amplification is past `limit` is not refined to the end.
    """
    return None


@deferred(_seconds_of_a_loop, "polytame.kernels.passes.shared_x:fit_all", compile_seconds=10.0)
def fit_all(table: SharedRows, span: Domain, steps: Array, limit: float) -> Curves | None:
    """The same for one x and one set of weights, which leave out no row.

    A curve with a gap, or with too little noise, gets a residual sum of NaN.
    """
    return None


@deferred(
    lambda matrix, weights, y: 1e-5 + 5e-10 * y.size,
    "polytame.kernels.passes.shared_x:project",
    compile_seconds=3.0,
)
def project(matrix: Array, weights: Array, y: Array) -> tuple[Array, Array]:
    """matrix·y, and Σ w·y² of each column."""
    return matrix @ y, np.einsum("ij,ij,i->j", y, y, weights)


def as_stored(y: Array) -> tuple[Array, bool]:
    """A frozen table, and whether it is y transposed, which spares a data frame's copy."""
    is_transposed = not y.flags.c_contiguous and abs(y.strides[0]) < abs(y.strides[1])
    return frozen(y.T if is_transposed else y), is_transposed


def share_out(task: Callable[[tuple[int, int]], None], rows: int, count: int) -> None:
    """Run a task on ranges of the columns, in whole sets of lanes, among the threads."""

    def run(cells: slice) -> None:
        start, stop = (-(-end // (rows * _LANES)) * _LANES for end in (cells.start, cells.stop))
        task((start, min(stop, count)))

    map_chunks(run, rows * count)
