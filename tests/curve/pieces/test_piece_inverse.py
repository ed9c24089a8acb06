"""`inverse` on fits in pieces, against closed forms and the band itself."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pieced import decades, mixed, noise, pieced, step, waves

import polytame as pt


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("rule", ["linear", "polynomial", "constant", "raise"])
def test_x_has_its_digits_in_every_decade(side, rule):
    fit, x = decades(1.0, side, extrapolate=rule), side * np.geomspace(3e-6, 3e5, 40)
    y = fit(x)
    found = fit.inverse(y)
    assert_allclose(found.x, x, rtol=1e-13)
    lower, upper = (found.lower, found.upper)[::side]
    assert_allclose(fit.band(lower, "prediction").upper, y, atol=1e-10)
    assert_allclose(fit.band(upper, "prediction").lower, y, atol=1e-10)


@pytest.mark.parametrize(("rule", "x"), [("linear", [4e-7, 3e6]), ("polynomial", [1e-8, 1e30])])
def test_x_beyond_the_domain(rule, x):
    fit = decades(0.01, extrapolate=rule)
    found = fit.inverse(fit(x), unsolved="mark")
    assert_allclose(found.x, x, rtol=1e-11)
    assert (found.lower < x).all() and (found.upper > x).all()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", ["prediction", "confidence"])
def test_a_y_that_a_jump_passes_over_has_its_x_at_the_jump(sign, kind):
    x = np.r_[np.linspace(0, 0.98, 50), np.linspace(1.02, 2, 50)]
    fit = pieced(x, sign * (x + 4 * (x > 1) + noise(100, 0.001)), [1.0], 1, "jump")
    found = fit.inverse(sign * np.array([1.1, 3, 4.9, 0.5, 5.5]), kind=kind)
    assert found.x[:3].tolist() == [1, 1, 1]
    assert_allclose([found.lower[:3], found.upper[:3]], [[0.98] * 3, [1.02] * 3])
    assert_allclose([found.lower[3:], found.upper[3:]], [[0.5, 1.5]] * 2, atol=0.005)
    assert fit.inverse(3 * sign, within=(0.99, 2)).lower == 0.99


def test_a_step_between_level_pieces():
    x = np.arange(100.0)
    fit = pieced(x, (x > 49) + noise(100, 0.01), [49.5], 0, "jump")
    found = fit.inverse(0.5)
    assert (found.x, found.lower, found.upper, found.status) == (49.5, 49, 50, "ok")
    assert fit(fit.inverse(fit(80), unsolved="mark").x) == fit(80)


def test_every_root_of_a_wave_is_counted():
    fit = waves(sd=0.01)
    with pytest.raises(pt.InputError, match="Several x"):
        fit.inverse(0.5)
    assert fit.inverse(0.5, within=(70.8, 71.2)).x == pytest.approx(71 + 1 / 12, abs=1e-3)


def test_intervals_cover_the_true_x():
    fit, rng = mixed(0.02), np.random.default_rng(5)
    x = np.exp(rng.uniform(-18, 1, 4000))
    y = np.where(x < 1, np.log(x), x - 1) + rng.normal(0, 0.02, x.size)
    found = fit.inverse(y, within=(None, 3), unsolved="mark")
    assert 0.92 < np.mean((found.lower <= x) & (x <= found.upper)) < 0.98


def test_a_shape_is_used_across_a_jump():
    found = step(0.05, shape="increasing").inverse(3.0)
    assert (found.lower, found.x, found.upper) == (0.98, 1, 1.02)
