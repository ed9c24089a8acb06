"""The penalties of curves, carried over to a graded lower set of Chebyshev products."""

import functools
import math

import numpy as np

from polytame.arrays import Array, Indices
from polytame.functions.lower_sets import product_matrix
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix
from polytame.priors.penalties import Difference, Penalty, Ridge, Roughness

_INTERVAL = (-1.0, 1.0)


def penalty_triangle(penalty: Penalty, orders: Indices) -> Array:
    """P, such that the penalty is alpha·‖P·c‖² for the last coefficients c. The others are free.

    Each mixed derivative or difference counts as often as it can be taken, as for a thin plate.
    """
    if isinstance(penalty, Ridge):
        return np.eye(len(orders) - (not penalty.shrink_constant))
    degrees, tops = orders.sum(axis=1), orders.max(axis=0).tolist()
    penalised = orders[degrees >= penalty.order]
    triangle = np.zeros((0, len(penalised)))
    for mixed in orders[degrees == penalty.order].tolist():
        ways = math.factorial(penalty.order) / math.prod(map(math.factorial, mixed))
        roots = [
            _root(isinstance(penalty, Difference), *each) for each in zip(mixed, tops, strict=True)
        ]
        rows = product_matrix(roots, penalised[(penalised >= mixed).all(axis=1)], penalised)
        triangle = np.vstack([triangle, math.sqrt(ways) * rows])
        if len(triangle) > 4 * len(penalised):
            triangle = np.asarray(np.linalg.qr(triangle, mode="r"))
    return np.asarray(np.linalg.qr(triangle, mode="r")) if triangle.size else triangle


@functools.lru_cache(maxsize=64)
def _root(is_difference: bool, order: int, degree: int) -> Array:
    """Along one column. Products of upper triangles stay within a lower set."""
    basis = Basis("chebyshev", degree, _INTERVAL)
    acted_on = Basis("bernstein", degree, _INTERVAL) if is_difference else basis
    kind = Difference if is_difference else Roughness
    matrix = kind(order).matrix(acted_on) @ conversion_matrix(basis, acted_on)
    return np.pad(np.asarray(np.linalg.qr(matrix[:, order:], mode="r")), (order, 0))
