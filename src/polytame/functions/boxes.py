"""The least value of a sum of Chebyshev products over the cube [-1, 1]ᵈ, by branch and bound.

No product exceeds 1 in size, so on any box the sum is at least its constant less the sizes of its
other coefficients. Halving a box tightens that. All rounding is bounded, so the result is a proof.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebder, chebvander

from polytame.arrays import EPSILON, Array, Indices
from polytame.functions.lower_sets import closed, product_matrix
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis

_BOXES_A_ROUND, _NODES_AN_ORDER = 256, 32
_MOST_NUMBERS = 2**24  # coefficients, over all the boxes of one search


class Least(NamedTuple):
    """A proved lower `bound`, and a low point of each box short of the goal, the worst first."""

    bound: float
    points: Array


class Slope:
    """The derivative along one column, of sums of the products of a lower set of `orders`."""

    def __init__(self, orders: Indices, column: int) -> None:
        lowered = orders[orders[:, column] > 0] - np.eye(orders.shape[1], dtype=int)[column]
        self._orders = own = closed(np.vstack([lowered, 0 * orders[:1]]))
        self._identities = [np.eye(top + 1) for top in orders.max(axis=0)]
        along = np.asarray(chebder(self._identities[column]), float)  # whole numbers, and so exact
        self._matrix = product_matrix(self._acting(column, along), own, orders)
        self._halves: dict[int, Array] = {}

    def rows(self, points: Array) -> Array:
        """The map from the coefficients to the derivative at these points."""
        return np.asarray(functools.reduce(np.multiply, self._factors(points)) @ self._matrix)

    def descended(self, coefficients: Array, points: Array, sweeps: int) -> Array:
        """Each point moved to the lowest of a fine grid along each column in turn."""
        series, points = self._matrix @ coefficients, points.copy()
        factors = self._factors(points)
        for column, orders in [*enumerate(self._orders.T)] * sweeps:
            others = functools.reduce(np.multiply, factors[:column] + factors[column + 1 :])
            along = others @ (series[:, None] * np.eye(orders.max() + 1)[orders])
            nodes = np.cos(np.linspace(0, np.pi, _NODES_AN_ORDER * orders.max() + 1))
            values = chebvander(nodes, orders.max())
            lowest = (along @ values.T).argmin(axis=1)
            points[:, column], factors[column] = nodes[lowest], values[lowest][:, orders]
        return points

    def least(self, coefficients: Array, goal: float, effort: float = 1.0) -> Least:
        """Halve each box until it is above the goal, or holds a point about as low as its bound.

        The search does not depend on the constant or on the goal, but for where it stops.
        """
        size, width = self._orders.shape
        series = (self._matrix @ coefficients)[None]
        errors = self._rounding(np.abs(coefficients)[None], self._matrix.T)
        centres, radii = np.zeros((1, width)), np.ones((1, width))
        is_bent = (self._orders.sum(axis=1) > 1)[:, None] * self._orders
        slopes = (self._orders.sum(axis=1) == 1)[:, None] * self._orders
        bound, points, boxes_left = np.inf, [], effort * _MOST_NUMBERS / (size + 50)
        while len(series):
            sizes = np.abs(series)
            bounds = series[:, 0] - sizes[:, 1:].sum(axis=1) * (1 + size * EPSILON) - errors
            corners = -np.sign(series @ slopes)
            at_corners = 1 - 2 * ((corners < 0) @ self._orders.T.astype(float) % 2)
            values = (series * at_corners).sum(axis=1)
            bends = sizes @ is_bent
            is_open = (bounds < goal) & (values - goal > (bounds - goal) / 2)
            is_open &= (bends.max(axis=1) > errors) & (boxes_left > 0)
            bound = min(bound, bounds[~is_open].min(initial=np.inf))
            is_low = ~is_open & (bounds < goal)
            points.append(np.c_[bounds, centres + np.where(corners < 0, -radii, radii)][is_low])
            waiting = np.flatnonzero(is_open)[np.argsort(bounds[is_open], kind="stable")]
            chosen, waiting = waiting[:_BOXES_A_ROUND], waiting[_BOXES_A_ROUND:]
            boxes = [(series[waiting], errors[waiting], centres[waiting], radii[waiting])]
            longest = bends[chosen].argmax(axis=1)
            for column in np.unique(longest).tolist():
                own, upper = chosen[longest == column], self._upper_half(column)
                mirror, move = (-1.0) ** self._orders[:, column], np.zeros((own.size, width))
                move[:, column] = radii[own, column] / 2
                error, radius = errors[own] + self._rounding(sizes[own], upper), radii[own] - move
                boxes.append((series[own] @ upper, error, centres[own] + move, radius))
                lower = series[own] * mirror @ upper * mirror
                boxes.append((lower, error, centres[own] - move, radius))
            series, errors, centres, radii = map(np.concatenate, zip(*boxes, strict=True))
            boxes_left -= 2 * chosen.size
        low = np.concatenate(points)
        return Least(float(bound), low[np.argsort(low[:, 0]), 1:])

    def _factors(self, points: Array) -> list[Array]:
        pairs = zip(points.T, self._orders.T, strict=True)
        return [chebvander(t, orders.max())[:, orders] for t, orders in pairs]

    def _upper_half(self, column: int) -> Array:
        """What a box's coefficients, as a row, are multiplied by to give those of this half."""
        if column not in self._halves:
            along = self._acting(column, _on_upper_half(len(self._identities[column]) - 1))
            self._halves[column] = product_matrix(along, self._orders, self._orders).T
        return self._halves[column]

    def _acting(self, column: int, matrix: Array) -> list[Array]:
        return [matrix if j == column else each for j, each in enumerate(self._identities)]

    def _rounding(self, sizes: Array, matrix: Array) -> Array:
        """The most that rounding can change a box's sum by, in a product with this matrix."""
        terms = max(map(len, self._identities)) + 2
        return np.asarray(2 * terms * EPSILON * (sizes @ np.abs(matrix).sum(axis=1)))


@functools.cache
def _on_upper_half(degree: int) -> Array:
    """Each Tₖ's correctly rounded Chebyshev coefficients on [0, 1], in columns."""
    whole, half = Basis("chebyshev", degree, (-1.0, 1.0)), Basis("chebyshev", degree, (0.0, 1.0))
    units = np.eye(degree + 1)
    return np.column_stack([exact.rounded(exact.convert(whole, unit, half)) for unit in units])
