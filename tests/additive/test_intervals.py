import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import polytame as pt
from polytame.models.additive.fitting import fit_additive
from polytame.models.additive.intervals.laws import AmountLaw, CountLaw
from polytame.noise.families import family_of_classes

# Each takes a generator, a mean rate and an exposure.
NOISES = {
    "growing": ("gaussian", lambda rng, m, e: rng.normal(m, 0.1 * m**1.5)),
    "skewed": ("gaussian", lambda rng, m, e: m * rng.lognormal(0, 0.5, m.size)),
    "overdispersed": ("poisson", lambda rng, m, e: rng.poisson(e * rng.gamma(2, 20 * m))),
    "rates": ("poisson", lambda rng, m, e: rng.poisson(20 * e * m) / 100),
    "amounts": ("gamma", lambda rng, m, e: rng.gamma(2 * e, m)),
    "claims": ("tweedie", lambda rng, m, e: rng.gamma(2 * rng.poisson(e * m**0.5), m**0.5)),
}


def rows(rng, noise, count):
    family, draw = NOISES[noise]
    X, exposure = rng.uniform(-1, 1, (count, 2)), rng.uniform(0.1, 2, count)
    y = draw(rng, np.exp(1.5 * X[:, 0] + np.sin(2 * X[:, 1])), exposure)
    return X, y, None if family == "gaussian" else exposure


@pytest.mark.parametrize("noise", NOISES)
def test_each_fifth_is_covered(rng, noise, tmp_path):
    (X, y, exposure), family = rows(rng, noise, 3000), NOISES[noise][0]
    model = fit_additive(X, y, family=family, exposure=exposure)
    X, y, exposure = rows(rng, noise, 6000)
    lower, upper = model.prediction_interval(X, 0.9, exposure)
    covered = (lower <= y) & (y <= upper)
    for key in (model.predict(X, exposure), X[:, 1] if exposure is None else exposure):
        assert_allclose(covered[np.argsort(key)].reshape(5, -1).mean(axis=1), 0.9, atol=0.05)
    wider = model.prediction_interval(X, 0.93, exposure)
    assert (wider[0] <= lower).all() and (upper <= wider[1]).all()
    assert family == "gaussian" or lower.min() >= 0
    assert (np.r_[lower, upper] % 1 == 0).all() == (noise == "overdispersed")
    model.save(tmp_path / "model.json")
    again = pt.load(tmp_path / "model.json").prediction_interval(X, 0.9, exposure)
    assert np.array_equal(again, (lower, upper))


@pytest.mark.parametrize("options", [{}, {"degree": 1, "penalty": None}])
def test_the_size_follows_a_column_that_leaves_the_mean_alone(rng, options):
    X = {"x": rng.uniform(size=2000), "gauge": rng.choice(["fine", "rough"], 2000)}
    y = rng.normal(X["x"], np.where(X["gauge"] == "fine", 0.1, 1.0))
    new = {"x": [0.5, 0.5], "gauge": ["fine", "rough"]}
    lower, upper = fit_additive(X, y, **options).prediction_interval(new)
    assert_allclose((upper - lower) / 2, [0.196, 1.96], rtol=0.15)


def test_limits_keep_to_a_cap(rng):
    x = rng.uniform(0, 10, (1500, 1))
    model = fit_additive(x, np.minimum(rng.normal(x[:, 0]), 8.0))
    lower, upper = model.prediction_interval([[7.5], [8.0]], 0.8)
    assert (upper == 8).all()
    assert_allclose(lower, stats.norm.ppf(0.2, [7.5, 8.0]), atol=0.25)  # it takes all the risk


@pytest.mark.parametrize("noise", ["growing", "overdispersed"])
def test_neither_order_nor_repeats_for_weights_matter(rng, noise):
    (X, y, _), counts = rows(rng, noise, 6000), rng.integers(1, 4, 6000)
    X = X.round(3)  # so that the sketches of the columns are exact
    options = {"family": NOISES[noise][0], "degree": 2}
    order = rng.permutation(np.arange(6000).repeat(counts))
    models = (
        fit_additive(X, y, weights=counts, **options),
        fit_additive(X[order], y[order], **options),
    )
    assert_allclose(*(model.prediction_interval(X[:200]) for model in models), atol=1e-6)


def test_the_laws_agree_with_scipy():
    mean, scores = np.geomspace(0.01, 1e6, 40), np.linspace(-3, 3, 40)[::-1]
    chances, variance = stats.norm.cdf(scores), mean + mean**2 / 2
    counts = stats.nbinom.ppf(chances, 2, mean / variance)
    assert np.array_equal(CountLaw(mean, variance).quantile(scores), counts)
    gamma = AmountLaw(mean, mean**2 / 3, 2.0, is_whole=False)
    assert_allclose(gamma.quantile(scores), stats.gamma.ppf(chances, 3, scale=mean / 3))
    assert_allclose(gamma.scores(gamma.quantile(scores))[1], scores)


@pytest.mark.parametrize("counts", [[300, 700], [200, 300, 500]])
def test_limits_of_probabilities_are_those_of_a_proportion(counts):
    y = np.tile(np.arange(len(counts)).repeat(counts), 2)
    x, family = np.repeat([[0.0], [1.0]], 1000, axis=0), family_of_classes(len(counts))
    limits = fit_additive(x, y, family=family, degree=1, penalty=None).prediction_interval(x[:1])
    exact = [stats.binomtest(count, 1000).proportion_ci(method="wilson") for count in counts]
    assert_allclose(np.squeeze(limits).T, exact, atol=1e-3)
