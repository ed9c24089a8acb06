import numpy as np
import pytest
from numpy.polynomial import Chebyshev

from polytame.arrays import frozen
from polytame.kernels import tensor
from polytame.polynomial.basis import Basis


@pytest.mark.parametrize("count", [1, 2, 3, 7, 128])
def test_interpolation_agrees_with_numpy(rng, count):
    knots, values = np.sort(rng.normal(size=(2, count)))
    x = np.r_[3 * rng.normal(size=200), knots]
    result = tensor.interpolated(frozen(x), frozen(knots), frozen(values))
    np.testing.assert_allclose(result, np.interp(x, knots, values), atol=1e-14)


def test_chebyshev_factors_follow_their_tangents_outside():
    t, out = frozen(np.linspace(-3, 3, 41)), np.empty((6, 64))
    tensor.chebyshev_factor(t, Basis("chebyshev", 5, (-1.0, 1.0)).steps, out)
    inside = np.clip(t, -1, 1)
    for row, poly in zip(out, map(Chebyshev.basis, range(6)), strict=True):
        truth = poly(inside) + poly.deriv()(inside) * (t - inside)
        np.testing.assert_allclose(row[:41], truth, atol=1e-13)
