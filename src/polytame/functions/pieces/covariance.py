"""A large covariance root of pieces, cut down to what their bands need."""

import numpy as np

from polytame.arrays import Array
from polytame.functions.pieces.basis import CurveBasis
from polytame.polynomial.basis import Basis
from polytame.polynomial.rounding import chebyshev_points

_SMALL = 2**15  # entries, which take no room worth saving
_BITS = 21  # with the sign and the exponent, these fill four bytes
_TOLERANCE = 1e-5  # of a standard error


def compacted(basis: CurveBasis, spread: Array) -> Array:
    """Each piece's rows as a triangle of short numbers, which deflate to a fifth of their size.

    It is done at the fit and not at saving, so that a loaded model gives the very same bands.
    """
    if isinstance(basis, Basis) or spread.size <= _SMALL:
        return spread
    compact = np.zeros((basis.size, min(basis.degree + 1, spread.shape[1])))
    for (piece, root), place in zip(basis.split(spread), basis.places, strict=True):
        triangle = np.asarray(np.linalg.qr(root.T, mode="r")).T
        compact[place, : triangle.shape[1]] = _shortened(piece.basis, triangle)
    return compact


def _shortened(basis: Basis, root: Array) -> Array:
    """A piece whose errors differ vastly from place to place needs every digit."""
    fractions, exponents = np.frexp(root)
    short = np.ldexp(np.rint(np.ldexp(fractions, _BITS)), exponents - _BITS)
    rows = basis.rows(chebyshev_points(basis.domain, basis.size + 1))
    errors, changes = (np.linalg.norm(rows @ each, axis=1) for each in (root, short - root))
    return short if (changes <= _TOLERANCE * errors).all() else root
