"""The band across a gap."""

import numpy as np
import pytest

import polytame as pt


def with_far_rows(far, rng):
    x = np.r_[np.linspace(0, 10, 50), far]
    return pt.fit(x, np.sin(x) + 0.05 * rng.normal(size=x.size))


@pytest.mark.parametrize("far", [[99.0], [9999.0], [-1e7], 1e4 + np.linspace(0, 10, 50)])
def test_it_opens_as_fast_as_the_rows_beside_it_change(far, rng):
    fit = with_far_rows(far, rng)
    steps = np.geomspace(0.05, 40, 100)
    x = 10 + steps if far[0] > 0 else -steps
    lower, upper = fit.band(x)
    assert ((lower < np.sin(x)) & (np.sin(x) < upper)).mean() > 0.97
    assert (upper - lower)[0] < 0.5
    assert (upper - lower).max() < 8
    lower, upper = fit.band(x[:50], derivative=1)
    assert ((lower < np.cos(x[:50])) & (np.cos(x[:50]) < upper)).all()


def test_it_widens_to_the_middle_with_no_ripple_and_closes_at_the_far_row(rng, tmp_path):
    with_far_rows([9999.0], rng).save(tmp_path / "model.json")
    fit = pt.load(tmp_path / "model.json")
    widths = np.ptp(fit.band(10 + np.geomspace(0.1, 4990, 2000)), axis=0)
    assert np.diff(widths).min() > -1e-4 * widths.max()
    assert np.ptp(fit.band(9999.0)) < 0.3
