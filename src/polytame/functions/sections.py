"""The shapes of a function of several inputs, reduced to shapes of single polynomials.

Suppose a shaped input x has the effect f and is in m pairs gⱼ. The function has the shape if each
f(x)/m + gⱼ(x, z) has it for every z. That is linear in the basis at z, which stays within the
convex hull of a few vertices: Bernstein coefficients for a polynomial, or a category's levels.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polytame.arrays import Array
from polytame.functions.shapes import Shape, claims_on
from polytame.functions.space import Space, spans
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.claims import UNBOUNDED, Claim

_INTERVAL = (-1.0, 1.0)


class Section(NamedTuple):
    """`matrix` takes the function's coefficients to those of a polynomial that needs `claims`."""

    basis: Basis
    matrix: Array
    claims: list[Claim]


class ShapedSum(NamedTuple):
    """The sum of a function's outputs, each times its sign, has shapes if these sections do."""

    suffix: str  # of their names
    signs: Array
    sections: list[Section]


def sections_along(space: Space, index: int, shapes: Sequence[Shape]) -> Iterator[Section]:
    """The polynomials whose shapes give the function these shapes in one input."""
    blocks, own, size = space.blocks or (), space.inputs[index], space.size
    held = [
        (block, np.arange(size)[span], side)
        for block, span in zip(blocks, spans(blocks, 1), strict=True)
        for side, (other, scale) in enumerate(block.factors)
        if other == index and scale in own.factors
    ]
    if not held:
        return
    degree = int(max(block.orders[:, side].max() for block, _, side in held))
    basis = Basis("chebyshev", degree, _INTERVAL)
    claims = [c for c in claims_on(_INTERVAL, shapes, UNBOUNDED) if c.order <= degree]
    (single, places, _), *pairs = held
    alone = np.zeros((degree + 1, size))
    alone[single.orders[:, 0], places] = 1 / max(len(pairs), 1)
    if not pairs:
        yield Section(basis, alone, claims)
    for block, places, side in pairs:
        (other, scale), orders = block.factors[1 - side], block.orders[:, 1 - side]
        partner, top = space.inputs[other], int(orders.max())
        is_smooth = scale in partner.factors
        for vertex in _vertices(top) if is_smooth else _level_vertices(partner.shares, top):
            matrix = alone.copy()
            matrix[block.orders[:, side], places] = vertex[orders - 1]
            yield Section(basis, matrix, claims)


def has_sections(space: Space, index: int) -> bool:
    """The reduction needs one block of the input's polynomials alone, and then its pairs."""
    widths = [
        len(block.factors)
        for block in space.blocks or ()
        for other, scale in block.factors
        if other == index and scale in space.inputs[index].factors
    ]
    return widths[:1] != [2] and 1 not in widths[1:]


def _level_vertices(shares: Array, top: int) -> Array:
    """The first levels, any later one, and one never seen."""
    return np.vstack([np.eye(min(top + 1, shares.size), top) - shares[:top], np.zeros(top)])


@functools.cache
def _vertices(degree: int) -> Array:
    """The correctly rounded Bernstein coefficients of T₁, T₂, … on each quarter of [-1, 1]."""
    source = Basis("chebyshev", degree, _INTERVAL)
    powers = [exact.to_powers(source, unit) for unit in np.eye(degree + 1)[1:]]
    quarters = [Basis("bernstein", degree, (low, low + 0.5)) for low in (-1.0, -0.5, 0.0, 0.5)]
    parts = [[exact.rounded(exact.from_powers(q, poly)) for poly in powers] for q in quarters]
    return np.unique(np.hstack(parts).T, axis=0)
