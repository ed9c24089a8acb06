import tracemalloc

import dask.array as da
import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import polytame as pt


def spoiled(rng, count):
    x = rng.uniform(0, 3, count)
    y = np.tanh(2 * x - 3) + 0.05 * rng.normal(size=count)
    y[::40] += 30
    return x, y


def test_many_rows_equal_statsmodels(rng):
    x, y = spoiled(rng, 300_000)
    peer = sm.RLM(y, np.vander(x, 4, increasing=True)).fit(tol=1e-12, conv="coefs")
    fit = pt.fit(x, y, 3, loss="huber")
    assert_allclose(fit.coefficients(), peer.params, atol=1e-8)
    assert_allclose(fit.standard_errors(), peer.bse, rtol=1e-5)


@pytest.mark.parametrize(
    "options", [{"degree": 5}, {"degree": 7, "shape": "increasing"}, {}, {"degree": 3, "sigma": 1}]
)
@pytest.mark.parametrize("count", [400, 24_000])
def test_batches_and_partitions_give_the_fit_in_memory(count, options, rng):
    (x, y), options = spoiled(rng, count), options | {"loss": "huber", "domain": (0, 3)}
    batches = list(zip(np.split(x, 4), np.split(y, 4), strict=True))
    whole = pt.fit(x, y, **options)
    streamed = pt.fit_batches(lambda: iter(batches), **options)
    parted = pt.fit(da.from_array(x, count // 2), da.from_array(y, count // 2), **options)
    tolerance = 1e-8 if "degree" in options else 2e-4
    for fit in streamed, parted:
        assert_allclose(fit.band(x[:50]), whole.band(x[:50]), atol=tolerance)


def test_it_runs_on_workers_in_other_processes(cluster, rng):
    (x, y), weights = spoiled(rng, 2000), rng.uniform(1, 2, 2000)
    options = {"degree": 2, "weights": weights, "loss": "huber"}
    fit = pt.fit(da.from_array(x, 1000), da.from_array(y, 1000), **options)
    assert_allclose(fit(x), pt.fit(x, y, **options)(x), atol=1e-8)


def test_memory_does_not_grow_with_the_rows(rng):
    peaks = []
    for count in (2**19, 2**22):
        x, y = spoiled(rng, count)
        with pt.threads(1):
            pt.fit(x[:99], y[:99], 1, loss="huber")
            tracemalloc.start()
            pt.fit(x, y, 1, loss="huber")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.5 * peaks[0] < 60e6
