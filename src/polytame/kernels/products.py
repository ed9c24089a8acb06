"""Products of mid-sized matrices, on this thread.

BLAS shares these among its threads, and waking them costs many times the work when cores are busy.
Rows on the right are a multiple of `lanes.WIDTH` long.
"""

import numpy as np

from polytame.arrays import Array
from polytame.kernels.compiled import kernel
from polytame.kernels.lanes import WIDTH, fma, load, repeat, store, total

_STRETCH = 64  # rows of the right matrix that stay in the fastest cache together


@kernel
def multiply(left: Array, right: Array) -> Array:
    """The matrix product."""
    count, width = len(left), right.shape[1]
    out, block = np.zeros((count + 2, width)), np.empty((_STRETCH, WIDTH))
    for start in range(0, len(right), _STRETCH):
        stop = min(start + _STRETCH, len(right))
        for j in range(0, width, WIDTH):
            size = repeat(0.0)
            for k in range(start, stop):
                store(block, (k - start) * WIDTH, load(right, k * width + j))
                size += abs(load(right, k * width + j))
            if total(size) == 0.0:  # triangles have many such blocks
                continue
            for i in range(0, count, 3):  # three rows share each load; spare ones are dropped
                second, third = min(i + 1, count - 1), min(i + 2, count - 1)
                a, b, c = repeat(0.0), repeat(0.0), repeat(0.0)
                for k in range(start, stop):
                    values = load(block, (k - start) * WIDTH)
                    a = fma(left[i, k], values, a)
                    b = fma(left[second, k], values, b)
                    c = fma(left[third, k], values, c)
                at = i * width + j
                store(out, at, a + load(out, at))
                store(out, at + width, b + load(out, at + width))
                store(out, at + 2 * width, c + load(out, at + 2 * width))
    return out[:count]


@kernel
def weighted_gram(rows: Array, weights: Array) -> Array:
    """rowsᵀ·diag(weights)·rows, with no copy as large as `rows`."""
    width = rows.shape[1]
    out, scaled = np.zeros((width, width)), np.empty((_STRETCH, width))
    for start in range(0, len(rows), _STRETCH):
        part = rows[start : start + _STRETCH]
        for i in range(len(part)):
            for j in range(0, width, WIDTH):
                store(scaled, i * width + j, weights[start + i] * load(part, i * width + j))
        product = multiply(scaled[: len(part)].T, part)
        for j in range(0, out.size, WIDTH):
            store(out, j, load(out, j) + load(product, j))
    return out


@kernel
def upper_root(gram: Array) -> Array:
    """The upper triangle U with UᵀU = gram, a matrix that may be singular.

    The diagonal is raised by a part in 10¹², which is more than rounding can have taken from it.
    """
    width = len(gram)
    root = np.zeros((width, width))
    for i in range(width):
        for j in range(i - i % WIDTH, width, WIDTH):
            values = load(gram, i * width + j)
            for k in range(i):
                values = fma(-root[k, i], load(root, k * width + j), values)
            store(root, i * width + j, values)
        pivot = np.sqrt(root[i, i] + 1e-12 * gram[i, i] + 1e-200)
        for j in range(width):
            root[i, j] = root[i, j] / pivot if j > i else 0.0
        root[i, i] = pivot
    return root
