import numpy as np
import pytest
from numpy.polynomial.chebyshev import chebvander
from numpy.testing import assert_array_equal

from polytame.arrays import frozen
from polytame.kernels.passes import tensor
from polytame.kernels.polynomials.bases import ordered_values
from polytame.polynomial.basis import Basis


@pytest.mark.parametrize("count", [1, 2, 3, 7, 128])
def test_interpolation_agrees_with_numpy(rng, count):
    knots, values = np.sort(rng.normal(size=(2, count)))
    x = np.r_[3 * rng.normal(size=200), knots]
    result = tensor.interpolated(frozen(x), frozen(knots), frozen(values))
    np.testing.assert_allclose(result, np.interp(x, knots, values), atol=1e-14)
    given = frozen([*x, -np.inf, np.inf, np.nan]), frozen(knots), frozen(values)
    assert_array_equal(tensor.interpolated.plain(*given), tensor.interpolated.compiled(*given))


def test_chebyshev_factors_agree_with_numpy():
    t, out = frozen(np.linspace(-1, 1, 41)), np.empty((6, 64))
    tensor.chebyshev_factor(t, Basis("chebyshev", 5, (-1.0, 1.0)).steps, out)
    np.testing.assert_allclose(out[:, :41].T, chebvander(t, 5), atol=1e-13)


def test_both_forms_predict_the_same_bits(rng):
    t, factors = frozen(rng.uniform(-1, 1, 41)), rng.normal(size=(6, 64))
    members, weights = rng.integers(0, 6, (9, 3)), frozen(rng.normal(size=9))
    for loop, given, shape in [
        (tensor.chebyshev_factor, (t, Basis("chebyshev", 5, (-1.0, 1.0)).steps), (6, 64)),
        (tensor.level_factor, (frozen(rng.integers(-1, 5, 41)), weights), (6, 64)),
        (tensor.products, (factors, members, t), (9, 64)),
        (tensor.combine, (factors, members, weights), 64),
        (ordered_values, (frozen(rng.uniform(-1, 1, 20_000)), weights), 20_000),
    ]:
        plain, compiled = np.full(shape, np.nan), np.zeros(shape)
        loop.plain(*given, plain)
        loop.compiled(*given, compiled)
        assert_array_equal(plain, compiled)


def test_the_sparse_product_is_the_dense_one(rng):
    given = np.triu(rng.normal(size=(7, 5)), 2), rng.normal(size=(7, 3))
    product = tensor.sparse_product
    np.testing.assert_allclose(product.compiled(*given), product.plain(*given), atol=1e-14)


def test_sums_by_level_are_products_with_indicators(rng):
    functions, weights, places = (
        rng.normal(size=(4, 30)),
        rng.random(30),
        rng.integers(0, 7, (30, 2)),
    )
    for form in (tensor.add_by_level.plain, tensor.add_by_level.compiled):
        form(functions, frozen(weights), places, out := np.zeros((7, 4)))
        np.testing.assert_allclose(out.T, functions * weights @ np.eye(7)[places].sum(axis=1))
