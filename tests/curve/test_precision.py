import json
import math
import pickle
from decimal import Context, Decimal
from fractions import Fraction

import dask.array as da
import mpmath
import numpy as np
import pytest
from oracles import correct_digits, digit_claims, nist_problem, rational_fit

import polytame as pt
from polytame.cli import main
from polytame.sklearn import AdditiveRegressor

pytestmark = pytest.mark.usefixtures("each_form")

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", *(f"Wampler{k}" for k in range(1, 6))]


@pytest.mark.parametrize("name", NIST)
def test_nist_by_default(name, shared):
    x, y, terms, certified = nist_problem(shared, name)
    fit = pt.fit(np.array(x, float), np.array(y, float), terms=terms)
    digits = correct_digits(fit.coefficients()[terms], certified["coefficients"])
    assert digits.min() >= 13
    assert correct_digits(fit.standard_errors()[terms], certified["standard_errors"]).min() >= 10
    assert (np.minimum(fit.trusted_digits()[terms], 14) <= digits + 0.5).all()


def _in_batches(x, y, **options):
    batches = list(zip(np.array_split(x, 9), np.array_split(y, 9), strict=True))
    return pt.fit_batches(lambda: iter(batches), **options)


def _on_dask(x, y, **options):
    return pt.fit(*(da.from_array(column, x.size // 3) for column in (x, y)), **options)


@pytest.mark.parametrize("name", NIST)
@pytest.mark.parametrize("fitter", [_in_batches, _on_dask])
def test_nist_in_parts(fitter, name, shared):
    x, y, terms, certified = nist_problem(shared, name)
    fit = fitter(np.array(x, float), np.array(y, float), terms=terms)
    assert correct_digits(fit.coefficients()[terms], certified["coefficients"]).min() >= 13
    assert correct_digits(fit.standard_errors()[terms], certified["standard_errors"]).min() >= 10


@pytest.mark.parametrize("name", ["Pontius", "NoInt1", "Filip", "Wampler1", "Wampler2", "Wampler3"])
def test_batches_too_many_to_keep_are_read_again_for_their_digits(name, shared):
    x, y, terms, certified = nist_problem(shared, name)
    x, y = (np.tile(np.array(column, float), 1 + 10_000 // len(column)) for column in (x, y))
    fit = _in_batches(x, y, terms=terms)
    assert correct_digits(fit.coefficients()[terms], certified["coefficients"]).min() >= 13


@pytest.mark.parametrize("held", [np.array, list, lambda y: np.ma.masked_equal([*y[:-1], 0], 0)])
def test_integer_y_is_not_rounded_in_silence(held):
    x, y = np.arange(10), [17 * 10**17 + k for k in range(10)]
    with pytest.raises(pt.InputError, match="Subtract the first"):
        pt.fit(x, held(y), 1)
    with pytest.raises(pt.InputError, match="Subtract the first"):
        AdditiveRegressor().fit(x[:, None], np.array(y))
    assert pt.fit(x, held([10**17 * k + 1 for k in range(10)]), 1)(2) == pytest.approx(2e17)


@pytest.mark.parametrize("name", NIST)
def test_nist_exactly_from_the_command_line(name, shared, capsys):
    _, _, terms, certified = nist_problem(shared, name)
    options = ["--terms", ",".join(map(str, terms)), "--exact", "--digits", "15", "--json"]
    assert (
        main(["fit", str(shared / f"data/nist/{name}.csv"), "--x", "x", "--y", "y", *options]) == 0
    )
    report = json.loads(capsys.readouterr().out)
    for key in ("coefficients", "standard_errors"):
        expected = list(map(Decimal, certified[key]))
        assert [Decimal(report[f"exact_{key}"][k]) for k in terms] == expected
        assert [report[key][k] for k in terms] == pytest.approx(
            list(map(float, expected)), rel=6e-15, abs=0
        )
    for key in ("residual_sd", "r_squared"):
        assert report[key] == pytest.approx(float(certified[key]), rel=6e-15, abs=0)


def test_trusted_digits_are_neither_overstated_nor_timid():
    claimed, actual = digit_claims(range(120))
    assert (claimed - actual).max() <= 0.5
    assert np.median(actual - claimed) <= 1.3


@pytest.mark.parametrize("noise", [0, 0.3])
@pytest.mark.parametrize("options", [{}, {"penalty": pt.Ridge(1e-200)}])
def test_trusted_digits_of_a_large_fit_with_repeated_rows(noise, options, rng):
    x = [Fraction(int(k), 1000) for k in rng.integers(3000, 5000, 150)]
    y = [value**3 / 7 + Fraction(noise * rng.normal()) for value in x]
    truth = rational_fit(x, y, range(7))[0]
    fit = pt.fit(np.tile(np.array(x, float), 400), np.tile(np.array(y, float), 400), 6, **options)
    margins = (correct_digits(fit.coefficients(), truth) - fit.trusted_digits())[truth != 0]
    assert margins.min() >= -0.5
    assert np.median(margins) <= (3.5 if options else 3)


def test_trusted_digits_know_the_type_of_the_input(rng):
    x = rng.uniform(1, 2, 50)
    single, double = (pt.fit(x.astype(t), np.exp(x).astype(t), 3).trusted_digits() for t in "fd")
    assert double - single == pytest.approx(29 * math.log10(2), abs=0.2)
    years = np.arange(2000, 2020)
    assert pt.fit(years, years**2 + 1, 2).trusted_digits().min() > 15


@pytest.mark.parametrize("degree", [14, "select", None])
def test_a_million_samples_of_exp_give_its_series(degree):
    x = np.linspace(-1, 1, 10**6)
    found = pt.fit(x, np.exp(x), degree).coefficients()[:8]
    assert correct_digits(found, [Fraction(1, math.factorial(k)) for k in range(8)]).min() >= 6


def test_a_spare_degree_leaves_no_dust():
    x = 1700000000 + 60 * np.arange(12)
    assert pt.fit(x, 2 * x, degree=5).summary().coefficients == [0, 2, 0, 0, 0, 0]


@pytest.mark.parametrize("kind", [str, Decimal, Fraction])
def test_exact_takes_numbers_as_given(kind):
    x, y = (
        list(map(kind, ["0.1", "0.2", "0.3", "0.7"])),
        list(map(kind, ["1.01", "1.04", "1.09", "1.49"])),
    )
    fit = pt.fit(x, y, degree=2, exact=True)
    assert fit.coefficients().tolist() == [1, 0, 1]
    assert fit.standard_errors().tolist() == [0, 0, 0]
    assert fit(0.5) == pytest.approx(1.25, rel=1e-15)


def test_exact_takes_floats_and_mpmath_numbers_as_stored():
    with mpmath.workdps(50):
        third = mpmath.mpf(1) / 3
    assert pt.fit([0, 1], [0, 0.1], 1, exact=True).coefficients()[1] == Fraction(0.1)
    slope = pt.fit([0, 1], [0, third], 1, exact=True).coefficients(digits=45)[1]
    assert slope == Decimal("0." + "3" * 45)


def test_exact_with_sigma_weights_and_missing_rows():
    x, y, sigma = [0, 1, 2, 3, 4], [0, 1, 1, 4, None], ["1", "1", "0.5", "2", "1"]
    fit = pt.fit(x, y, 1, sigma=sigma, missing="drop", exact=True)
    assert fit.coefficients().tolist() == [Fraction(-6, 101), Fraction(66, 101)]
    assert fit.coefficients("bernstein").tolist() == [Fraction(-6, 101), Fraction(192, 101)]
    assert fit.covariance()[1, 1] == Fraction(25, 101)
    assert fit.covariance("bernstein")[0, 0] == fit.covariance()[0, 0]
    wide = Context(60)
    assert fit.standard_errors(digits=40)[1] == Context(40).plus(wide.divide(5, wide.sqrt(101)))
    masked = np.ma.masked_equal([0, 1, 1, 4, 9, 7], 9)
    same = pt.fit(range(6), masked, 1, weights=[4, 4, 16, 1, 1, 0], exact=True)
    assert same.coefficients().tolist() == fit.coefficients().tolist()


def test_exact_with_dates():
    hours = np.datetime64("2024-01-01T00") + np.array([0, 7, 50, 100])
    assert pt.fit(hours, [0, 7, 50, 100], 1, exact=True).coefficients().tolist() == [0, 24]


def test_an_exact_fit_is_saved_whole(tmp_path, rng):
    fit = pt.fit(
        rng.random(99), rng.random(99), terms=[0, 3, 16], weights=rng.random(99), exact=True
    )
    fit.save(tmp_path / "model.json")
    for copy in (pt.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(fit))):
        assert (copy.coefficients() == fit.coefficients()).all()
        assert (copy.covariance() == fit.covariance()).all()
        assert copy.summary() == fit.summary()


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1, 2, 3], {}, "plain least squares"),
        ([1, 2, 3], {"degree": 1, "shape": "increasing"}, "plain least squares"),
        (["1", "2", "x"], {"degree": 1}, "row 2 is 'x'"),
        (["1", "2", "nan"], {"degree": 1}, "row 2"),
        (["1", "2", "1e-999999999"], {"degree": 1}, "digits"),
        (np.random.default_rng(0).random(300), {"degree": 200}, "past the limit"),
    ],
)
def test_exact_refusals(x, options, message):
    with pytest.raises(pt.InputError, match=message):
        pt.fit(x, range(len(x)), exact=True, **options)
