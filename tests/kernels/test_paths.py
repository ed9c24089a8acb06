import numpy as np
import pytest

from polytame.kernels.solvers.ridges import ridge_paths


@pytest.mark.parametrize(("rows", "size"), [(1, 1), (3, 9), (32, 31), (32, 32), (70, 40)])
def test_paths_equal_the_svd(rows, size):
    rng = np.random.default_rng(rows)
    designs, targets = rng.normal(size=(3, rows, size)), rng.normal(size=(3, rows))
    targets[1] = 0
    ridges = np.geomspace(1e-6, 1e6, 35)
    left, sizes, right = np.linalg.svd(designs, full_matrices=False)
    gains = sizes / (sizes**2 + ridges[:, None, None])
    expected = np.einsum("lpk,prk,pr,pks->lps", gains, left, targets, right)
    for form in (ridge_paths.plain, ridge_paths.compiled):
        np.testing.assert_allclose(form(designs, targets, ridges), expected, 1e-8, 1e-12)
