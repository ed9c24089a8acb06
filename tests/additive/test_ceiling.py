from itertools import product

import numpy as np
import pytest
from exported import python_function
from numpy.testing import assert_allclose

import polytame as pt
from polytame.models.additive.fitting import fit_additive

APART = np.array([[2.0, -2.0], [1.0, -1.5], [0.0, 0.0]])


def collinear_counts(rng, rows=400):
    """Two columns that go together, and overdispersed counts that follow their difference."""
    X = rng.normal(size=(rows, 1)) + rng.normal(0, 0.2, (rows, 2))
    return X, rng.poisson(np.exp(1 + 3 * (X[:, 0] - X[:, 1])) * rng.gamma(1, 1, rows))


@pytest.mark.parametrize("family", ["poisson", "tweedie"])
def test_values_that_never_met_are_not_predicted_far_above_all_rows(rng, family):
    X, y = collinear_counts(rng)
    model = fit_additive(X, y, family=family)
    product_of_effects = np.exp(model.function.sums(list(APART.T), [slice(None)])[0, 0, 0])
    assert product_of_effects > 100 * y.max()
    assert y.max() <= model.predict(APART)[0] * (1 + 1e-12) < 4 * y.max()
    assert model.predict(APART)[0] == pytest.approx(model.summary().ceiling)
    assert model.predict(X).max() < model.summary().ceiling
    assert model.prediction_interval(APART)[1][0] > 20 * y.max()


def test_everything_follows_the_ceiling(rng, tmp_path):
    model = fit_additive(*collinear_counts(rng), family="poisson", shape={0: "increasing"})
    means = model.predict(APART)
    assert means[0] == means[1] > means[2] and model.certify()
    assert_allclose(np.exp(model.contributions(APART).sum(axis=1) + model.intercept), means)
    assert_allclose([python_function(model)(*row) for row in APART], means)
    model.save(tmp_path / "model.json")
    assert (pt.load(tmp_path / "model.json").predict(APART) == means).all()


def test_the_missing_corner_of_a_well_measured_table_is_the_product(rng):
    cells = np.array(list(product([0.0, 1.0], repeat=3)))
    X = cells[:-1].repeat(10, axis=0)
    model = fit_additive(X, rng.poisson(2 * 5.0 ** X.sum(axis=1)), family="poisson")
    assert model.predict(cells[-1:]) == pytest.approx(250, rel=0.25)


@pytest.mark.parametrize("options", [{"degree": 1}, {"shape": {0: "convex"}}])
def test_an_effect_that_follows_its_tangent_has_no_ceiling(rng, options):
    model = fit_additive(*collinear_counts(rng), family="poisson", **options)
    assert model.summary().ceiling is None


def test_the_ceiling_is_a_rate_in_the_units_of_the_exposure(rng):
    X, y = collinear_counts(rng)
    years = np.where(np.arange(y.size) == y.argmin(), 1e-3, 1.0)
    y[y.argmin()] = 1
    yearly, monthly = (
        fit_additive(X, y, family="poisson", exposure=each).summary().ceiling
        for each in (years, 12 * years)
    )
    assert yearly < 4 * y.max() and yearly == pytest.approx(12 * monthly, rel=1e-3)
