"""The design matrix of an additive model, stored with one function a row.

A factor is a run of rows for one column of the table, and the first row of each run is all ones.
Every function of the model is a product of two such rows.
"""

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels.compiled import kernel
from polytame.kernels.lanes import WIDTH, load, read, repeat, store
from polytame.kernels.polynomials.bases import fill_columns

_SEARCHES = 256


@kernel
def chebyshev_factor(t: Array, steps: Array, out: Array) -> None:
    """out[k, i] = Tₖ(tᵢ). Rows of `out` are padded to whole lanes."""
    for start in range(0, out.shape[1], WIDTH):
        fill_columns(read(t, start, 0.0), repeat(1.0), steps, out, start)


@kernel
def level_factor(codes: Array, shares: Array, out: Array) -> None:
    """out[k + 1, i] = [codeᵢ = k] − shareₖ, or zero where the code is negative."""
    out[:] = 0.0
    out[0] = 1.0
    for k in range(len(out) - 1):
        for i in range(codes.size):
            out[k + 1, i] = ((codes[i] == k) - shares[k]) * (codes[i] >= 0)


@kernel
def products(factors: Array, left: Indices, right: Indices, scale: Array, out: Array) -> None:
    """out[j, i] = factors[leftⱼ, i]·factors[rightⱼ, i]·scaleᵢ, and zero past the end of `scale`."""
    width = factors.shape[1]
    for j in range(left.size):
        for start in range(0, width, WIDTH):
            pair = load(factors, left[j] * width + start) * load(factors, right[j] * width + start)
            store(out, j * width + start, pair * read(scale, start, 0.0))


@kernel
def combine(factors: Array, left: Indices, right: Indices, weights: Array, out: Array) -> None:
    """out[i] = Σⱼ weightsⱼ·factors[leftⱼ, i]·factors[rightⱼ, i]."""
    width = factors.shape[1]
    out[:] = 0.0
    for j in range(left.size):
        for start in range(0, width, WIDTH):
            pair = load(factors, left[j] * width + start) * load(factors, right[j] * width + start)
            store(out, start, load(out, start) + pair * weights[j])


@kernel
def sparse_product(sparse: Array, dense: Array) -> Array:
    """sparseᵀ·dense, where most of `sparse` is zero."""
    out = np.zeros((sparse.shape[1], dense.shape[1]))
    for j in range(len(sparse)):
        for k in range(len(out)):
            factor = sparse[j, k]
            if factor != 0.0:
                for i in range(dense.shape[1]):
                    out[k, i] += factor * dense[j, i]
    return out


@kernel
def interpolated(x: Array, knots: Array, values: Array) -> Array:
    """`np.interp` for rising values, several times faster on unordered x, and free of the GIL."""
    out, lows = np.full(x.size, values[0]), np.empty(_SEARCHES, np.uintp)
    for start in range(0, x.size if knots.size > 1 else 0, _SEARCHES):
        points, length = x[start : start + _SEARCHES], knots.size - 1
        lows[:] = 0
        while length > 1:  # many searches in step, so that none waits for its last comparison
            half = np.uintp(length >> 1)
            for i in range(points.size):
                lows[i] += half * np.uintp(knots[lows[i] + half] <= points[i])
            length -= length >> 1
        for i in range(points.size):
            low = np.intp(lows[i])
            part = max((points[i] - knots[low]) / (knots[low + 1] - knots[low]), 0.0)
            rise = values[low + 1] - values[low]
            out[start + i] = min(values[low] + part * rise, values[low + 1])
    return out
