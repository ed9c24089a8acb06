"""Standard uncertainties of predictions and of inverses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt

X = np.linspace(1, 5, 12)
Y = 1 + 2 * X + 0.1 * X**2 + 0.05 * np.sin(7 * X)


def test_gum_h3(shared):
    x, y = np.loadtxt(shared / "data/lab/gum_h3.csv", delimiter=",", skiprows=1, usecols=(0, 1)).T
    fit = pt.fit(x, y, 1)
    assert (round(fit(30), 4), round(fit.standard_error(30), 4)) == (-0.1494, 0.0041)


def test_the_law_of_propagation():
    fit, at = pt.fit(X, Y, 2, sigma=0.04, sigma_x=0.01), np.array([1.5, 3.0, 6.0])
    design, (_, b, c) = np.vander(at, 3, increasing=True), fit.coefficients()
    own, slopes = np.einsum("ij,jk,ik->i", design, fit.covariance(), design), b + 2 * c * at
    assert_allclose(fit.standard_error(at) ** 2, own)
    whole = fit.standard_error(at, [0.1, 0, 0.2], kind="prediction", sigma=0.3)
    assert_allclose(whole**2, own + (slopes * [0.1, 0, 0.2]) ** 2 + 0.09)
    lower, upper = fit.band(at, "prediction", sigma=0.3, sigma_x=[0.1, 0, 0.2])
    assert_allclose(upper - lower, 2 * 1.959963985 * whole)
    found = fit.inverse(fit(at[:2]), sigma=0.3, replicates=4)
    assert_allclose(found.standard_error, np.sqrt(own + 0.09 / 4)[:2] / slopes[:2])
    level = fit.inverse(fit(3.0), kind="confidence")
    assert level.standard_error == pytest.approx(np.sqrt(own[1]) / slopes[1])


def test_an_inverse_of_a_line_has_the_textbook_error():
    y = 1 + 2 * X + 0.05 * np.sin(7 * X)
    (slope, _), (squares,), *_ = np.polyfit(X, y, 1, full=True)
    factor = 1 / 3 + 1 / 12 + (8 - y.mean()) ** 2 / slope**2 / np.sum((X - X.mean()) ** 2)
    found = pt.fit(X, y, 1, noise="even").inverse(8, replicates=3)
    assert found.standard_error == pytest.approx(np.sqrt(squares / 10 * factor) / slope)


def test_gaps_stay_gaps_and_bad_input_is_named():
    fit = pt.fit(X, Y, 2, missing="drop")
    assert np.isnan(fit.standard_error([2, np.nan], 0.1)).tolist() == [False, True]
    assert fit.standard_error(np.ma.array([2, 3], mask=[1, 0])).mask.tolist() == [True, False]
    assert np.isnan(fit.inverse(-1e3, unsolved="mark").standard_error)
    with pytest.raises(pt.InputError, match="row 1 is -1"):
        fit.standard_error([2, 3], [1, -1])
    with pytest.raises(pt.InputError, match="position 1"):
        fit.band([2, 3], sigma_x=[1, np.nan])
