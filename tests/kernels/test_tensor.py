import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander

from polytame.arrays import frozen
from polytame.kernels.passes import tensor
from polytame.polynomial.basis import Basis


@pytest.mark.parametrize("count", [1, 2, 3, 7, 128])
def test_interpolation_agrees_with_numpy(rng, count):
    knots, values = np.sort(rng.normal(size=(2, count)))
    x = np.r_[3 * rng.normal(size=200), knots]
    result = tensor.interpolated(frozen(x), frozen(knots), frozen(values))
    np.testing.assert_allclose(result, np.interp(x, knots, values), atol=1e-14)


def test_chebyshev_factors_agree_with_numpy():
    t, out = frozen(np.linspace(-1, 1, 41)), np.empty((6, 64))
    tensor.chebyshev_factor(t, Basis("chebyshev", 5, (-1.0, 1.0)).steps, out)
    np.testing.assert_allclose(out[:, :41].T, chebvander(t, 5), atol=1e-13)
