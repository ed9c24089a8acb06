import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.optimize import lsq_linear
from scipy.stats import binom

import polytame as pt
from polytame.studies import representation_gap
from polytame.studies.rising import rising_degree


def rises_exactly(powers, degree):
    """For a polynomial in u on [0, 1]."""
    coefficients = [
        sum(a * Fraction(math.comb(k, j), math.comb(degree, j)) for j, a in enumerate(powers))
        for k in range(degree + 1)
    ]
    return coefficients == sorted(coefficients)


@pytest.mark.parametrize("seed", range(12))
def test_rising_degree_against_rational_arithmetic(seed):
    polynomial = pt.random_polynomial("increasing", 3 + seed % 3, (0, 1), seed=seed)
    powers, needed = list(map(Fraction, polynomial.powers())), rising_degree(polynomial)
    if needed < 500:
        assert rises_exactly(powers, int(needed))
    if needed > polynomial.degree:
        assert not rises_exactly(powers, int(min(needed, 500)) - 1)


@pytest.mark.parametrize(
    ("f", "needed"),
    [
        (lambda x: x**3 + 0.1 * x, 32),
        (lambda x: 1e6 - x**3 - 0.1 * x, 32),
        (lambda x: x**3, math.inf),
        (lambda x: (x + 1) ** 3, 3),
    ],
)
def test_known_cubics(f, needed):
    table = representation_gap(f, degrees=[3, 6], multiples=1).table
    assert set(table["rising_degree"]) == {needed}
    assert table["error"][table["method"] == "exact"].max() < 1e-5


def test_errors_against_bounded_least_squares():
    table = representation_gap(degrees=7, multiples=[1, 2], repeats=3, seed=4).table
    rng, x = np.random.default_rng([4, 7]), np.linspace(-1, 1, 1000)
    for draw in range(3):
        y, expected = pt.random_polynomial("increasing", 7, seed=rng)(x), [0]
        for degree in (7, 14):
            steps = binom.sf(np.arange(degree + 1) - 1, degree, (x[:, None] + 1) / 2)
            best = lsq_linear(steps, y, ([-np.inf] + [0] * degree, np.inf), "bvls", 1e-14)
            expected.append(np.sqrt(np.mean(best.fun**2) / y.var()))
        np.testing.assert_allclose(table["error"][table["draw"] == draw], expected, 1e-5, 1e-7)


def test_a_flat_curve_is_refused():
    with pytest.raises(pt.InputError, match="does not vary"):
        representation_gap(lambda x: 3)
