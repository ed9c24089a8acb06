import tracemalloc

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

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
    if third and rows > 10_000 and options.keys() & {"degree", "terms"}:
        given["noise"] = "even"  # the weights are wrong, and each fit would refit its own sample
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
    assert len(readings) == (3 if options else 2)  # the automatic fit keeps them in a file
    rng = np.random.default_rng(0)
    tracemalloc.start()
    pt.fit_batches((tuple(rng.random((2, 20_000))) for _ in range(300)), domain=(0, 1), **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # the rows are 96 MB


def noisy_rows(rows, kind):
    """The rows, their third column if any, further options, and the positions of the slips."""
    rng = np.random.default_rng(rows)
    x, errors = np.sort(rng.uniform(1, 9, rows)), rng.normal(size=rows)
    if kind == "correlated":
        errors = lfilter([0.6], [1, -0.8], errors)
    order = rng.permutation(rows)
    x, y = x[order], (np.sin(x) + 0.03 * x * errors)[order]
    slips, third, options = [1, rows // 3 + 1, rows - 2], {}, {"domain": (0.5, 9.5)}
    y[slips] += 30
    others = np.isin(np.arange(rows), slips, invert=True)
    if kind == "gaps":
        y[others & (rng.random(rows) < 0.1)] = np.nan
        y = np.ma.masked_array(y, others & (rng.random(rows) < 0.1))
        y[rows // 2 : -rows // 4] = np.ma.masked
        options["missing"] = "drop"
    elif kind == "weights":
        third = {"weights": np.where(others, rng.integers(0, 5, rows), 3)}
    elif kind == "sigma":
        third = {"sigma": rng.uniform(0.1, 0.2, rows)}
    elif kind == "dates":
        x = np.datetime64("2020-01-01") + (x * 1e7).astype("m8[s]")
        options["domain"] = ("2020-01-01", "2023-01-01")
    elif kind == "degree":
        options |= {"degree": 9, "noise": "learned"}
    return x, y, third, options, slips


@pytest.mark.parametrize("rows", [200, 9000, 200_000])
@pytest.mark.parametrize(
    "kind", ["uneven", "correlated", "gaps", "weights", "sigma", "dates", "degree"]
)
def test_parts_give_the_noise_of_one_array(rows, kind):
    x, y, third, options, slips = noisy_rows(rows, kind)
    columns, name = (x, y, *third.values()), next(iter(third), "weights")
    free = options | {"domain": None}
    for given, fits in [
        (free, [split(*columns), lambda: split(*columns, parts=1), iter(split(*columns))]),
        (options, [split(*columns), iter(split(*columns, parts=200))]),
    ]:
        whole = pt.fit(x, y, **third, **given)
        assert set(slips) <= set(whole.noise.outliers) and "uneven" in whole.noise.description
        fits = [pt.fit_batches(batches, third=name, **given) for batches in fits]
        for fit in (*fits, pt.fit(da.from_array(x, rows // 8), y, **third, **given)):
            assert_array_equal(fit.noise.outliers, whole.noise.outliers)
            assert fit.noise.correlation == pytest.approx(whole.noise.correlation)
            assert_allclose(fit.noise.sd(x[:200]), whole.noise.sd(x[:200]), rtol=1e-6)
            assert_allclose(fit.band(x[:200]), whole.band(x[:200]), atol=1e-7)


def test_a_stream_may_reuse_its_arrays_and_change_their_type(rng):
    x, y = np.arange(60.0), np.round(100 * rng.normal(size=60))

    def batches():
        buffer = np.empty((2, 10))
        for start in range(0, 60, 10):
            buffer[:] = x[start : start + 10], y[start : start + 10] + x[start : start + 10] ** 2
            yield tuple(buffer.astype(int) if start == 30 else buffer)

    assert_allclose(pt.fit_batches(batches())(x), pt.fit(x, y + x**2)(x))


def test_learning_the_noise_takes_no_more_memory_for_more_rows():
    def peak(count):
        rng = np.random.default_rng(0)
        columns = (rng.random(20_000) for _ in range(count))
        batches = ((x, x + x * rng.normal(size=x.size) + 99 * (x == x[0])) for x in columns)
        tracemalloc.start()
        fit = pt.fit_batches(batches)
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert "uneven" in fit.noise.description
        return found

    peak(15)  # so that kernels are loaded
    assert peak(150) < 1.2 * peak(15)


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
