import numpy as np
import pytest

from polytame.kernels.products import multiply, upper_root, weighted_gram


@pytest.mark.parametrize("count", [1, 2, 3, 100])
def test_multiply_agrees_with_numpy(count):
    rng = np.random.default_rng(count)
    left, right = rng.normal(size=(count, 130)), np.tril(rng.normal(size=(130, 96)))
    np.testing.assert_allclose(multiply(left, right), left @ right, atol=1e-12)


@pytest.mark.parametrize("count", [0, 1, 64, 150])
def test_weighted_gram_agrees_with_numpy(count):
    rng = np.random.default_rng(count)
    rows, weights = rng.normal(size=(count, 64)), rng.random(count)
    np.testing.assert_allclose(weighted_gram(rows, weights), rows.T * weights @ rows, atol=1e-12)


@pytest.mark.parametrize("rank", [0, 5, 200])
def test_upper_root_reproduces_singular_and_graded_matrices(rank):
    scales = 0.6 ** np.arange(64)
    rows = np.random.default_rng(rank).normal(size=(rank, 64))
    root = upper_root((rows * scales).T @ (rows * scales)) / scales
    np.testing.assert_array_equal(root, np.triu(root))
    np.testing.assert_allclose(root.T @ root, rows.T @ rows, atol=1e-9)
