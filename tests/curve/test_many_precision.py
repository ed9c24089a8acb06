"""`fit_many` keeps the digits of `pt.fit`, in every layout of its input."""

from fractions import Fraction

import flint
import numpy as np
import pytest
from oracles import correct_digits, nist_problem, rational_fit

import polytame as pt
from polytame.kernels.deferred import IS_JIT_DISABLED

pytestmark = [
    pytest.mark.filterwarnings("ignore:float64 coefficients"),
    pytest.mark.skipif(IS_JIT_DISABLED, reason="without the kernel, each curve is a `pt.fit`"),
]

NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", *(f"Wampler{k}" for k in range(1, 6))]
LAYOUTS = ["one", "many", "table of x", "weights", "gaps"]


def among_others(layout, x, y, weights=None):
    """Arguments of `fit_many` whose last curve has just these rows, or rows that fit alike."""
    rng = np.random.default_rng(0)
    count = {"one": 1, "many": 3000}.get(layout, 45)
    table = np.column_stack([rng.normal(size=(len(y), count - 1)), y])
    if layout == "table of x":
        x = np.column_stack([rng.normal(size=(len(y), count - 1)), x])
    elif layout == "weights":
        own = np.full(len(y), 0.3) if weights is None else weights
        weights = np.column_stack([rng.uniform(1, 2, (len(y), count - 1)), own])
    elif layout == "gaps":
        x = np.append([x.min() - np.ptp(x) / 9, np.nan, x.mean()], x)
        table = np.vstack([rng.normal(size=(3, count)), table])
        table[:3, -1] = np.nan
        weights = None if weights is None else np.append([1, 1, 1], weights)
    return {"x": x, "Y": table, "weights": weights, "missing": "drop"}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", NIST)
def test_nist(name, layout, shared):
    x, y, terms, certified = nist_problem(shared, name)
    given = among_others(layout, np.array(x, float), np.array(y, float))
    if terms[0]:
        given["Y"] = given["Y"][:, -45:]
    fits = pt.fit_many(**given, **({"terms": terms} if terms[0] else {"degree": terms[-1]}))
    fit, expected = fits[-1], certified["coefficients"]
    assert terms[0] or len(fits) - 1 not in fits.apart
    digits = correct_digits(fit.coefficients()[terms], expected)
    assert digits.min() >= 13
    assert (np.minimum(fit.trusted_digits()[terms], 14) <= digits + 0.5).all()
    assert correct_digits(fits.coefficients()[terms, -1], expected).min() >= 13
    for errors in (fits.standard_errors()[:, -1], fit.standard_errors()):
        assert correct_digits(errors[terms], certified["standard_errors"]).min() >= 13
    report, root_weight = fit.summary(), 0.3**0.5 if layout == "weights" else 1
    assert correct_digits([report.residual_sd / root_weight], [certified["residual_sd"]]) >= 13
    assert report.r_squared == pytest.approx(float(certified["r_squared"]), abs=2e-15)
    values = rational_fit(list(map(Fraction, x)), list(map(Fraction, y)), terms)[1]
    for predicted in (fits(np.array(x, float))[:, -1], fit(np.array(x, float))):
        assert np.abs(predicted - values).max() <= 1e-14 * np.abs(values).max()


def hard_problem(seed):
    """Uneven x far from zero, whose powers nearly cancel, with little noise or much."""
    rng = np.random.default_rng(seed)
    degree = int(rng.integers(1, 11))
    rows, start = degree + int(rng.choice([6, 40, 300])), rng.choice([-0.5, 0, 1, 30])
    x = (start + rng.random(rows) ** rng.choice([1, 2])) * 10.0 ** rng.integers(-3, 4)
    powers = rng.normal(size=degree + 1) * 10.0 ** rng.integers(-4, 5, degree + 1)
    y = np.polyval(powers, x / np.abs(x).max())
    y += rng.choice([1e-13, 1e-6, 100]) * np.abs(y).max() * rng.normal(size=rows)
    return x, y, degree, 10 ** rng.uniform(-1, 1, rows) if seed % 2 else None


def rational_errors(x, y, degree, weights):
    """The residual SD and the standard errors."""
    weights = np.ones(len(x)) if weights is None else weights
    x, y, weights = ([flint.fmpq(*v.as_integer_ratio()) for v in a] for a in (x, y, weights))
    rows = [[a**k for k in range(degree + 1)] + [b] for a, b in zip(x, y, strict=True)]
    weighted = [[w * entry for entry in row] for w, row in zip(weights, rows, strict=True)]
    # With y as a last column, the inverse holds 1/RSS and, by Schur's complement, the covariance.
    inverse, last = (flint.fmpq_mat(weighted).transpose() * flint.fmpq_mat(rows)).inv(), degree + 1
    residual_sum = 1 / inverse[last, last]
    shares = [inverse[k, k] - inverse[k, last] ** 2 * residual_sum for k in range(last)]
    return np.sqrt([float(share * residual_sum / (len(x) - last)) for share in [1, *shares]])


@pytest.mark.parametrize("layout", ["one", "table of x", "weights", "gaps"])
def test_hard_problems_agree_with_rational_arithmetic(layout):
    vectorised = 0
    for seed in range(40):
        x, y, degree, weights = hard_problem(seed)
        if layout == "weights" and weights is None:
            weights = np.ones(len(x))
        fits = pt.fit_many(degree=degree, **among_others(layout, x, y, weights))
        vectorised += len(fits) - 1 not in fits.apart
        truth = rational_fit(x, y, range(degree + 1), weights)[0]
        assert correct_digits(fits.coefficients()[:, -1], truth).min() >= 14
        assert correct_digits(fits[-1].coefficients(), truth).min() >= 14
        errors = rational_errors(x, y, degree, weights)
        assert correct_digits([fits[-1].summary().residual_sd], errors[:1]) >= 14
        assert correct_digits(fits.standard_errors()[:, -1], errors[1:]).min() >= 12
    assert vectorised >= 30


def test_many_repeated_rows_lose_no_digits(rng):
    x, y = 3 + rng.random(8), rng.normal(size=8)
    fits = pt.fit_many(np.repeat(x, 2400), np.repeat(y, 2400)[:, None], 3)
    assert not fits.apart
    assert correct_digits(fits.coefficients()[:, 0], rational_fit(x, y, range(4))[0]).min() >= 15
    errors = rational_errors(x, y, 3, None)[1:] * np.sqrt(4 / (19_200 - 4))
    assert correct_digits(fits.standard_errors()[:, 0], errors).min() >= 12.5


@pytest.mark.parametrize("power", [1, 2, 3])
def test_exact_data_leave_no_dust(power):
    x = 1000.0 + np.arange(30) ** power
    table = np.column_stack([2 * x, x**2 - 7, np.full(30, 0.1), 0 * x])
    expected = np.zeros((9, 4))
    expected[1, 0], expected[0, 1], expected[2, 1], expected[0, 2] = 2, -7, 1, 0.1
    fits = pt.fit_many(x, table, 8)
    assert not fits.apart
    assert (fits.coefficients() == expected).all()
    for basis in (None, "chebyshev"):
        assert ([fit.coefficients(basis) for fit in fits] == fits.coefficients(basis).T).all()


@pytest.mark.parametrize("round_ends", [False, True])
def test_trusted_digits_are_neither_overstated_nor_timid(round_ends):
    margins = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        degree, start = int(rng.integers(1, 7)), int(rng.choice([0, 1, 30, 2000]))
        x = [start + Fraction(f"{share:.9f}") for share in rng.random(33)]
        if round_ends:
            x[:2] = Fraction(start), Fraction(start + 1)
        powers, noise = rng.integers(1, 9, degree + 1).tolist(), rng.choice([0, 1e-6, 1])
        y = [
            sum(c * (v - start) ** k for k, c in enumerate(powers)) + Fraction(noise * rng.normal())
            for v in x
        ]
        fit = pt.fit_many(np.array(x, float), np.array(y, float)[:, None], degree)[0]
        digits = correct_digits(fit.coefficients(), rational_fit(x, y, range(degree + 1))[0])
        margins += (np.maximum(digits, 0) - fit.trusted_digits()).tolist()
    assert min(margins) >= -0.5
    assert np.median(margins) <= 1.3


def test_a_curve_does_not_depend_on_the_gaps_of_others(rng):
    x, table = rng.random(70), rng.normal(size=(70, 200))
    whole = pt.fit_many(x, table, 5)
    table[[x.argmin(), 9], [70, 130]] = np.nan
    fits, others = pt.fit_many(x, table, 5, missing="drop"), np.isfinite(table).all(axis=0)
    assert (fits.coefficients() == whole.coefficients())[:, others].all()
    assert (fits.standard_errors() == whole.standard_errors())[:, others].all()
    for index in (70, 130):
        alone = pt.fit(x, table[:, index], 5, missing="drop")
        assert correct_digits(fits.coefficients()[:, index], alone.coefficients()).min() >= 15
        assert correct_digits(fits.standard_errors()[:, index], alone.standard_errors()).min() >= 13


def test_a_constant_has_no_r_squared(rng):
    table = np.tile(rng.normal(size=40), (25, 1))
    table[0, 0] = np.nextafter(table[0, 0], 0)
    fits = pt.fit_many(rng.random(25), table, 5)
    assert [fit.summary().r_squared is None for fit in fits] == [False] + [True] * 39


def test_a_large_constant_does_not_blur_r_squared(rng):
    x = rng.random(50)
    y = 1e12 + x + rng.normal(size=50)
    expected = pt.fit(x, y, 2, exact=True).summary().r_squared
    assert pt.fit_many(x, y[:, None], 2)[0].summary().r_squared == pytest.approx(expected, 1e-12)
