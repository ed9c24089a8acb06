import numpy as np
import pytest

from polytame.kernels import bidiagonal


@pytest.mark.parametrize("equations", [3, 64])
def test_chains_agree_with_dense_ridge_regression(equations):
    rng = np.random.default_rng(equations)
    starts, ridges = np.array([0, 0, 1, 10, 73]), np.array([0.1, 3.0, 50.0])
    present = np.arange(64) < equations
    columns, target = rng.normal(size=(73, 64)) * present, rng.normal(size=64) * present
    features, weights = rng.normal(size=(73, 64)), rng.random((4, 3))

    reflectors = columns.copy()
    alpha, beta = bidiagonal.reduce_to_chains(reflectors, starts, target)
    shares, log_determinants = bidiagonal.sweep_chains(alpha, beta, starts, ridges)
    means, roots, owners, effective = bidiagonal.average_chains(
        alpha, beta, starts, reflectors, target, features, ridges, weights, np.full((4, 3), 2.0)
    )

    for problem, weight in enumerate(weights / weights.sum(axis=1, keepdims=True)):
        own = slice(starts[problem], starts[problem + 1])
        a, f = columns[own], features[own]
        gram, identity = a @ a.T, np.eye(len(a))
        best = np.array([np.linalg.solve(gram + ridge * identity, a @ target) for ridge in ridges])
        np.testing.assert_allclose(shares[problem], 1 - best @ a @ target / (target @ target))
        expected = [np.linalg.slogdet(identity + gram / ridge)[1] for ridge in ridges]
        np.testing.assert_allclose(log_determinants[problem], expected)
        np.testing.assert_allclose(means[problem], weight @ best @ f, atol=1e-10)
        inverse = np.linalg.inv(gram + np.prod(ridges**weight) * identity)
        scatter, root = best @ f - means[problem], roots[owners == problem]
        covariance = 2 * f.T @ inverse @ f + scatter.T * weight @ scatter
        np.testing.assert_allclose(root.T @ root, covariance, atol=1e-9)
        assert effective[problem] == pytest.approx(np.trace(inverse @ gram))
