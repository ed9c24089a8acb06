"""Shapes of a whole model, reduced to shapes of single polynomials, then imposed and proved.

Suppose a shaped column x has the effect f and is in m pairs gⱼ. The model has the shape if each
f(x)/m + gⱼ(x, z) has it for every z. That is linear in the basis at z, which stays within the hull
of a few corners: Bernstein coefficients for a polynomial, and the levels for a category.
"""

import functools
from collections.abc import Iterator, Sequence

import numpy as np

from polytame.arrays import EPSILON, Array
from polytame.kernels.exchange import Region
from polytame.models.additive.column import Column, NumberColumn
from polytame.models.additive.design import POLYNOMIAL_SCALES, Block, spans
from polytame.polynomial import exact
from polytame.polynomial.basis import Basis
from polytame.polynomial.certificate import Certificate, certify
from polytame.polynomial.claims import SHAPES, Claim, shape_claim
from polytame.solve.constraints.region import region_of

_INTERVAL = (-1.0, 1.0)
_MARGIN = 1e-9  # of the effects' size, by which each shape holds, so that rounding cannot undo it


def _curves(columns: Sequence[Column], blocks: Sequence[Block]) -> Iterator[tuple[int, Array]]:
    """Each shaped column, with maps from coefficients to Chebyshev series that need its shape."""
    placed = list(zip(blocks, spans(blocks), strict=True))
    size = sum(block.size for block in blocks)
    for index, column in enumerate(columns):
        if not isinstance(column, NumberColumn) or not column.shapes:
            continue
        held = [
            (block, np.arange(size)[span], side)
            for block, span in placed
            for side, (other, scale) in enumerate(block.factors)
            if other == index and scale in POLYNOMIAL_SCALES
        ]
        if not held:
            continue
        (single, places, _), *pairs = held
        alone = np.zeros((max(block.orders[:, side].max() for block, _, side in held) + 1, size))
        alone[single.orders[:, 0], places] = 1 / max(len(pairs), 1)
        if not pairs:
            yield index, alone
        for block, places, side in pairs:
            (other, scale), orders = block.factors[1 - side], block.orders[:, 1 - side]
            top = int(orders.max())
            shares = columns[other].shares
            for corner in _level_corners(shares, top) if scale == "levels" else _corners(top):
                curve = alone.copy()
                curve[block.orders[:, side], places] = corner[orders - 1]
                yield index, curve


def _level_corners(shares: Array, top: int) -> Array:
    """The first levels, any later one, and one never seen."""
    return np.vstack([np.eye(min(top + 1, shares.size), top) - shares[:top], np.zeros(top)])


@functools.cache
def _corners(degree: int) -> Array:
    """The correctly rounded Bernstein coefficients of T₁, T₂, … on each quarter of [-1, 1]."""
    source = Basis("chebyshev", degree, _INTERVAL)
    powers = [exact.to_powers(source, unit) for unit in np.eye(degree + 1)[1:]]
    quarters = [Basis("bernstein", degree, (low, low + 0.5)) for low in (-1.0, -0.5, 0.0, 0.5)]
    parts = [[exact.rounded(exact.from_powers(q, poly)) for poly in powers] for q in quarters]
    return np.unique(np.hstack(parts).T, axis=0)


def _claims(column: Column, degree: int) -> list[Claim]:
    assert isinstance(column, NumberColumn)
    return [shape_claim(kind, _INTERVAL) for kind in column.shapes if SHAPES[kind][0] <= degree]


def shape_region(
    columns: Sequence[Column], blocks: Sequence[Block], near: Array, least_size: float
) -> tuple[Region, float] | None:
    """The shapes as constraints on the intercept and coefficients, and the size of the effects
    that they act on, judged by the coefficients `near`."""
    maps: list[Array] = []
    for index, curve in _curves(columns, blocks):
        basis = Basis("chebyshev", len(curve) - 1, _INTERVAL)
        region = region_of(basis, _claims(columns[index], basis.degree), (), "exact", 1.0)
        maps += [series @ curve for series in region.maps]
    if not maps:
        return None
    stacked = np.zeros((len(maps), max(map(len, maps)), 1 + maps[0].shape[1]))
    for padded, series in zip(stacked, maps, strict=True):
        padded[: len(series), 1:] = series
    size = float(np.abs(near[stacked.any(axis=(0, 1))]).sum()) + least_size
    levels, whole = np.full(len(maps), _MARGIN * size), np.tile(_INTERVAL, (len(maps), 1))
    return Region(np.zeros((0, stacked.shape[2])), np.zeros(0), stacked, levels, whole), size


def certificate_of(
    columns: Sequence[Column], blocks: Sequence[Block], coefficients: Array
) -> Certificate:
    """The proof of every shape, with room for the rounding in each series."""
    proved: dict[str, Claim] = {}
    for index, curve in _curves(columns, blocks):
        basis = Basis("chebyshev", len(curve) - 1, _INTERVAL)
        terms = np.count_nonzero(curve, axis=1)
        errors = 2 * (terms + 2) * EPSILON * (np.abs(curve) @ np.abs(coefficients))
        for claim in _claims(columns[index], basis.degree):
            name = f"{claim.name} in {columns[index].name}"
            # Markov's inequality: no derivative of Tₖ of order r exceeds k^2r.
            room = float(errors @ np.arange(len(curve)) ** (2.0 * claim.order))
            if not certify(basis, curve @ coefficients, [claim._replace(level=claim.sign * room)]):
                return Certificate(tuple(proved.values()), name)
            proved[name] = claim._replace(name=name, interval=(-np.inf, np.inf))
    return Certificate(tuple(proved.values()))
