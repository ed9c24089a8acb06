import numpy as np
from scipy import sparse

from polytame.kernels.passes.sparse import add_gram_product


def test_both_forms_add_the_weighted_gram_product(rng):
    dense = rng.normal(size=(30, 7)) * (rng.random((30, 7)) < 0.2)
    matrix, weights, vectors = sparse.csr_array(dense), rng.random(30), rng.normal(size=(7, 3))
    for form in (add_gram_product.plain, add_gram_product.compiled):
        form(matrix.indptr, matrix.indices, matrix.data, weights, vectors, out := np.ones((7, 3)))
        np.testing.assert_allclose(out, 1 + dense.T * weights @ dense @ vectors)
