"""The careful pass: a QR factorisation that takes in one cache-sized block of rows at a time."""

import numpy as np

from polytame.arrays import Array, Domain
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import WIDTH, aligned_zeros, fma, load, read, repeat, store, total
from polytame.kernels.passes.rows import Scaling
from polytame.kernels.passes.survey import read_weighted
from polytame.kernels.polynomials.bases import fill_columns, mapped, mapping_of

_BLOCK = 4 * WIDTH
_NEGLIGIBLE = 1e-280  # a smaller sum of squares could overflow the reflection


@inline
def _dot(block: Array, j: int, k: int) -> float:
    products = repeat(0.0)
    for at in range(0, _BLOCK, WIDTH):
        products = fma(load(block, j * _BLOCK + at), load(block, k * _BLOCK + at), products)
    return float(total(products))


@inline
def _absorb(triangle: Array, block: Array, changes: Array) -> None:
    """Reflect the block, stored one column a row, into the triangle above it."""
    for j in range(len(triangle)):
        squares = _dot(block, j, j)
        if squares < _NEGLIGIBLE:
            continue
        # The reflector is (pivot, column j). Its pivot adds like signs, so it never cancels.
        corner = triangle[j, j]
        norm = np.copysign(np.sqrt(corner * corner + squares), corner)
        pivot = corner + norm
        inverse = 1.0 / (norm * pivot)
        triangle[j, j] = -norm
        for k in range(j + 1, len(triangle)):
            changes[k] = (pivot * triangle[j, k] + _dot(block, j, k)) * inverse
            triangle[j, k] -= changes[k] * pivot
        for at in range(0, _BLOCK, WIDTH):
            column = -load(block, j * _BLOCK + at)
            for k in range(j + 1, len(triangle)):
                store(block, k * _BLOCK + at, fma(column, changes[k], load(block, k * _BLOCK + at)))


@kernel
def triangularise(
    x: Array, y: Array, weights: Array, scaling: Scaling, interval: Domain, steps: Array
) -> Array:
    mapping = mapping_of(interval)
    size = len(steps) + 1
    triangle, changes = np.zeros((size, size)), np.empty(size)
    block = aligned_zeros(size * _BLOCK).reshape(size, _BLOCK)
    for first in range(0, x.size, _BLOCK):
        if first + _BLOCK > x.size:
            block.fill(0.0)
        for start in range(first, min(first + _BLOCK, x.size), WIDTH):
            root, target = read_weighted(y, weights, start, scaling)
            t = mapped(read(x, start, x[start]), mapping)
            fill_columns(t, root, steps, block, start - first)
            store(block, (size - 1) * _BLOCK + start - first, target)
        _absorb(triangle, block, changes)
    return triangle
