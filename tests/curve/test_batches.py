import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt

OPTIONS = [
    {"degree": 7},
    {"degree": "select"},
    {"terms": [1, 3]},
    {"degree": 15, "penalty": pt.Roughness()},
    {"degree": 9, "shape": "increasing", "bounds": (None, 0.9)},
    {},
    {"shape": "increasing"},
    {"degree": 4, "log_x": True},
]


def split(*columns, parts=7):
    return list(zip(*(np.array_split(column, parts) for column in columns), strict=True))


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize(
    ("rows", "order"), [(300, "random"), (30_000, "random"), (30_000, "sorted")]
)
@pytest.mark.parametrize("third", [None, "weights", "sigma"])
def test_batches_equal_one_array(options, rows, order, third, rng):
    x = rng.uniform(1, 9, rows)
    x = np.sort(x) if order == "sorted" else x
    y, extra = np.tanh(x - 5) + 0.1 * rng.normal(size=rows), 0.05 + 0.1 * x**2 / 81
    y[::11] = np.nan
    batches = split(x, y, *([extra] if third else []))
    given = {"missing": "drop"} | options
    for source, domain in [(batches, None), (iter(batches), (0.99, 9.01))]:
        fit = pt.fit_batches(source, third=third or "weights", domain=domain, **given)
        whole = pt.fit(x, y, domain=domain, **given, **({third: extra} if third else {}))
        assert (fit.rows_used, fit.domain) == (whole.rows_used, whole.domain)
        assert_allclose(fit(x), whole(x), atol=1e-11 if fit.model.is_plain else 1e-6)
        assert_allclose(fit.band(x[:9]), whole.band(x[:9]), atol=1e-5)
        assert fit.certify()


def test_sizes_may_grow_from_batch_to_batch(rng):
    x = rng.random(700)
    y = np.repeat([0, 1e-200, 1e-5, 1, 1e50, 1e100, 1e200], 100) * rng.random(700)
    weights = np.repeat([1, 3, 100, 1e4, 1, 1e5, 1e5], 100)
    fit = pt.fit_batches(iter(split(x, y, weights)), 3, domain=(0, 1))
    assert_allclose(fit(x), pt.fit(x, y, 3, weights=weights)(x), rtol=1e-11)


def test_noiseless_and_skewed_batches_keep_their_accuracy(rng):
    x = rng.lognormal(0, 2, 50_000)
    batches = split(x, 1 + x**2)
    assert_allclose(pt.fit_batches(batches, 12)(x), 1 + x**2, atol=1e-14 * x.max() ** 2)
    with pytest.raises(pt.InputError, match="One pass cannot determine"):
        pt.fit_batches(iter(batches), 40, domain=(0, 1e6))


def test_dates_empty_batches_and_one_sigma():
    days = np.datetime64("2024-01-01") + np.arange(10)
    batches = [([], []), *split(days[::-1], (np.arange(10.0)[::-1] - 4) ** 2, parts=3)]
    for domain in (None, ("2024-01-01", "2024-01-10")):
        fit = pt.fit_batches(batches, 2, sigma=0.5, domain=domain)
        assert_allclose(fit.coefficients(), [16, -8, 1])
        assert_allclose(
            fit.standard_errors(), pt.fit(days, np.zeros(10), 2, sigma=0.5).standard_errors()
        )


@pytest.mark.parametrize("options", [{"degree": 5}, {}])
def test_readings_and_memory(options):
    readings = []

    def batches():
        rng = np.random.default_rng(0)
        readings.append(None)
        return (tuple(rng.random((2, 20_000))) for _ in range(5))

    pt.fit_batches(batches, **options)
    pt.fit_batches(batches, domain=(0, 1), **options)
    assert len(readings) == 3
    rng = np.random.default_rng(0)
    tracemalloc.start()
    pt.fit_batches((tuple(rng.random((2, 20_000))) for _ in range(300)), domain=(0, 1), **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # the rows are 96 MB


def test_refusals():
    good = [([0, 1], [1, 3]), ([2, 3], [5, 7])]
    spent = iter(good)
    for batches, options, message in [
        (iter(good), {}, "only once"),
        (lambda: spent, {}, "changed between readings"),
        (good, {"domain": (0, 2)}, "outside the domain"),
        ([*good, ([4], [np.nan])], {}, r"batch 2 .* row 0"),
        ([*good, ([4], [9], [1])], {}, "all or none"),
        ([1, 2], {}, "pair"),
        (7, {}, "iterable"),
        ([], {}, "no rows"),
        (good, {"exact": True}, "fit_batches has no option 'exact'"),
        (good, {"weights": [1, 2]}, "in the batches"),
        (good, {"sigma": 0}, "positive, not 0"),
        (good, {"loss": "minimax"}, "in memory"),
        (iter(good), {"loss": "huber", "domain": (0, 3)}, "many times"),
    ]:
        with pytest.raises(pt.InputError, match=message):
            pt.fit_batches(batches, 1, **options)


def test_long_integers(rng):
    x, y = 17 * 10**17 + 10**10 * np.arange(70), rng.choice([0, 2**63 - 1], 70)
    domain = (x[0], x[-1])
    fit = pt.fit_batches(iter(split(x, y)), 2, domain=domain)
    assert_allclose(fit(x), pt.fit(x, y, 2)(x))


@pytest.mark.parametrize("reach", [1.0, 0.01])
@pytest.mark.parametrize("late", [1e-4, 1e-9])
def test_later_batches_may_be_far_more_precise(late, reach, rng):
    x, noise = rng.random(7000), np.repeat([0.1, late], [2000, 5000])
    x[2000:] *= reach
    y = 1 + x**3 + noise * rng.normal(size=x.size)
    fit = pt.fit_batches(iter(split(x, y, noise**-2)), 3, domain=(0, 1))
    whole = pt.fit(x, y, 3, weights=noise**-2)
    assert_allclose(fit(x), whole(x), atol=1e-8)
    assert_allclose(fit.standard_errors(), whole.standard_errors(), rtol=1e-6)


@pytest.mark.parametrize("has_domain", [False, True])
def test_long_integers_are_not_rounded_to_suit_a_batch_of_floats(has_domain):
    start, k = 17 * 10**17, np.arange(1, 1024)
    ends = np.array([0, 1024])
    batches = [(start + ends.astype(float), ends), (start + k, k)]
    with pytest.raises(pt.InputError, match="integers in every batch"):
        pt.fit_batches(batches, 1, domain=start + ends if has_domain else None)
    batches[0] = start + ends, ends
    fit = pt.fit_batches(batches, 1, domain=start + ends if has_domain else None)
    assert_allclose(fit(start + k), k)
