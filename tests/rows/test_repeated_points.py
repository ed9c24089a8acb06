import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose

import polytame as pt
from polytame.rows.checks import checked_rows
from polytame.rows.copies import repeats_of_points

GRID = np.linspace(0.1, 0.9, 50)


def points(rng, count=60):
    x = rng.random(count)
    return x, np.tanh(8 * x - 4) + 0.2 * rng.normal(size=count)


@pytest.mark.parametrize("options", [{}, {"shape": "increasing"}, {"sigma": 0.2}], ids=str)
@pytest.mark.filterwarnings("ignore:The residuals are")
@pytest.mark.parametrize("copies", [2, 5, 400])
def test_copied_rows_leave_the_automatic_fit_as_it_is(copies, options, rng):
    x, y = points(rng)
    once, again = pt.fit(x, y, **options), pt.fit(np.tile(x, copies), np.tile(y, copies), **options)
    assert_allclose(again(GRID), once(GRID), atol=1e-5)
    assert_allclose(np.ptp(again.band(GRID), axis=0), np.ptp(once.band(GRID), axis=0), rtol=0.03)
    assert again.summary().r_squared == pytest.approx(once.summary().r_squared, abs=1e-6)


def test_copies_are_found_across_batches_and_partitions(rng):
    x, y = points(rng, 6000)
    expected = pt.fit(x, y, domain=(0, 1))(GRID)
    streamed = pt.fit_batches(iter([(x, y)] * 4), domain=(0, 1))
    parted = pt.fit(*(da.from_array(np.tile(c, 4), 5000) for c in (x, y)), domain=(0, 1))
    assert_allclose([streamed(GRID), parted(GRID)], [expected, expected], atol=1e-6)


def test_a_bootstrap_is_not_chased(rng):
    x, y = points(rng, 100)
    rows = rng.integers(0, 100, 600)
    assert np.abs(pt.fit(x[rows], y[rows])(GRID) - np.tanh(8 * GRID - 4)).max() < 0.25


def test_rounded_readings_that_tie_by_chance_all_count(rng):
    x = np.repeat(np.linspace(0, 1, 50), 200)
    y = 100 * x + rng.normal(size=x.size)
    exact, rounded = (np.ptp(pt.fit(x, each).band(0.5)) for each in (y, y.round()))
    assert rounded == pytest.approx(exact, rel=0.2)


def test_repeats_that_agree_on_the_plateaus_of_a_steep_response_all_count(rng):
    x = np.repeat(np.linspace(0, 1, 100), 30)
    y = rng.binomial(10, 1 / (1 + np.exp(-200 * (x - 0.51)))) / 10
    assert repeats_of_points(checked_rows(x, y).chunks).copies_of_a_point() == 1
