import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt

U = np.linspace(0, 1, 50)
NOISE = np.random.default_rng(0).normal(size=50)


@pytest.mark.parametrize("anchors", [[0], [49], [0, 25, 49]])
@pytest.mark.parametrize("ratio", [1e-3, 1e-12])
@pytest.mark.parametrize("known", [True, False])
@pytest.mark.parametrize(
    ("truth", "shape"), [(np.sin(5 * U), None), (np.tanh(3 * U), "increasing")]
)
def test_anchors_are_met_and_spare_the_other_rows(anchors, ratio, known, truth, shape):
    y, sigma = truth + 0.05 * NOISE, np.full(50, 0.05)
    y[anchors], sigma[anchors] = truth[anchors], 0.05 * ratio
    fit = pt.fit(U, y, shape=shape, **({"sigma": sigma} if known else {"weights": sigma**-2}))
    assert_allclose(fit(U), truth, atol=0.1)
    assert_allclose(fit(U[anchors]), truth[anchors], atol=0.05 * ratio + 1e-8)


def test_an_anchored_line_keeps_its_slope():
    x = np.arange(8.0)
    assert_allclose(pt.fit(x, 1 + 2 * x, sigma=[1e-12] + [1] * 7)(x), 1 + 2 * x)


@pytest.mark.parametrize(("rate", "shape"), [(14, None), (25, None), (14, "increasing")])
def test_relative_weights_give_relative_accuracy_over_decades(rate, shape):
    y = np.exp(rate * U) * (1 + 0.02 * NOISE)
    assert_allclose(pt.fit(U, y, weights=y**-2, shape=shape)(U), np.exp(rate * U), rtol=0.07)


def test_equal_weights_change_nothing():
    y = np.sin(5 * U) + 0.05 * NOISE
    assert_allclose(pt.fit(U, y, weights=np.full(50, 7.0))(U), pt.fit(U, y)(U), atol=1e-10)


def test_most_rows_may_be_all_but_weightless():
    x = np.linspace(0, 1, 200)
    y = np.sin(5 * x) + 0.01 * np.random.default_rng(0).normal(size=200)
    fit = pt.fit(x, y, weights=np.where(np.arange(200) % 5, 1e-12, 1))
    assert_allclose(fit(x), np.sin(5 * x), atol=0.1)
