"""The design matrix of an additive model or a surface, stored with one function a row.

A factor is a run of rows for one column of the table, and the first row of each run is all ones.
Every function of the model is a product of a few such rows, its members.
"""

import functools

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels.deferred import deferred, pass_seconds
from polytame.kernels.polynomials.bases import fill_columns

_FACTORS = "polytame.kernels.passes.factors"
_SEARCHES = 256


def _padded(values: Array, out: Array) -> Array:
    return np.append(values, np.zeros(out.shape[1] - values.size))


@deferred(
    lambda t, steps, _: pass_seconds(t.size, 10 + 8 * len(steps)), f"{_FACTORS}:chebyshev_factor"
)
def chebyshev_factor(t: Array, steps: Array, out: Array) -> None:
    """out[k, i] = Tₖ(tᵢ). Rows of `out` are padded to whole lanes."""
    fill_columns(_padded(t, out), np.ones(out.shape[1]), steps, out, 0)


def _level_factor(codes: Array, shares: Array, out: Array) -> None:
    out[:] = 0.0
    out[0] = 1.0
    for k in range(len(out) - 1):
        for i in range(codes.size):
            out[k + 1, i] = ((codes[i] == k) - shares[k]) * (codes[i] >= 0)


@deferred(lambda _, __, out: 1e-5 + 3e-9 * out.size, _level_factor)
def level_factor(codes: Array, shares: Array, out: Array) -> None:
    """out[k + 1, i] = [codeᵢ = k] − shareₖ, or zero where the code is negative."""
    levels = np.arange(len(out) - 1)[:, None]
    out[0], out[1:] = 1.0, 0.0
    out[1:, : codes.size] = ((codes == levels) - shares[levels]) * (codes >= 0)


def _add_by_level(functions: Array, weights: Array, places: Indices, out: Array) -> None:
    for i in range(weights.size):
        for place in places[i]:
            for j in range(len(functions)):
                out[place, j] += weights[i] * functions[j, i]


@deferred(lambda functions, _, places, __: 2e-8 * len(functions) * places.size, _add_by_level)
def add_by_level(functions: Array, weights: Array, places: Indices, out: Array) -> None:
    """Add weightsᵢ·functions[:, i] to each of the rows places[i] of `out`."""
    np.add.at(out, places, (functions * weights).T[:, None])


def without_ones(members: Indices) -> Indices:
    """Each function's members, with as little of row 0, which is all ones, as can be."""
    packed = np.take_along_axis(members, np.argsort(members == 0, axis=1, kind="stable"), axis=1)
    return np.ascontiguousarray(packed[:, : np.count_nonzero(members, axis=1).max(initial=1)])


@deferred(lambda *arguments: 1e-5 + 4e-9 * arguments[-1].size, f"{_FACTORS}:products")
def products(factors: Array, members: Indices, scale: Array, out: Array) -> None:
    """out[j, i] = scaleᵢ·Πₘ factors[members[j, m], i], and zero past the end of `scale`."""
    product = functools.reduce(np.multiply, (factors[rows] for rows in members.T))
    np.multiply(product, _padded(scale, out), out=out)


@deferred(
    lambda _, members, *rest: pass_seconds(rest[-1].size, 3 * members.size), f"{_FACTORS}:combine"
)
def combine(factors: Array, members: Indices, weights: Array, out: Array) -> None:
    """out[i] = Σⱼ weightsⱼ·Πₘ factors[members[j, m], i]."""
    out[:] = 0.0
    for (first, *others), weight in zip(members.tolist(), weights, strict=True):
        product = factors[first]
        for row in others:
            product = product * factors[row]
        out += product * weight


def _sparse_product(sparse: Array, dense: Array) -> Array:
    out = np.zeros((sparse.shape[1], dense.shape[1]))
    for j in range(len(sparse)):
        for k in range(len(out)):
            factor = sparse[j, k]
            if factor != 0.0:
                for i in range(dense.shape[1]):
                    out[k, i] += factor * dense[j, i]
    return out


@deferred(lambda sparse, dense: 5e-6 + 1e-10 * sparse.size * dense.shape[1], _sparse_product)
def sparse_product(sparse: Array, dense: Array) -> Array:
    """sparseᵀ·dense, where most of `sparse` is zero."""
    return sparse.T @ dense


def _interpolated(x: Array, knots: Array, values: Array) -> Array:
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


@deferred(lambda x, *_: pass_seconds(x.size, 100), _interpolated)
def interpolated(x: Array, knots: Array, values: Array) -> Array:
    """`np.interp` for rising values, several times faster on unordered x, and free of the GIL."""
    if knots.size == 1:
        return np.full(x.size, values[0])
    low = np.clip(knots.searchsorted(x, "right") - 1, 0, knots.size - 2)
    part = np.maximum((x - knots[low]) / (knots[low + 1] - knots[low]), 0.0)
    return np.asarray(
        np.minimum(values[low] + part * (values[low + 1] - values[low]), values[low + 1])
    )
