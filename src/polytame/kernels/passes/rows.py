"""The passes over a curve's rows, in NumPy. Each names the kernel that takes over from it."""

from collections.abc import Iterator

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels import double_double as dd
from polytame.kernels.deferred import deferred, pass_seconds
from polytame.kernels.polynomials.bases import fill_columns, mapped, mapping_of, precisely_mapped

Scaling = tuple[float, float, float]  # y·scale − offset, and the factor on weights
Survey = tuple[tuple[float, ...], tuple[float, ...], bool]

_BLOCK_VALUES = 2**16  # of the basis at a time, which keeps memory flat and stays in the cache


@deferred(lambda x, *_: pass_seconds(x.size, 25), "polytame.kernels.passes.survey:survey")
def survey(x: Array, y: Array, weights: Array) -> Survey:
    """The least and the greatest of each array, and whether every value is finite."""
    columns = x, y, weights
    lows = tuple(float(np.fmin.reduce(column, initial=np.inf)) for column in columns)
    highs = tuple(float(np.fmax.reduce(column, initial=-np.inf)) for column in columns)
    return lows, highs, all(np.isfinite(column).all() for column in columns)


def standard_weights(weights: Array, rows: int, scaling: Scaling) -> Array:
    return weights * scaling[2] if weights.size else np.ones(rows)


def _weighted(y: Array, weights: Array, scaling: Scaling) -> tuple[Array, Array]:
    """√w, and √w times y in standard units."""
    root = np.sqrt(standard_weights(weights, y.size, scaling))
    return root, (y * scaling[0] - scaling[1]) * root


def _blocks(x: Array, y: Array, weights: Array, terms: int) -> Iterator[tuple[Array, Array, Array]]:
    rows = max(_BLOCK_VALUES // terms, 2 * terms)
    for start in range(0, max(x.size, 1), rows):
        block = slice(start, start + rows)
        yield x[block], y[block], weights[block]


@deferred(
    lambda x, *rest: pass_seconds(x.size, 40 + 6 * rest[-1]),
    "polytame.kernels.passes.moments:chebyshev_sums",
)
def chebyshev_sums(
    x: Array, y: Array, weights: Array, scaling: Scaling, domain: Domain, degree: int
) -> Array:
    """Row k holds Σ w·Tₖ², Σ w·Tₖ·Tₖ₋₁ and Σ w·Tₖ·y. In row 0 the middle sum is Σ w·y²."""
    t, (current, target) = mapped(x, mapping_of(domain)), _weighted(y, weights, scaling)
    sums, previous = np.empty((degree + 1, 3)), current * t  # T₋₁ = T₁
    for k in range(degree + 1):
        sums[k] = (current * np.array([current, previous, target])).sum(axis=1)
        previous, current = current, (2 * t * current - previous if k else previous)
    sums[0, 1] = np.sum(target * target)
    return sums


@deferred(
    lambda x, *rest: pass_seconds(x.size, 40 + len(rest[-1]) * (6 + len(rest[-1]) / 8)),
    "polytame.kernels.passes.householder:triangularise",
    compile_seconds=3.0,
)
def triangularise(
    x: Array, y: Array, weights: Array, scaling: Scaling, interval: Domain, steps: Array
) -> Array:
    """The R of √w·[V y], where V holds the basis that `steps` defines."""
    size = len(steps) + 1
    # Reflecting into rows of zeros keeps light rows accurate, wherever the heavy ones come.
    triangle = np.zeros((size, size))
    for block_x, block_y, block_weights in _blocks(x, y, weights, size):
        columns = np.empty((size, size + block_x.size))
        columns[:, :size] = triangle.T
        root, columns[-1, size:] = _weighted(block_y, block_weights, scaling)
        fill_columns(mapped(block_x, mapping_of(interval)), root, steps, columns, size)
        triangle = np.ascontiguousarray(np.linalg.qr(columns.T, mode="r"))
    return triangle


def double_length_values(x: Array, interval: Domain, steps: Array) -> dd.Pair:
    """Pₖ(x) in row k. Slopes are powers of two and backs are 0 or 1, so they round nothing."""
    t, values = precisely_mapped(x, mapping_of(interval)), np.zeros((len(steps), 2, x.size))
    values[0, 0] = 1.0
    for k, (slope, node, back) in enumerate(steps[:-1]):
        gap = dd.add(t, (-node, 0.0)) if node else t
        following = dd.multiply(dd.scale(gap, slope), values[k])
        values[k + 1] = dd.add(following, -values[k - 1]) if back and k else following
    return values[:, 0], values[:, 1]


def double_length_sum(high: Array, low: Array) -> dd.Pair:
    """Down the first axis, pair by pair."""
    terms = np.zeros((2, 1 << max(len(high) - 1, 0).bit_length(), *high.shape[1:]))
    terms[:, : len(high)] = high, low
    high, low = terms
    while half := len(high) // 2:
        high, low = dd.add((high[:half], low[:half]), (high[half:], low[half:]))
    return dd.two_sum(high[0], low[0])


@deferred(
    lambda x, *rest: pass_seconds(x.size, 500 + 100 * len(rest[-2])),
    "polytame.kernels.passes.residuals:residual_sums",
    compile_seconds=3.0,
)
def residual_sums(
    x: Array,
    y: Array,
    weights: Array,
    scaling: Scaling,
    interval: Domain,
    steps: Array,
    coefficients: Array,
) -> Array:
    """Σ w·r·Pₖ for each k, then Σ w·r², where r = y·scale − Σ cₖ·Pₖ, with no offset.

    `coefficients` and the result hold high parts in their first row and low parts in their second.
    """
    sums = []
    for block_x, block_y, block_weights in _blocks(x, y, weights, len(steps)):
        values = double_length_values(block_x, interval, steps)
        negated = double_length_sum(*dd.multiply(values, -coefficients[:, :, None]))
        residual = dd.two_sum(*dd.add((block_y * scaling[0], 0.0), negated))
        weight = standard_weights(block_weights, block_x.size, scaling)
        factors = np.vstack([values[0], residual[0]]), np.vstack([values[1], residual[1]])
        high, low = dd.multiply(factors, dd.multiply(residual, (weight, 0.0)))
        sums.append(double_length_sum(high.T, low.T))
    return np.array(double_length_sum(*np.swapaxes(sums, 0, 1)))


@deferred(
    lambda x, _, count: pass_seconds(x.size, 8 * count),
    "polytame.kernels.polynomials.leja:leja_points",
)
def leja_points(x: Array, weights: Array, count: int) -> tuple[Array, Array]:
    """Up to `count` distinct x, each furthest from those before it, and their weights.

    Distance is √w times the product of the gaps. Fewer come back if x has fewer values.
    """
    weights = weights if weights.size else np.ones(x.size)
    distances, chosen = np.sqrt(weights), list[int]()
    while len(chosen) < count and (furthest := np.fmax.reduce(distances, initial=0.0)):
        chosen.append(int(np.argmax(distances == furthest)))
        distances = distances * (1.0 / max(furthest, 1e-308)) * np.abs(x - x[chosen[-1]])
    return x[chosen], weights[chosen]
