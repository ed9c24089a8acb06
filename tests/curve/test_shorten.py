import re

import numpy as np
import pytest

import polytame as pt
from polytame.models.curve.simplify.shorten import shortened

X = np.linspace(-1, 1, 300)
GRID = np.linspace(-1, 1, 20_001)


def test_the_degree_is_the_lowest_possible():
    # The best quintic misses x⁶ by 2⁻⁵, and is a quartic.
    fit = pt.fit(X, X**6, 12)
    short, error = shortened(fit, 1.01 / 32)
    assert short.polynomial.degree == 4
    assert error == pytest.approx(1 / 32, rel=0.01)
    assert shortened(fit, 0.99 / 32)[0].polynomial.degree == 6
    assert shortened(fit, 0.51)[0].polynomial.degree == 0


@pytest.mark.parametrize("tolerance", [0.1, 0.01])
def test_shapes_and_bounds_are_kept_and_the_stated_error_holds(tolerance):
    y = np.tanh(6 * X) + 0.02 * np.random.default_rng(0).normal(size=X.size)
    fit = pt.fit(X, y, shape="increasing", bounds=(-1, 1), constraints=[pt.Through(0, 0)])
    short = shortened(fit, tolerance)[0].polynomial
    assert short.degree < fit.degree
    assert short.certify("increasing", bounds=(-1, 1))
    text, names = fit.export("python", tolerance=tolerance), {}
    exec(text, names)
    stated = float(re.search(r"within (\S+) of", text)[1])
    assert 0.98 * stated <= np.abs(names["curve"](GRID) - fit(GRID)).max() <= stated <= tolerance
    assert names["curve"](0) == pytest.approx(0, abs=1e-9)
    far = names["curve"](np.linspace(-50, 50, 101))
    assert (np.diff(far) >= 0).all() and np.abs(far).max() <= 1


def test_terms_that_were_left_out_stay_out():
    short = shortened(pt.fit(X + 1, np.sin(X + 1), terms=[1, 3, 5, 7, 9]), 1e-3)[0]
    assert short.model.terms == (1, 3, 5)


@pytest.mark.parametrize("language", ["python", "c", "excel", "sql", "latex"])
def test_every_language_states_the_outcome(language):
    fit = pt.fit(np.exp(X), X**3 + 1e-5 * X**4, 4, log_x=True)
    assert "from degree 4 to 3" in fit.export(language, tolerance=1e-3)
    assert "Not shortened" in fit.export(language, tolerance=1e-9)


@pytest.mark.parametrize("tolerance", [0, -1, np.nan, "small"])
def test_bad_tolerances_are_refused(tolerance):
    with pytest.raises(pt.InputError, match="tolerance"):
        pt.fit(X, X, 1).export("c", tolerance=tolerance)
