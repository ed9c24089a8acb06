"""Cut a domain into stretches on which a polynomial is monotone.

On a piece no longer than one of its waves, a polynomial of any degree equals its interpolant of
degree 16 to rounding. The sign changes of such an interpolant follow from Rolle's theorem. The work
is O(degree²), where the eigenvalues of a companion matrix take O(degree³).
"""

import functools

import numpy as np

from polytame.arrays import Array
from polytame.kernels.compiled import inline, kernel
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import conversion_matrix
from polytame.polynomial.exact import users_powers
from polytame.polynomial.rounding import chebyshev_points

_LOCAL_DEGREE = 16
_SHRINKING = 0.25 ** np.arange(1, 33)


def monotone_knots(basis: Basis, slope: Array) -> Array:
    """Rising points, the ends among them, between which the series `slope` keeps its sign."""
    edges = _edges(basis)
    points, to_chebyshev, to_powers = _interpolation(min(basis.degree, _LOCAL_DEGREE))
    centres, radii = 0.5 * edges[1:] + 0.5 * edges[:-1], 0.5 * edges[1:] - 0.5 * edges[:-1]
    x = centres[:, None] + radii[:, None] * points
    values = basis.evaluate(slope, x.ravel()).reshape(x.shape)
    # Two products, not one: the large entries of the second meet only small coefficients.
    changes = _sign_changes(values @ to_chebyshev @ to_powers)
    turns = (centres[:, None] + radii[:, None] * changes)[~np.isnan(changes)]
    return np.union1d(edges, np.clip(turns, *basis.domain))


def _edges(basis: Basis) -> Array:
    """The ends of the pieces, which shrink towards points where the basis resolves finer detail."""
    low, high = basis.domain
    steps = basis.half_width * _SHRINKING
    edges = [chebyshev_points(basis.domain, basis.degree + 2)]
    if basis.name == "power":
        edges.append(0.5 * low + 0.5 * high + np.concatenate([-steps, [0.0], steps]))
    elif basis.name == "bernstein":
        edges += [low + steps, high - steps]
    elif basis.name == "newton":
        nodes = np.unique(basis.nodes)
        gaps = np.diff(nodes, prepend=-np.inf, append=np.inf)
        for node, gap in zip(nodes, np.minimum(gaps[:-1], gaps[1:]), strict=True):
            offsets = steps[steps > gap / 16]
            edges.append(node + np.concatenate([-offsets, [0.0], offsets]))
    return np.unique(np.clip(np.concatenate(edges), low, high))


@functools.cache
def _interpolation(degree: int) -> tuple[Array, Array, Array]:
    """Points in [-1, 1], and the maps from rows of values there to Chebyshev and on to powers."""
    basis, points = Basis("chebyshev", degree, (-1.0, 1.0)), chebyshev_points((-1, 1), degree + 1)
    to_chebyshev = np.asarray(np.linalg.inv(basis.rows(points).T), dtype=np.float64)
    return points, to_chebyshev, conversion_matrix(basis, users_powers(degree)).T


@inline
def _is_positive(derivatives: Array, order: int, t: float) -> bool:
    value = 0.0
    for k in range(len(derivatives) - order - 1, -1, -1):
        value = value * t + derivatives[order, k]
    return value > 0.0


@kernel
def _sign_changes(pieces: Array) -> Array:
    """Where in [-1, 1] each row of power coefficients changes sign, padded with NaN."""
    size = pieces.shape[1]
    changes, derivatives = np.full(pieces.shape, np.nan), np.empty((size, size))
    for piece in range(len(pieces)):
        # Differentiate until the constant term outweighs the rest, so that there is no root.
        top = 0
        while True:
            rest = 0.0
            for k in range(size - top):
                derivatives[top, k] = (
                    (k + 1) * derivatives[top - 1, k + 1] if top else pieces[piece, k]
                )
                rest += abs(derivatives[top, k]) if k else 0.0
            if not rest > abs(derivatives[top, 0]):
                break
            top += 1
        # The sign changes of each derivative bracket those of the one before it.
        count = 0
        for order in range(top - 1, -1, -1):
            brackets, count, left = count + 1, 0, -1.0
            for index in range(brackets):
                right = changes[piece, index] if index + 1 < brackets else 1.0
                changes[piece, index] = np.nan
                low, high, ends_positive = left, right, _is_positive(derivatives, order, right)
                if _is_positive(derivatives, order, left) != ends_positive:
                    while high - low > 1e-15:
                        middle = 0.5 * (low + high)
                        if _is_positive(derivatives, order, middle) == ends_positive:
                            high = middle
                        else:
                            low = middle
                    changes[piece, count], count = low, count + 1
                left = right
    return changes
