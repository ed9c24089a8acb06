"""The compiled forms in `tensor` that work on lanes."""

from polytame.arrays import Array, Indices
from polytame.kernels.compiled import inline, kernel
from polytame.kernels.lanes import WIDTH, Lanes, load, read, repeat, store
from polytame.kernels.polynomials.bases import fill_columns


@kernel
def chebyshev_factor(t: Array, steps: Array, out: Array) -> None:
    for start in range(0, out.shape[1], WIDTH):
        fill_columns(read(t, start, 0.0), repeat(1.0), steps, out, start)


@inline
def product_of(factors: Array, members: Indices, j: int, start: int) -> Lanes:
    """Function j, at the lanes from column `start` on."""
    width = factors.shape[1]
    product = load(factors, members[j, 0] * width + start)
    for m in range(1, members.shape[1]):
        product = product * load(factors, members[j, m] * width + start)
    return product


@kernel
def products(factors: Array, members: Indices, scale: Array, out: Array) -> None:
    width = factors.shape[1]
    for j in range(len(members)):
        for start in range(0, width, WIDTH):
            product = product_of(factors, members, j, start)
            store(out, j * width + start, product * read(scale, start, 0.0))


@kernel
def combine(factors: Array, members: Indices, weights: Array, out: Array) -> None:
    for start in range(0, factors.shape[1], WIDTH):
        running = repeat(0.0)
        for j in range(len(members)):
            running = running + product_of(factors, members, j, start) * weights[j]
        store(out, start, running)
