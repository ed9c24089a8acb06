import numpy as np
import pytest

from polytame.kernels.solvers.ridges import ridge_problems


@pytest.mark.parametrize("size", [3, 31, 63, 64, 70])
@pytest.mark.parametrize("form", ["plain", "compiled"])
def test_both_forms_agree_with_dense_ridge_regression(size, form):
    rng = np.random.default_rng(size)
    starts, ridges = np.array([0, 0, 1, 10, 73]), np.array([0.1, 3.0, 50.0])
    design, target = np.triu(rng.normal(size=(size, size))) / size**0.5, rng.normal(size=size)
    features, weights = rng.normal(size=(73, size)), rng.random((4, 3))
    columns = features @ design.T

    chains = getattr(ridge_problems, form)(design, target, features, starts)
    least, log_determinants = chains.sweep(ridges)
    means, within, effective = chains.average(ridges, weights, np.full((4, 3), 2.0))

    covariances = []
    for problem, weight in enumerate(weights / weights.sum(axis=1, keepdims=True)):
        own = slice(starts[problem], starts[problem + 1])
        a, f = columns[own], features[own]
        gram, identity = a @ a.T, np.eye(len(a))
        best = np.array([np.linalg.solve(gram + ridge * identity, a @ target) for ridge in ridges])
        np.testing.assert_allclose(least[problem], target @ target - best @ a @ target)
        expected = [np.linalg.slogdet(identity + gram / ridge)[1] for ridge in ridges]
        np.testing.assert_allclose(log_determinants[problem], expected)
        np.testing.assert_allclose(means[problem], weight @ best @ f, atol=1e-10)
        inverse = np.linalg.inv(gram + np.prod(ridges**weight) * identity)
        scatter = best @ f - means[problem]
        covariances.append(2 * f.T @ inverse @ f + scatter.T * weight @ scatter)
        assert effective[problem] == pytest.approx(np.trace(inverse @ gram))
    np.testing.assert_allclose(within, np.tensordot(weights.sum(axis=1), covariances, 1), atol=1e-9)
