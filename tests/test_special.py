import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special as oracle

from polytame import special


@pytest.mark.parametrize("freedom", [0.5, 1, 2, 3.7, 30, 1e3, 1e6, 1e12, np.inf])
def test_students_t(freedom):
    t = np.array([0, 1e-3, 0.3, 1, 2.5, 9, 25])
    assert_allclose(special.student_tail(t, freedom), oracle.stdtr(freedom, -t), rtol=1e-12)
    chances = np.array([1e-18, 1e-6, 0.025, 0.3, 0.499, 0.5, 0.8, 0.9999])
    found = special.student_quantile(chances, freedom)
    assert_allclose(oracle.stdtr(freedom, found), chances, rtol=1e-12)


def test_quantiles_with_closed_forms():
    p = np.array([1e-12, 0.025, 0.4])
    assert_allclose(special.student_quantile(p, 1), -1 / np.tan(np.pi * p), rtol=3e-14)
    assert_allclose(special.student_quantile(p, 2), (2 * p - 1) / (2 * p * (1 - p)) ** 0.5, 3e-14)
    assert_allclose(special.normal_quantile(p), oracle.ndtri(p), rtol=1e-14)


@pytest.mark.parametrize("freedom", [0.5, 1, 2, 7.3, 100, 1e5])
def test_chi_squared(freedom):
    for value in freedom * np.array([0, 1e-9, 0.01, 0.5, 0.99, 1, 1.01, 2, 10, 1e300]):
        expected = oracle.chdtrc(freedom, value)
        assert special.chi_squared_tail(value, freedom) == pytest.approx(expected, 1e-8, 1e-300)


def test_the_gamma_function_and_its_derivatives():
    x = np.geomspace(1e-3, 1e9, 50)
    assert_allclose(special.log_gamma(x), oracle.gammaln(x), rtol=1e-13)
    assert_allclose(special.digamma(x), oracle.digamma(x), rtol=1e-13)
    assert_allclose(special.trigamma(x), oracle.polygamma(1, x), rtol=1e-13)
