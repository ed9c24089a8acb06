"""Codes such as −9999 are left out, and signals that only look like them are not."""

import dask.array as da
import numpy as np
import pytest

import polytame as pt
from polytame.rows.extremes import extremes_of, merge_extremes

COUNTS = [60, 400, 30_000]


def rows_of(count, seed=0):
    rng = np.random.default_rng(seed)
    x = np.sort(rng.uniform(size=count))
    return rng, x, np.sin(6 * x) + 0.05 * rng.normal(size=count)


def assert_left_out(x, y, coded, fit=None):
    """The fit is that of the other rows, and lists the coded ones."""
    fit = fit or pt.fit(x, y)
    clean = pt.fit(np.delete(x, coded), np.delete(y, coded), domain=(x.min(), x.max()))
    assert fit.noise.outliers.tolist() == sorted(coded)
    points = np.linspace(x.min(), x.max(), 50)
    np.testing.assert_allclose(fit(points), clean(points), atol=1e-6)
    np.testing.assert_allclose(fit.band(points), clean.band(points), atol=1e-4)


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("code", [-9999, 99, 9.9e37])
@pytest.mark.parametrize("share", [0.0, 0.2])
def test_a_run_of_codes_is_no_peak(count, code, share):
    _, x, y = rows_of(count)
    coded = count // 3 + np.arange(3 + int(share * count))
    y[coded] = code
    assert_left_out(x, y, coded)


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("share", [0.1, 0.4, 0.7])
def test_any_share_of_codes_is_left_out(count, share):
    rng, x, y = rows_of(count)
    coded = np.flatnonzero(rng.random(count) < share)
    y[coded] = -9999
    assert_left_out(x, y, coded)


@pytest.mark.parametrize("rows", [slice(0, 10), slice(100, 140)])
def test_a_run_of_codes_at_an_end_or_amid_level_rows_is_left_out(rows, rng):
    x, y = np.arange(300.0), rng.normal(size=300)
    y[rows] = -9999
    assert_left_out(x, y, np.arange(300)[rows])


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("codes", [[99], [-9999], [97, 98, 99], [-9999, 99], [-999, 999]])
@pytest.mark.parametrize("kind", ["answers", "counts", "yes or no"])
def test_codes_among_discrete_values_are_left_out(count, codes, kind):
    rng, x, _ = rows_of(count)
    x = np.round(x, 1)
    y = {
        "answers": lambda: 1.0 + rng.binomial(4, 0.3 + 0.4 * x),
        "counts": lambda: 1.0 * rng.poisson(0.3 + x),
        "yes or no": lambda: 1.0 * (rng.random(count) < x),
    }[kind]()
    coded = rng.choice(count, max(count // 20, 6), replace=False)
    y[coded] = np.resize(codes, coded.size)
    assert_left_out(x, y, coded)


def test_one_code_among_answers_is_left_out(rng):
    x = rng.uniform(size=200)
    y = 1.0 + rng.binomial(4, 0.3 + 0.4 * x)
    y[17] = 99
    assert_left_out(x, y, [17])


def test_codes_and_slips_keep_their_positions_among_missing_rows():
    _, x, y = rows_of(100)
    y[[3, 20]], y[30:35], y[50], y[70] = np.nan, -9999, 8.0, 1e9
    fit = pt.fit(x, y, missing="drop")
    assert fit.noise.outliers.tolist() == [30, 31, 32, 33, 34, 50, 70]


@pytest.mark.parametrize("count", [400, 30_000])
@pytest.mark.parametrize("source", ["batches", "dask"])
def test_codes_are_found_in_parts_even_if_one_holds_nothing_else(count, source):
    _, x, y = rows_of(count)
    coded = np.arange(count // 10 - 5, count // 5 + 5)
    y[coded] = -9999
    if source == "dask":
        fit = pt.fit(da.from_array(x, count // 10), da.from_array(y, count // 10))
    else:
        fit = pt.fit_batches(zip(np.split(x, 10), np.split(y, 10), strict=True))
    assert_left_out(x, y, coded, fit)


def test_codes_do_not_depend_on_units_or_order():
    rng, x, y = rows_of(200)
    y[50:60] = -99
    order = rng.permutation(200)
    fit = pt.fit(-1e3 * x[order], -7e-5 * (y[order] + 99))
    assert sorted(order[fit.noise.outliers]) == list(range(50, 60))


def test_the_band_of_a_given_degree_allows_for_codes(rng):
    x = np.linspace(0, 1, 100)
    y = x + 0.05 * rng.normal(size=100)
    y[40:50] = -9999
    assert pt.fit(x, y, 1).noise.outliers.tolist() == list(range(40, 50))
    np.testing.assert_allclose(pt.fit(x, y, 1, noise="learned")(x), x, atol=0.03)


SIGNALS = {
    "saturated peak": lambda x, e: np.minimum(300 * np.exp(-((x - 0.4) ** 2) / 2e-3) + e, 100),
    "saturated pulse": lambda x, e: np.where(abs(x - 0.4) < 0.05, 200, e),
    "on and off": lambda x, e: np.where(x % 0.25 < 0.06, 0, 230 + 0.5 * e),
    "switched on": lambda x, e: np.where(x < 0.2, 0, 50 + x + 0.02 * e),
    "amounts": lambda x, e: np.exp(1.5 * e) * (np.roll(e, 1) > -0.8),
    "rare amounts": lambda x, e: np.exp(2 * e) * (np.roll(e, 1) > 1.2),
    "yes or no": lambda x, e: 1.0 * (e > 1.5),
    "pulses": lambda x, e: 1.0 * (x % 0.2 < 0.03),
    "staircase": lambda x, e: 1000 ** np.floor(3.9 * x),
    "steps up and down": lambda x, e: 30 ** np.floor(2.9 - 5.6 * abs(x - 0.5)),
    "steep sigmoid": lambda x, e: np.tanh(20 * x.size * (x - 0.801)),
}


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("name", SIGNALS)
def test_a_state_of_the_signal_is_no_code(name, count, rng):
    x = np.linspace(0, 1, count)
    y = SIGNALS[name](x, rng.normal(size=count))
    values, counts = np.unique(y, return_counts=True)
    listed = y[pt.fit(x, y).noise.outliers]
    for value, rows in zip(values[[0, -1]], counts[[0, -1]], strict=True):
        assert rows == 1 or np.count_nonzero(listed == value) < rows / 2


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_the_extremes_of_parts_merge_to_those_of_the_whole(digits, rng):
    y = np.round(rng.normal(size=30_000), digits)
    values, counts = np.unique(y, return_counts=True)
    kept = np.union1d(np.arange(6), values.size - 1 - np.arange(6))
    merged = merge_extremes([extremes_of(part) for part in np.split(y, [3, 100, 9_000])])
    np.testing.assert_array_equal(merged, [values[kept], counts[kept]])
