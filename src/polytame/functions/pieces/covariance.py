"""A large covariance root, cut down to what bands and standard errors need."""

import functools
from dataclasses import replace

import numpy as np

from polytame.arrays import Array, frozen
from polytame.functions.pieces.basis import CurveBasis
from polytame.kernels.blas import serial_blas
from polytame.polynomial.basis import Basis
from polytame.polynomial.convert import derivative
from polytame.polynomial.rounding import chebyshev_points

# Entries that take no room worth saving. Least squares has exact errors, which are worth more.
_SMALL, _SMALL_IF_EXACT = 2**9, 2**15
_PRECISION = 2.0**-15  # of a standard error
_FINEST = 2.0**-52  # of a row's norm
_ORDERS = 3  # the curve, its slope and its curvature


def compacted(basis: CurveBasis, spread: Array, is_exact: bool = True) -> Array:
    """Each piece's rows as a triangle of short numbers, which deflate to a seventh of their size.

    It is done at the fit and not at saving, so that a loaded model gives the very same bands.
    `is_exact` is false for a posterior whose prior came from the data.
    """
    if spread.size <= (_SMALL_IF_EXACT if is_exact else _SMALL):
        return spread
    if isinstance(basis, Basis):
        return spread if is_exact else _shortened(basis, spread)
    compact = np.zeros((basis.size, min(basis.degree + 1, spread.shape[1])))
    for (piece, root), place in zip(basis.split(spread), basis.places, strict=True):
        triangle = _shortened(piece.basis, root)
        compact[place, : triangle.shape[1]] = triangle
    return compact


@serial_blas()  # waking its threads costs many times what products of this size do
def _shortened(basis: Basis, root: Array) -> Array:
    """A triangular root, with each row in whole multiples of a power of two.

    Rounding errors do not cancel, so the step is finer by as much as the rows' own errors do:
    a piece whose standard errors differ vastly from place to place keeps nearly every digit.
    """
    triangle = np.asarray(np.linalg.qr(root.T, mode="r")).T
    norms = np.hypot.reduce(np.abs(triangle), axis=1)
    unit = norms.max() or 1.0
    probes = _probes(basis if basis.nodes else replace(basis, domain=(-1.0, 1.0)))
    responses = probes @ (triangle / unit)
    variances = np.einsum("ij,ij->i", responses, responses)
    if_independent = np.square(probes) @ np.square(norms / unit)
    cancellation = np.sqrt(((variances + 1e-300) / (if_independent + 1e-300)).min(initial=1.0))
    exponents = np.frexp(norms * max(_PRECISION * cancellation, _FINEST))[1][:, None]
    short = np.ldexp(np.rint(np.ldexp(triangle, -exponents)), exponents)
    return np.ascontiguousarray(short + 0.0)  # as it will be loaded, with no negative zero


@functools.lru_cache(maxsize=64)
def _probes(basis: Basis) -> Array:
    """Rows that give a series' values and derivatives all over its domain."""
    points, members, rows = chebyshev_points(basis.domain, basis.size + 1), np.eye(basis.size), []
    for _ in range(min(_ORDERS, basis.size)):
        rows.append(basis.combined(members, points))
        basis, members = derivative(basis, members, mapped=True)
    return frozen(np.vstack(rows))
