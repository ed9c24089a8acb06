"""Low-degree polynomials through runs of sorted rows, for a quick search for breakpoints.

Rows are taken in one at a time by Givens rotations without square roots (Gentleman, 1973), so one
sweep fits every leading run at every degree. Powers are counted from the run's first row, which
keeps short runs as well conditioned as long ones.
"""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.deferred import deferred, pass_seconds, shared

MOST_TERMS = 9
_NEGLIGIBLE = 1e-280


@shared()
def _cheapest(pivots: Array, upper: Array, remainder: float, price: float) -> tuple[float, int]:
    """The least sum of squares plus `price` for each term, and the number of terms."""
    least, terms = np.inf, 1
    for count in range(MOST_TERMS, 0, -1):
        if remainder + price * count <= least:
            least, terms = remainder + price * count, count
        remainder += pivots[count - 1] * upper[count - 1, MOST_TERMS] ** 2
    return least, terms


@shared()
def _coefficients(upper: Array, terms: int) -> Array:
    coefficients = np.empty(terms)
    for k in range(terms - 1, -1, -1):
        coefficients[k] = upper[k, MOST_TERMS]
        for j in range(k + 1, terms):
            coefficients[k] -= upper[k, j] * coefficients[j]
    return coefficients


def _leading_costs(
    u: Array, y: Array, roots: Array, correlation: float, price: float
) -> tuple[Array, Array]:
    pivots, upper = np.zeros(MOST_TERMS), np.zeros((MOST_TERMS, MOST_TERMS + 1))
    row, previous = np.zeros(MOST_TERMS + 1), np.zeros(MOST_TERMS + 1)
    costs, remainder, terms = np.empty(u.size), 0.0, 1
    stretch = 1.0 / (u[-1] - u[0]) if u.size > 1 else 0.0
    for i in range(u.size):
        t, value = (u[i] - u[0]) * stretch, roots[i]
        for k in range(MOST_TERMS + 1):
            if k == MOST_TERMS:
                value = (y[i] - y[0]) * roots[i]
            row[k] = value - correlation * previous[k]
            previous[k] = value
            value *= t
        weight = 1.0 / (1.0 - correlation**2) if i else 1.0
        for k in range(MOST_TERMS):
            entry = row[k]
            pivot = pivots[k] + weight * entry * entry
            if pivot > _NEGLIGIBLE:
                reciprocal = 1.0 / pivot
                cosine, sine = pivots[k] * reciprocal, weight * entry * reciprocal
                pivots[k], weight = pivot, weight * cosine
                for j in range(k + 1, MOST_TERMS + 1):
                    own = row[j]
                    row[j] = own - entry * upper[k, j]
                    upper[k, j] = cosine * upper[k, j] + sine * own
        remainder += weight * row[MOST_TERMS] ** 2
        costs[i], terms = _cheapest(pivots, upper, remainder, price)
    return costs, _coefficients(upper, terms)


@deferred(lambda u, *_: pass_seconds(u.size, 450), _leading_costs, compile_seconds=4.0)
def leading_costs(
    u: Array, y: Array, roots: Array, correlation: float, price: float
) -> tuple[Array, Array]:
    """The cost of each leading run, and the coefficients of the whole one, for `residuals_about`.

    The errors times `roots` are a first-order autoregression of variance 1.
    """
    rows = np.empty((MOST_TERMS + 1, u.size))
    rows[0], rows[1:-1], rows[-1] = roots, _from_zero_to_one(u), (y - y[0]) * roots
    np.cumprod(rows[:-1], axis=0, out=rows[:-1])
    rows[:, 1:] -= correlation * rows[:, :-1]
    weights = np.full(u.size, 1.0 / (1.0 - correlation**2))
    weights[0] = 1.0
    upper, squares = np.zeros((MOST_TERMS, MOST_TERMS + 1)), np.empty((MOST_TERMS, u.size))
    for k in range(MOST_TERMS):
        # The rotations keep running weighted means, so a term is taken from all rows at once.
        running = (weights * rows[k] * rows[k:]).cumsum(axis=1)
        first = int(running[0].searchsorted(_NEGLIGIBLE, "right"))  # the row that the term absorbs
        if first < u.size:
            pivots, later = running[0, first:], slice(first + 1, None)
            means = running[1:, first:] / pivots
            rows[k + 1 :, later] -= rows[k, later] * means[:, :-1]
            weights[later] *= pivots[:-1] / pivots[1:]
            weights[first], upper[k, k + 1 :] = 0.0, means[:, -1]
        squares[k] = weights * rows[-1] ** 2
    costs = squares.cumsum(axis=1) + price * np.arange(1, MOST_TERMS + 1)[:, None]
    return costs.min(axis=0), _coefficients(upper, int(costs[:, -1].argmin()) + 1)


def _from_zero_to_one(u: Array) -> Array:
    return np.asarray((u - u[0]) * (1.0 / (u[-1] - u[0]) if u.size > 1 else 0.0))


def _residuals_about(u: Array, y: Array, roots: Array, coefficients: Array) -> Array:
    residuals = np.empty(u.size)
    stretch = 1.0 / (u[-1] - u[0]) if u.size > 1 else 0.0
    for i in range(u.size):
        t, value = (u[i] - u[0]) * stretch, 0.0
        for k in range(coefficients.size - 1, -1, -1):
            value = value * t + coefficients[k]
        residuals[i] = (y[i] - y[0] - value) * roots[i]
    return residuals


@deferred(lambda u, *_: pass_seconds(u.size, 25), _residuals_about)
def residuals_about(u: Array, y: Array, roots: Array, coefficients: Array) -> Array:
    """Times `roots`."""
    return np.asarray((y - y[0] - np.polyval(coefficients[::-1], _from_zero_to_one(u))) * roots)


def _scan_statistic(residuals: Array, correlation: float) -> float:
    sums = np.zeros(residuals.size)
    for i in range(1, residuals.size):
        sums[i] = sums[i - 1] + residuals[i] - correlation * residuals[i - 1]
    largest, width = 0.0, 2
    while width < sums.size:
        most = 0.0
        for i in range(sums.size - width):
            most = max(most, abs(sums[i + width] - sums[i]))
        largest, width = max(largest, most * most / width), 2 * width
    return largest / (1.0 - correlation**2)


@deferred(lambda residuals, _: pass_seconds(residuals.size, 40), _scan_statistic)
def scan_statistic(residuals: Array, correlation: float) -> float:
    """The most that one level would take from the innovations' squares, over any window.

    Windows are 2, 4, 8, … rows long.
    """
    sums = np.cumsum(np.append(0.0, residuals[1:] - correlation * residuals[:-1]))
    widths = (2**k for k in range(1, (sums.size - 1).bit_length()))
    gains = (np.abs(sums[width:] - sums[:-width]).max() ** 2 / width for width in widths)
    return float(max(gains, default=0.0) / (1.0 - correlation**2))


def _divided_differences(u: Array, y: Array, sds: Array, order: int) -> Array:
    differences = np.empty(max(u.size - order, 0))
    for i in range(differences.size):
        total, squares, stretch = 0.0, 0.0, 1.0 / (u[i + order] - u[i])
        for j in range(i, i + order + 1):
            product = 1.0
            for k in range(i, i + order + 1):
                if k != j:
                    product *= np.copysign(max(abs(u[j] - u[k]) * stretch, 1e-20), j - k)
            total += (y[j] - y[i]) / product
            squares += (sds[j] / product) ** 2
        differences[i] = total / np.sqrt(squares)
    return differences


@deferred(lambda u, *rest: pass_seconds(u.size, 20 + 4 * (rest[-1] + 1) ** 2), _divided_differences)
def divided_differences(u: Array, y: Array, sds: Array, order: int) -> Array:
    """Of each run of `order` + 1 rows, scaled so that noise of these SDs gives them an SD of 1."""
    places = np.arange(order + 1)
    runs = places[:, None] + np.arange(max(u.size - order, 0))
    u, y, sds = u[runs], y[runs], sds[runs]
    gaps = np.maximum(np.abs(u[:, None] - u) * (1.0 / (u[-1] - u[0])), 1e-20)
    gaps[places, places] = 1.0
    products = gaps.prod(axis=1) * (-1.0) ** (order - places[:, None])
    return np.asarray(((y - y[0]) / products).sum(axis=0) / np.linalg.norm(sds / products, axis=0))
