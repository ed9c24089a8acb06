import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt

X = np.arange(5.0)


@pytest.mark.parametrize(
    ("rule", "expected"),
    [("polynomial", [4, 9, 49]), ("linear", [0, 9, 45]), ("constant", [1, 9, 25])],
)
def test_extrapolation(rule, expected):
    fit = pt.fit(X + 1, (X + 1) ** 2, degree=2, extrapolate=rule)
    assert_allclose(fit([-2 if rule == "polynomial" else 0.5, 3, 7]), expected, atol=1e-13)


def test_default_extrapolation():
    assert pt.fit(X, X**2, degree=2).extrapolate == "polynomial"
    assert pt.fit(X, X**2).extrapolate == "trend"
    assert pt.fit(X, X, penalty=pt.Ridge(1)).extrapolate == "linear"


def test_refusals():
    with pytest.raises(pt.InputError, match=r"x = 4\.5 is outside the domain, 0 to 4"):
        pt.fit(X, X, degree=1, extrapolate="raise")([4, 4.5])
    with pytest.raises(pt.InputError, match="position 1"):
        pt.fit(X, X, degree=1)([4, np.nan])
    with pytest.raises(pt.InputError, match="overflows"):
        pt.fit(X, X**3, degree=3)(1e200)


def test_values_take_the_shape_of_x():
    fit = pt.fit(X, 2 * X, degree=1, missing="drop")
    assert type(fit(1)) is float
    assert fit([]).shape == (0,)
    assert_allclose(fit(np.arange(6).reshape(2, 3).T), [[0, 6], [2, 8], [4, 10]])
    assert_allclose(fit([1, np.nan, np.inf]), [2, np.nan, np.nan])
    assert pt.fit(X, 2 * X, degree=1)(np.ma.masked_invalid([1, np.nan])).tolist() == [2, None]


def test_a_fit_keeps_no_view_of_its_inputs(rng):
    x = rng.random(200_000)
    kept = pt.fit(x, x, degree=1).sample
    assert kept[0].size <= 10_000
    assert not any(np.shares_memory(x, column) for column in kept[:3])


@pytest.mark.parametrize("suffix", ["png", "svg"])
def test_plot_shows_the_data_and_the_curve(tmp_path, suffix):
    path = tmp_path / f"curve.{suffix}"
    main, below = pt.fit(X, X**2, degree=2, names=("$ a_{ $", "b")).plot(path=path).axes
    grid, curve = main.lines[0].get_data()
    assert_allclose(curve, grid**2, atol=1e-13)
    assert below.get_xlabel() == "$ a_{ $"
    assert path.stat().st_size > 5000


def test_plot_of_a_derivative_on_a_log_scale(tmp_path):
    fit = pt.fit(np.exp(X), X**2, degree=2, log_x=True, names=("dose", "effect"))
    (axes,) = fit.plot(derivative=1, path=tmp_path / "slope.png").axes
    dose, slope = axes.lines[0].get_data()
    assert_allclose(slope, 2 * np.log(dose), atol=1e-12)
    assert (axes.get_xscale(), axes.get_ylabel()) == ("log", "d(effect) / d(ln dose)")


def test_a_plot_of_many_rows_counts_each_one(tmp_path, rng):
    x, y = rng.random((2, 50_000))
    for axes in pt.fit(x, y, degree=1).plot(x, y, path=tmp_path / "many.png").axes:
        assert axes.collections[-1].get_array().sum() == 50_000
