from fractions import Fraction

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import polytame as pt

RULES = {
    "1/x": lambda x, y: 1 / x,
    "1/x^2": lambda x, y: 1 / x**2,
    "1/y": lambda x, y: 1 / y,
    "1/y^2": lambda x, y: 1 / y**2,
}
DOORS = {
    "arrays": lambda x, y, **options: pt.fit(x, y, **options),
    "many": lambda x, y, **options: pt.fit_many(x, np.ma.column_stack([y, y]), **options)[1],
    "list": lambda x, y, **options: pt.fit_batches([(x[:7], y[:7]), (x[7:], y[7:])], **options),
    "function": lambda x, y, **options: pt.fit_batches(
        lambda: iter([(x[:7], y[:7]), (x[7:], y[7:])]), **options
    ),
    "dask": lambda x, y, **options: pt.fit(da.from_array(x, 7), y, **options),
}


@pytest.fixture
def standards(rng):
    x = np.repeat([1.0, 2, 5, 10, 20, 50, 100], 3)
    return x, (0.5 + 3 * x) * (1 + 0.03 * rng.normal(size=x.size))


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("options", [{"degree": 1}, {"degree": 3, "log_x": True}, {}], ids=str)
@pytest.mark.parametrize("rule", RULES)
def test_a_rule_gives_the_fit_of_its_weights(standards, rule, options, door):
    x, y = standards
    fit = DOORS[door](x, y, weights=rule, **options)
    explicit = pt.fit(x, y, weights=RULES[rule](x, y), **options)
    assert fit.model.weight_rule == rule
    assert_allclose(fit.band(x), explicit.band(x), rtol=1e-7)
    assert fit.summary().residual_sd == pytest.approx(explicit.summary().residual_sd)


@pytest.mark.parametrize("options", [{"degree": 1}, {"degree": 4, "log_x": True}, {}], ids=str)
@pytest.mark.parametrize("rule", RULES)
def test_new_readings_take_their_weight_from_the_rule(standards, tmp_path, rule, options):
    pt.fit(*standards, weights=rule, **options).save(tmp_path / "model")
    fit, x, y = pt.load(tmp_path / "model"), np.array([1.5, 30, 90]), np.array([20.0, 200])
    weight = RULES[rule](x, fit(x))
    assert_allclose(fit.band(x, "prediction"), fit.band(x, "prediction", weight=weight))
    assert_allclose(fit.noise.sd(x), fit.noise.sd(x, weight=weight))
    found = fit.inverse(y)
    for side, limit in [(1, found.lower), (0, found.upper)]:
        band = fit.band(limit, "prediction", weight=RULES[rule](limit, y))
        assert_allclose(band[side], y)


@pytest.mark.parametrize("rule", RULES)
def test_new_readings_may_be_blank_or_missing(standards, rule):
    fit = pt.fit(*standards, 1, weights=rule)
    lower, upper = fit.band([-1, 0, 1], "prediction")
    assert (lower < upper).all()
    found = fit.inverse([-0.2, 0, np.nan, 30], unsolved="mark")
    assert np.isfinite([found.lower, found.upper]).sum(axis=0).tolist() == [2, 2, 0, 2]


def test_many_chunks_of_integers_of_both_signs(rng):
    x = rng.integers(1, 50_000, 300_000, np.int32) * rng.choice(np.int32([-1, 1]), 300_000)
    y = x * (1 + 0.1 * rng.normal(size=x.size))
    explicit = pt.fit(x, y, 2, weights=1 / x.astype(float) ** 2).coefficients()
    assert_array_equal(pt.fit(x, y, 2, weights="1/x^2").coefficients(), explicit)
    batches = zip(np.split(x, 10), np.split(y, 10), strict=True)
    assert_allclose(pt.fit_batches(list(batches), 2, weights="1/x^2").coefficients(), explicit)


def test_exact_fits_have_exact_weights():
    x, y = ["0.1", "0.3", "0.7", "1.1"], ["1", "2.5", "6", "9.5"]
    explicit = pt.fit(x, y, 1, weights=[1 / Fraction(each) ** 2 for each in x], exact=True)
    fit = pt.fit(x, y, 1, weights="1/x^2", exact=True)
    assert_array_equal(fit.coefficients(), explicit.coefficients())


@pytest.mark.parametrize("spelling", ["1/X^2", "1 / x**2", "1/x²"])
def test_spellings(standards, spelling):
    assert pt.fit(*standards, 1, weights=spelling).model.weight_rule == "1/x^2"


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(
    ("rule", "value", "message"),
    [
        ("1/x", 0, "needs positive x, but x is 0 in row 3"),
        ("1/x", -2, "needs positive x, but x is -2 in row 3"),
        ("1/x^2", 0, "needs x other than 0, but x is 0 in row 3"),
        ("1/y", -0.5, "needs positive y, but y is -0.5 in row 3"),
        ("1/y^2", 1e200, "float64 can hold, but y is 1e.200 in row 3"),
    ],
)
def test_rows_that_a_rule_cannot_take(standards, door, rule, value, message):
    x, y = standards
    (x if "x" in rule else y)[3] = value
    with pytest.raises(pt.InputError, match=message):
        DOORS[door](x, y, degree=1, weights=rule, missing="drop")
    masked = np.ma.masked_array(y, np.arange(y.size) == 3)
    assert DOORS[door](x, masked, degree=1, weights=rule).rows_used == y.size - 1


@pytest.mark.parametrize("door", DOORS)
def test_refusals(standards, door):
    x, y = standards
    days = np.datetime64("2024-01-01") + x.astype(int)
    assert DOORS[door](days, y, degree=1, weights="1/y").rows_used == y.size
    for given, options, message in [
        (days, {"weights": "1/x"}, "not dates"),
        (x, {"weights": "1/x2"}, "not one of the rules 1/x, 1/x\\^2"),
        (x, {"weights": "1/x", "sigma": 1}, "not both"),
        (np.r_[np.nan, x[1:]], {"weights": "1/x"}, "x is NaN in row 0"),
        (np.r_[np.inf, x[1:]], {"weights": "1/x"}, "x is inf in row 0"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            DOORS[door](given, y, degree=1, **options)


def test_a_rule_and_a_third_column_are_refused(standards):
    with pytest.raises(pt.InputError, match="not both"):
        pt.fit_batches([(*standards, 1.0)], 1, weights="1/x")
