"""The compiled forms in `tensor` that work on lanes."""

from polytame.arrays import Array, Indices
from polytame.kernels.compiled import kernel
from polytame.kernels.lanes import WIDTH, load, read, repeat, store
from polytame.kernels.polynomials.bases import fill_columns


@kernel
def chebyshev_factor(t: Array, steps: Array, out: Array) -> None:
    for start in range(0, out.shape[1], WIDTH):
        fill_columns(read(t, start, 0.0), repeat(1.0), steps, out, start)


@kernel
def products(factors: Array, left: Indices, right: Indices, scale: Array, out: Array) -> None:
    width = factors.shape[1]
    for j in range(left.size):
        for start in range(0, width, WIDTH):
            pair = load(factors, left[j] * width + start) * load(factors, right[j] * width + start)
            store(out, j * width + start, pair * read(scale, start, 0.0))


@kernel
def combine(factors: Array, left: Indices, right: Indices, weights: Array, out: Array) -> None:
    width = factors.shape[1]
    out[:] = 0.0
    for j in range(left.size):
        for start in range(0, width, WIDTH):
            pair = load(factors, left[j] * width + start) * load(factors, right[j] * width + start)
            store(out, start, load(out, start) + pair * weights[j])
