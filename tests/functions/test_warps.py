import numpy as np
import pytest
from numpy.testing import assert_allclose

from polytame.functions.warps import Affine, Asinh, Logit, Ranks


@pytest.mark.parametrize(
    "warp",
    [
        Affine(0.3, 1e-20),
        Asinh(0.3, 0.01, (0.0, 2.0)),
        Logit(),
        Logit((-2.0, 3.0)),
        Ranks(np.array([0, 0.1, 5]), np.array([0, 0.8, 1])),
    ],
)
def test_no_warp_swaps_two_floats(warp, rng):
    x = np.r_[rng.normal(size=2000), rng.random(2000), 0, 1, -1e300, 1e300]
    warped = warp(np.sort(np.r_[x, np.nextafter(x, np.inf)]))
    assert warp.rises and np.isfinite(warped).all()
    assert (np.diff(warped) >= 0).all() and warped[0] < warped[-1]


def test_asinh_fills_the_interval_and_has_its_inverse_and_slope():
    warp, x = Asinh(0.3, 0.2, (0.0, 2.0)), np.linspace(0.01, 1.99, 30)
    assert_allclose(warp(np.array([-5, 0, 2, 5])), [-1, -1, 1, 1])
    assert_allclose(warp.inverse(warp(x)), x)
    assert_allclose(warp.slope(x), (warp(x + 1e-6) - warp(x - 1e-6)) / 2e-6, rtol=1e-7)


@pytest.mark.parametrize(
    "warp",
    [
        Affine(0.0, -1.0),
        Asinh(domain=(1.0, 1.0)),
        Logit((1.0, -1.0)),
        Ranks(np.array([0.0, 0.0]), np.array([0.0, 1.0])),
        Ranks(np.array([0.0, 1.0]), np.array([0.0, 2.0])),
        Ranks(np.array([0.0, 1.0]), np.array([0.0])),
    ],
)
def test_impossible_parameters_are_told(warp):
    assert not warp.rises
