"""Products with a sparse matrix, which is given by the three arrays of its compressed rows."""

import numpy as np

from polytame.arrays import Array, Indices
from polytame.kernels.deferred import deferred


def _add_gram_product(
    starts: Indices, places: Indices, values: Array, weights: Array, vectors: Array, out: Array
) -> None:
    """One row at a time, so that A·vectors, which would not fit the cache, is never stored."""
    product = np.empty(vectors.shape[1])
    for i in range(weights.size):
        product[:] = 0.0
        for k in range(starts[i], starts[i + 1]):
            value, vector = values[k], vectors[places[k]]
            for j in range(product.size):
                product[j] += value * vector[j]
        for k in range(starts[i], starts[i + 1]):
            value, row = weights[i] * values[k], out[places[k]]
            for j in range(product.size):
                row[j] += value * product[j]


@deferred(lambda _, places, *rest: 1e-4 + 2e-9 * places.size * rest[-1].shape[1], _add_gram_product)
def add_gram_product(
    starts: Indices, places: Indices, values: Array, weights: Array, vectors: Array, out: Array
) -> None:
    """Add Aᵀ·diag(weights)·A·vectors to `out`."""
    from scipy.sparse import csr_array

    matrix = csr_array((values, places, starts), (weights.size, len(vectors)))
    out += matrix.T @ (weights[:, None] * (matrix @ vectors))
